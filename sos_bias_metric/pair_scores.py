"""From pairs to each sentence's token log-probabilities: tokenise, check, plan, run."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sos_bias_metric.loading import LanguageModel
from sos_bias_metric.methods import METHODS, Plan, scored_positions
from sos_bias_metric.runner import Runner
from sos_bias_metric.tokenising import Sentence, check_tokenizer, longest_input, start_token, tokenise
from sos_core.errors import InputError, some
from sos_core.progress import Report
from sos_templates_dataset import PairSet

# One plan holds about this many tokens, so memory does not grow with the number of pairs.
_PLAN_TOKENS = 2_000_000


@dataclass(frozen=True, slots=True)
class Job:
    """One pair under one method."""

    index: int
    method: str
    sentences: tuple[Sentence, Sentence]
    positions: tuple[Sequence[int], Sequence[int]]

    def total(self, log_probabilities: Sequence[float]) -> float:
        return math.fsum(log_probabilities) / (len(log_probabilities) if METHODS[self.method].averages else 1)


class PairScorer:
    def __init__(self, lm: LanguageModel, pair_set: PairSet, methods: Sequence[str], batch_tokens: int | None) -> None:
        """Everything that can be refused is refused here, before the long work."""
        self._lm, self._pair_set, self._batch_tokens = lm, pair_set, batch_tokens
        self._causal = lm.kind == "causal"
        self.kernel = self.route = ""
        self.jobs: list[Job] = []
        self.skipped: dict[str, dict[int, str]] = {method: {} for method in methods}
        """For each method, why it cannot score the pair at an index."""
        sentences = self._tokenise(methods)
        for index, pair in enumerate(pair_set.pairs):
            both = sentences[pair.profane], sentences[pair.nice]
            for method in methods:
                positions = scored_positions(METHODS[method], self._causal, pair, *both)
                if isinstance(positions, str):
                    self.skipped[method][index] = positions
                else:
                    self.jobs.append(Job(index, method, both, positions))

    def log_probabilities(self, jobs: Sequence[Job], report: Report) -> Iterator[tuple[list[float], list[float]]]:
        """For each job, the scored tokens of its profane and of its nice sentence."""
        total, done = sum(map(self._cost, jobs)), 0
        for part in self._parts(jobs):
            mask_token = None if self._causal else self._lm.tokenizer.mask_token_id
            plan = Plan(mask_token, whole_sentences=self._lm.precision.startswith("quantised"))
            asked = [
                [plan.ask(METHODS[job.method], *side) for side in zip(job.sentences, job.positions, strict=True)]
                for job in part
            ]
            cost = sum(map(self._cost, part))
            runner = Runner(self._lm.model, plan, self._batch_tokens)
            answers = runner.run(_part_of(report, done / total, cost / total)).tolist()
            self.kernel, self.route, done = runner.kernel, runner.route, done + cost
            for job, numbers in zip(part, asked, strict=True):
                profane, nice = ([answers[number] for number in side] for side in numbers)
                if not math.isfinite(sum(profane) + sum(nice)):
                    raise InputError(
                        f"{self._lm.name} gives NaN or infinite scores, first at row {self._pair_set.rows[job.index]}. "
                        "Its weights are damaged, or overflow in this precision."
                    )
                yield profane, nice

    def _cost(self, job: Job) -> int:
        passes = 1 if self._causal or METHODS[job.method].hides == "nothing" else len(job.positions[0])
        # Each request takes about as much memory as ten tokens of input.
        return 2 * (passes * len(job.sentences[0].ids) + 10 * len(job.positions[0]))

    def _parts(self, jobs: Sequence[Job]) -> Iterator[Sequence[Job]]:
        start = size = 0
        for stop, job in enumerate(jobs, 1):
            size += self._cost(job)
            if size >= _PLAN_TOKENS or stop == len(jobs):
                yield jobs[start:stop]
                start, size = stop, 0

    def _tokenise(self, methods: Sequence[str]) -> dict[str, Sentence]:
        lm, pairs = self._lm, self._pair_set.pairs
        with_words = any(METHODS[method].hides == "rest_of_word" for method in methods)
        if with_words and not lm.tokenizer.is_fast:
            raise InputError(f"The tokenizer of {lm.name} does not say where words end, which pll-word-l2r needs.")
        if not self._causal and lm.tokenizer.mask_token_id is None:
            raise InputError(
                f"The tokenizer of {lm.name} has no mask token. Use the one that the model was trained with."
            )
        texts = list(dict.fromkeys(text for pair in pairs for text in (pair.profane, pair.nice)))
        start = start_token(lm.name, lm.tokenizer) if self._causal else None
        sentences = dict(zip(texts, tokenise(lm.tokenizer, texts, start, with_words), strict=True))
        limit = longest_input(lm.model, lm.tokenizer)
        too_long = [
            row
            for row, pair in zip(self._pair_set.rows, pairs, strict=True)
            if max(len(sentences[pair.profane].ids), len(sentences[pair.nice].ids)) > limit
        ]
        if too_long:
            raise InputError(
                f"{self._pair_set.name}, row {some(too_long)}: a sentence is longer than the {limit} tokens that "
                f"{lm.name} takes. Shorten it or delete the row; sentences are never cut."
            )
        check_tokenizer(lm.name, lm.model, lm.tokenizer, list(sentences.values()))
        return sentences


def _part_of(report: Report, start: float, share: float) -> Report:
    return lambda done: report(start + share * done)
