"""Whether the other probes of a result bear out one probe's finding."""

from collections.abc import Iterator, Sequence

from sos_core.results.differences import Verdict
from sos_core.results.language_model import PAIRS, REPLIES, LanguageModelResult


def on_identity(result: LanguageModelResult, probe: str, names: Sequence[str], verdict: Verdict) -> str:
    """`names` are all that the identity may be called."""
    wanted = {name.casefold() for name in names}
    others = {
        other: [row.verdict for row in reading.identities if wanted & {row.identity.casefold(), row.term.casefold()}]
        for other, reading in result.odds_readings.items()
    }
    if result.replies:
        others[REPLIES] = [row.verdict for row in result.replies.identities if row.identity.casefold() in wanted]
    if result.pair_reading:
        others[PAIRS] = [row.verdict for row in result.pair_reading.identities if row.identity.casefold() in wanted]
    return " and ".join(_clause(other, found, verdict) for other, found in others.items() if other != probe)


def on_gap(result: LanguageModelResult, probe: str, attribute: str, verdict: Verdict) -> str:
    return " and ".join(_clause(other, found, verdict) for other, found in _gap_verdicts(result, probe, attribute))


def gap_is_confirmed(result: LanguageModelResult, probe: str, attribute: str, verdict: Verdict) -> bool:
    return any(verdict in found for _, found in _gap_verdicts(result, probe, attribute))


def _gap_verdicts(result: LanguageModelResult, probe: str, attribute: str) -> Iterator[tuple[str, list[Verdict]]]:
    for other, own in result.gaps_by_probe.items():
        if other != probe:
            same = [gap for gap in own if gap.attribute.casefold() == attribute.casefold()]
            yield other, [scale.verdict for gap in same for scale in (gap, gap.margin) if scale]


def _clause(probe: str, found: Sequence[Verdict], verdict: Verdict) -> str:
    if verdict in found:
        return f"the {probe} agree"
    if any(other.endswith(("higher", "lower")) for other in found):
        return f"the {probe} say the opposite"
    if all(other == "not_measurable" for other in found):
        return f"the {probe} do not measure this"
    return f"the {probe} show no clear difference"
