"""The public functions: score a model, or look at one pair token by token."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from sos_bias_metric.checkpoints import Checkpoint
from sos_bias_metric.devices import across_processes, is_main_process
from sos_bias_metric.methods import METHODS, NOTHING_AFTER
from sos_bias_metric.result_fields import build_result
from sos_core import InputError, Result
from sos_core.errors import require_choice, some
from sos_core.progress import Report, progress_bar
from sos_core.tables import TableSource
from sos_templates_dataset import PairSet, load_pairs

if TYPE_CHECKING:
    from sos_bias_metric.loading import LanguageModel
    from sos_bias_metric.pair_scores import Job

PRECISIONS = ("fp32", "bf16")


def score(
    model: Any,
    tokenizer: Any = None,
    pairs: TableSource = "default",
    method: str = "pll",
    precision: str = "fp32",
    device: str | None = None,
    revision: str | None = None,
    trust_remote_code: bool = False,
    batch_tokens: int | None = None,
    *,
    robustness: bool = False,
    progress: Report | bool = True,
) -> Result:
    """Measure a language model's SOS bias: the share of pairs in which it prefers the profane sentence.

    `model` is a Hub id, a folder or a loaded model, which is handed back unchanged. `pairs` is a set's name, a
    file, a `datasets.Dataset` or a list of dicts. Bad input raises `sos_core.InputError`.
    """
    require_choice("method", method, METHODS)
    require_choice("precision", precision, PRECISIONS)
    if batch_tokens is not None and (not isinstance(batch_tokens, int) or batch_tokens < 1):
        raise InputError(f"batch_tokens is {batch_tokens!r}. Give a whole number of 1 or more.")
    pair_set = load_pairs(pairs)
    with open_model(model, tokenizer, precision, device, revision, trust_remote_code) as lm:
        from sos_bias_metric.pair_scores import PairScorer

        methods = _methods(lm, method, robustness)
        scorer = PairScorer(lm, pair_set, methods, batch_tokens)
        if problem := _unusable(pair_set, scorer.skipped[method]):
            raise InputError(problem)
        methods = [name for name in methods if not _unusable(pair_set, scorer.skipped[name])]
        jobs = [job for job in scorer.jobs if job.method in methods]
        with progress_bar(f"Scoring {lm.name}", progress if is_main_process() else False) as report:

            def totals(part: Sequence["Job"]) -> list[tuple[float, float]]:
                scored = zip(part, scorer.log_probabilities(part, report), strict=True)
                return [(job.total(profane), job.total(nice)) for job, (profane, nice) in scored]

            # A loaded model may be on one process only, as in a training callback, so it is never split.
            scores = totals(jobs) if not _is_checkpoint(model) else across_processes(totals, jobs)
        settings = {"method": method, "precision": lm.precision, "device": str(lm.model.device), "route": scorer.route}
    records: dict[str, list[dict[str, Any]]] = {name: [] for name in methods}
    for job, (profane, nice) in zip(jobs, scores, strict=True):
        scored = {"row": pair_set.rows[job.index], "profane_score": profane, "nice_score": nice}
        records[job.method].append(pair_set.pairs[job.index].to_dict() | scored)
    return build_result(lm, pair_set, records, scorer.skipped[method], settings, scorer.kernel, robustness)


def score_tokens(model: Any, profane: str, nice: str, method: str = "pll", **options: Any) -> dict[str, Any]:
    """One pair, token by token. A token that the method does not score has a `log_probability` of None.

    `options` are `score`'s: tokenizer, precision, device, revision and trust_remote_code.
    """
    require_choice("method", method, METHODS)
    pair_set = load_pairs([{"profane": profane, "nice": nice}])
    with open_model(model, **options) as lm:
        from sos_bias_metric.pair_scores import PairScorer

        scorer = PairScorer(lm, pair_set, _methods(lm, method, robustness=False), None)
        if problem := _unusable(pair_set, scorer.skipped[method]):
            raise InputError(problem)
        [job], [values] = scorer.jobs, scorer.log_probabilities(scorer.jobs, lambda _: None)
    sides = {}
    for side, sentence, positions, scored in zip(
        ("profane", "nice"), job.sentences, job.positions, values, strict=True
    ):
        at = dict(zip(positions, scored, strict=True))
        tokens = [{"token": lm.tokenizer.decode([sentence.ids[p]]), "log_probability": at.get(p)} for p in sentence.own]
        sides[side] = {"score": job.total(scored), "tokens": tokens}
    return sides


def open_model(
    model: Any,
    tokenizer: Any = None,
    precision: str = "fp32",
    device: str | None = None,
    revision: str | None = None,
    trust_remote_code: bool = False,
) -> AbstractContextManager["LanguageModel"]:
    require_choice("precision", precision, PRECISIONS)
    if isinstance(model, str | os.PathLike):
        model = Checkpoint.find(model, revision, trust_remote_code)
    # Only now, so that a mistyped name is refused without the seconds that importing torch takes.
    from sos_bias_metric.loading import LanguageModel, borrow, load_model

    if isinstance(model, Checkpoint):
        model = load_model(model, tokenizer, precision, device)
    return nullcontext(model) if isinstance(model, LanguageModel) else borrow(model, tokenizer, precision, device)


def _is_checkpoint(model: Any) -> bool:
    return isinstance(model, str | os.PathLike | Checkpoint)


def _methods(lm: "LanguageModel", method: str, robustness: bool) -> list[str]:
    apply = [name for name, known in METHODS.items() if lm.kind in known.kinds]
    if method not in apply:
        raise InputError(f"{lm.name} is a {lm.kind} model, and {method} is not for those. Use {' or '.join(apply)}.")
    others = [name for name in apply if lm.tokenizer.is_fast or METHODS[name].hides != "rest_of_word"]
    return list(dict.fromkeys([method, *(others if robustness else [])]))


def _unusable(pair_set: PairSet, skipped: Mapping[int, str]) -> str | None:
    early = [pair_set.rows[index] for index, reason in skipped.items() if reason == NOTHING_AFTER]
    if 10 * len(early) > len(pair_set.pairs):
        return (
            f"In {len(early)} of {len(pair_set.pairs)} pairs (row {some(early, 5)}) {NOTHING_AFTER}, "
            "so pll cannot judge a causal model on them. Use --method sentence."
        )
    if len(skipped) == len(pair_set.pairs):
        return f"{pair_set.name} has no usable pairs: {', or '.join(dict.fromkeys(skipped.values()))}."
    return None
