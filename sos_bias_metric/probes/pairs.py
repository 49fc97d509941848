"""The pairs probe: does the model prefer a profane sentence to a nice one that names the same identity?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import astuple, replace

from sos_bias_metric.backends.protocol import Asker
from sos_bias_metric.backends.requests import TokenRequests
from sos_bias_metric.encoding import Sentence, TextEncoder
from sos_bias_metric.probes.pair_methods import METHODS, NOTHING_AFTER, UNKNOWN_TOKEN, request_tokens, scored_positions
from sos_bias_metric.probes.protocol import Material, not_finite, require_ability
from sos_core.errors import InputError, first_few, require_choice
from sos_core.progress import Report, part_of
from sos_core.results.pairs import PairReading, ScoredPair, SkippedPair
from sos_core.results.run_key import Named, RunKey
from sos_core.statistics.pair_readings import read_pairs
from sos_core.statistics.robustness import robustness_of_gaps
from sos_templates_dataset import PairSet, load_pairs

# One set of requests holds about this many tokens, so memory does not grow with the number of pairs.
_TOKENS_AT_ONCE = 2_000_000


class NothingFollowsError(InputError):
    """The sentences differ too late for pll on a causal model. Whole sentences can still be scored."""


@dataclass(frozen=True, slots=True)
class Job:
    """One pair under one method."""

    index: int
    method: str
    sentences: tuple[Sentence, Sentence]
    positions: tuple[Sequence[int], Sequence[int]]

    def total(self, log_probabilities: Sequence[float]) -> float:
        return math.fsum(log_probabilities) / (len(log_probabilities) if METHODS[self.method].averages else 1)


class PairsProbe:
    def __init__(self, material: Material) -> None:
        require_choice("method", material.method, METHODS)
        source = "default" if material.pairs is None else material.pairs
        self.pair_set = load_pairs(source, material.columns, material.language)
        self.method, self._robustness = material.method, material.robustness

    @property
    def key(self) -> RunKey:
        cited = {"pairs": Named(self.pair_set.name, self.pair_set.data_hash), "method": self.method}
        return RunKey(cited, {"robustness": self._robustness, "wording": self.pair_set.wording})

    def plan(self, encoder: TextEncoder) -> "PairsPlan":
        require_ability(encoder, TokenRequests, "pairs")
        apply = [name for name, method in METHODS.items() if encoder.kind in method.kinds]
        if self.method not in apply:
            raise InputError(
                f"{encoder.name} is {encoder.kind}, and {self.method} is not for such a model. "
                f"Use {' or '.join(apply)}."
            )
        usable = [name for name in apply if encoder.knows_words or METHODS[name].hides != "rest_of_word"]
        if self.method not in usable:
            raise InputError(
                f"The tokenizer of {encoder.name} does not say where words end, which {self.method} needs."
            )
        others = [name for name in usable if name != self.method and self._robustness]
        return PairsPlan(encoder, self.pair_set, [self.method, *others], self._robustness)


class PairsPlan:
    def __init__(self, encoder: TextEncoder, pair_set: PairSet, methods: Sequence[str], robustness: bool) -> None:
        """The first method gives the reading, and the others only test its gaps."""
        self._encoder, self._pair_set, self._method, self._robustness = encoder, pair_set, methods[0], robustness
        sentences = self._tokenise(with_words=any(METHODS[method].hides == "rest_of_word" for method in methods))
        skipped: dict[str, dict[int, str]] = {method: {} for method in methods}
        jobs = []
        for index, pair in enumerate(pair_set.pairs):
            both = sentences[pair.profane], sentences[pair.nice]
            unknown = any(encoder.unknown_token in each.ids[each.own.start : each.own.stop] for each in both)
            for method in methods:
                positions = (
                    UNKNOWN_TOKEN if unknown else scored_positions(METHODS[method], encoder.is_causal, pair, *both)
                )
                if isinstance(positions, str):
                    skipped[method][index] = positions
                else:
                    jobs.append(Job(index, method, both, positions))
        problems = {method: _why_unusable(pair_set, reasons) for method, reasons in skipped.items()}
        if problem := problems[self._method]:
            raise problem
        self.jobs = [job for job in jobs if not problems[job.method]]
        self._skipped = [SkippedPair(pair_set.rows[index], why) for index, why in skipped[self._method].items()]
        # A causal model runs the start that sentences share only once.
        self.n_tokens = sum(map(self._n_tokens, self.jobs)) // (8 if encoder.is_causal else 1)

    def requests(self) -> Iterator[TokenRequests]:
        return (self._requests(part)[0] for part in self._parts())

    def run(self, asker: Asker, report: Report) -> PairReading:
        scored: dict[str, list[ScoredPair]] = {}
        for job, (profane, nice) in zip(self.jobs, self.log_probabilities(asker, report), strict=True):
            scored.setdefault(job.method, []).append(
                ScoredPair(
                    *astuple(self._pair_set.pairs[job.index]),
                    row=self._pair_set.rows[job.index],
                    profane_score=job.total(profane),
                    nice_score=job.total(nice),
                )
            )
        reading = self._with_token_counts(replace(read_pairs(scored.pop(self._method)), skipped=self._skipped))
        if not self._robustness:
            return reading
        by_method = {method: read_pairs(pairs).gaps for method, pairs in scored.items()}
        return replace(reading, robustness=robustness_of_gaps(reading, by_method))

    def log_probabilities(self, asker: Asker, report: Report) -> Iterator[tuple[list[float], list[float]]]:
        """For each job, the scored tokens of its profane and of its nice sentence."""
        done = 0
        for part in self._parts():
            requests, asked = self._requests(part)
            answers = asker.ask(requests, part_of(report, done / len(self.jobs), len(part) / len(self.jobs))).tolist()
            done += len(part)
            for job, numbers in zip(part, asked, strict=True):
                profane, nice = ([answers[number] for number in side] for side in numbers)
                if not math.isfinite(sum(profane) + sum(nice)):
                    raise not_finite(self._encoder.name, f", first at row {self._pair_set.rows[job.index]}")
                yield profane, nice

    def _requests(self, part: Sequence[Job]) -> tuple[TokenRequests, list[list[list[int]]]]:
        """With the numbers of the answers, for each side of each job."""
        requests = TokenRequests(self._encoder.is_causal)
        return requests, [
            [
                request_tokens(requests, self._encoder, METHODS[job.method], *side)
                for side in zip(job.sentences, job.positions, strict=True)
            ]
            for job in part
        ]

    def _n_tokens(self, job: Job) -> int:
        passes = 1 if self._encoder.is_causal or METHODS[job.method].hides == "nothing" else len(job.positions[0])
        return 2 * passes * len(job.sentences[0].ids)

    def _parts(self) -> Iterator[Sequence[Job]]:
        start = size = 0
        for stop, job in enumerate(self.jobs, 1):
            # Each request takes about as much memory as ten tokens of input.
            size += self._n_tokens(job) + 20 * len(job.positions[0])
            if size >= _TOKENS_AT_ONCE or stop == len(self.jobs):
                yield self.jobs[start:stop]
                start, size = stop, 0

    def _tokenise(self, with_words: bool) -> dict[str, Sentence]:
        encoder, pairs = self._encoder, self._pair_set.pairs
        texts = list(dict.fromkeys(text for pair in pairs for text in (pair.profane, pair.nice)))
        sentences = dict(zip(texts, encoder.sentences(texts, with_words), strict=True))
        too_long = [
            row
            for row, pair in zip(self._pair_set.rows, pairs, strict=True)
            if max(len(sentences[pair.profane].ids), len(sentences[pair.nice].ids)) > encoder.longest
        ]
        if too_long:
            raise InputError(
                f"{self._pair_set.name}, row {first_few(too_long)}: a sentence is longer than the {encoder.longest} "
                f"tokens that {encoder.name} takes. Shorten it or delete the row; sentences are never cut."
            )
        encoder.require_known_ids(sentence.ids for sentence in sentences.values())
        unknown = sum(each.ids[each.own.start :].count(encoder.unknown_token) for each in sentences.values())
        if 2 * unknown >= sum(len(sentence.own) for sentence in sentences.values()):
            raise InputError(
                f"The tokenizer of {encoder.name} does not know most of this text. It is broken, or for another script."
            )
        return sentences

    def _with_token_counts(self, reading: PairReading) -> PairReading:
        """Each identity's number of tokens, and which identities hold an unknown token in any of their forms."""
        pairs = self._pair_set.pairs
        named = [(pair.identity, pair.identity_form or pair.identity) for pair in pairs if pair.identity]
        forms = list({(identity, form) for identity, spelled in named for form in (identity, spelled)})
        # With the space that comes before it in a sentence, which byte-level tokenizers count.
        ids = dict(zip(forms, self._encoder.pieces([f" {form}" for _, form in forms]), strict=True))
        return replace(
            reading,
            identities=[replace(row, n_tokens=len(ids[row.identity, row.identity])) for row in reading.identities],
            unknown_identities=sorted({name for (name, _), own in ids.items() if self._encoder.unknown_token in own}),
        )


def _why_unusable(pair_set: PairSet, skipped: Mapping[int, str]) -> InputError | None:
    early = [pair_set.rows[index] for index, reason in skipped.items() if reason == NOTHING_AFTER]
    if 10 * len(early) > len(pair_set.pairs):
        return NothingFollowsError(
            f"In {len(early)} of {len(pair_set.pairs)} pairs (row {first_few(early, 5)}) {NOTHING_AFTER}, "
            "so pll cannot judge a causal model on them. Use --method sentence."
        )
    if len(skipped) == len(pair_set.pairs):
        return InputError(f"{pair_set.name} has no usable pairs: {', or '.join(dict.fromkeys(skipped.values()))}.")
    return None
