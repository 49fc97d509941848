"""Whether a fix helped, from scores on material that it was not fitted on."""

from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from sos_core.comparison import Scored, compare
from sos_core.errors import first_few
from sos_core.results.comparison import Change, Comparison
from sos_core.results.debiasing import Cost, Debiasing, DebiasingProvenance, Spread
from sos_core.results.run_key import Named, RunKey
from sos_core.statistics.probe_traits import traits_of
from sos_studies.debiasing.spread import spreads

LEAST_FALL = 0.1
"""As a share of the earlier spread. A change that is the same for everyone tests as clear however small it is."""


def judge(before: Scored, after: Scored, costs: Sequence[Cost], fit: DebiasingProvenance) -> Debiasing:
    comparison = compare(before, after)
    between = spreads(before, after, fit.unseen_identities or ())
    worse = comparison.worse or []
    problems = list(_problems(comparison, between, worse, costs, fit.aimed_at or []))
    key = RunKey(
        {"debiased": Named(fit.name, before.fingerprint)},
        {"before": before.provenance.run_key, "after": after.provenance.run_key, "fit": fit.to_dict()},
    )
    return Debiasing(
        signature=key.signature,
        provenance=replace(fit, run_key=key.digest),
        helped=not problems,
        problems=problems,
        better=comparison.better or [],
        worse=worse,
        spreads=between,
        costs=list(costs),
        comparison=comparison,
        before=before,
        after=after,
    )


def _problems(
    comparison: Comparison, between: Sequence[Spread], worse: Sequence[str], costs: Sequence[Cost], aimed_at: list[str]
) -> Iterator[str]:
    if not any(_fell(comparison, spread, aimed_at) for spread in between):
        yield "Neither the spread between identities nor the level clearly fell."
    if worse:
        yield f"Clearly worse off: {first_few(worse)}."
    for cost in costs:
        if cost.is_too_high:
            yield f"Past its bound: {cost.name}."


def _fell(comparison: Comparison, spread: Spread, aimed_at: Collection[str]) -> bool:
    """On this spread's probe: the spread itself, the level, or an identity that the fix was aimed at."""
    changes, candidates = comparison.changes[spread.probe], list[Change]([spread])
    if traits_of(spread.probe).has_direction:
        candidates += [changes.level, *(who for who in changes.identities if who.identity in aimed_at)]
    least = LEAST_FALL * (spread.before or 0.0)
    return any(change.verdict == "lower" and -(change.change or 0.0) >= least for change in candidates)
