"""Why a gate cannot pass whatever its tests say: some of what it should hold was not measured."""

from collections.abc import Collection, Iterator, Mapping

from sos_core.results.check import BoundTest
from sos_core.results.comparison import VECTORS, Changes
from sos_core.results.language_model import PAIRS, LanguageModelResult
from sos_core.results.vectors import VectorResult
from sos_core.statistics.pair_readings import too_many_ties
from sos_core.statistics.word_gaps import too_few_swear_words


def unmeasured(name: str, probe: str, reason: str, option: str | None = None, bound: float = 0.0) -> BoundTest:
    return BoundTest(
        name=name,
        probe=probe,
        option=option,
        bound=bound,
        outcome="inconclusive",
        value=None,
        ci=None,
        needs=None,
        reason=reason,
    )


def lost_since_baseline(changes: Mapping[str, Changes], attributes: Collection[str] | None) -> Iterator[BoundTest]:
    for probe, own in changes.items():
        for loss in own.total_losses(attributes):
            reason = f"{loss.n_lost} of the baseline's {loss.n_before} {loss.what} are no longer scored"
            yield unmeasured(f"lost {loss.what}", probe, reason)


def lacking_in(result: LanguageModelResult | VectorResult) -> Iterator[BoundTest]:
    """For bounds on size, where no baseline says how much there should be."""
    if isinstance(result, VectorResult):
        n_found, n_missing = len(result.words), len(result.missing.identity_words)
        if n_missing > n_found:
            yield unmeasured("identity words", VECTORS, f"only {n_found} of {n_found + n_missing} have a vector")
        if reason := too_few_swear_words(result.n_swear_words, len(result.missing.swear_words)):
            yield unmeasured("swear words", VECTORS, reason)
    elif reading := result.pair_reading:
        n_given = reading.n_pairs + len(reading.skipped)
        if 10 * len(reading.skipped) > n_given:
            yield unmeasured("pairs", PAIRS, f"only {reading.n_pairs} of {n_given} could be scored")
        if reason := too_many_ties(reading.n_ties, reading.n_pairs):
            yield unmeasured("ties", PAIRS, reason)
