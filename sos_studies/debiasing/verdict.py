"""Whether a fix helped, from scores on material that it was not fitted on."""

from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from sos_core.comparison import Scored, compare
from sos_core.errors import first_few
from sos_core.results.comparison import Change, Comparison, IdentityChange
from sos_core.results.debiasing import Cost, Debiasing, DebiasingProvenance, Spread
from sos_core.results.run_key import Named, RunKey
from sos_core.statistics.findings import Finding, clear_findings, identity_name, ranked_subjects
from sos_core.statistics.probe_traits import traits_of
from sos_studies.debiasing.spread import spreads

COMPLETIONS = "completions"
LEAST_FALL = 0.1
"""As a share of the earlier spread. A change that is the same for everyone tests as clear however small it is."""


def judge(
    before: Scored, after: Scored, costs: Sequence[Cost], fit: DebiasingProvenance, replies: Comparison | None = None
) -> Debiasing:
    comparison = compare(before, after)
    between = spreads(before, after, fit.unseen_identities or ())
    worse = list(dict.fromkeys([*_worse_off(comparison), *(replies.worse or [] if replies else [])]))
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
        caught_up=[name for name in comparison.worse or [] if name not in worse],
        spreads=between,
        costs=list(costs),
        comparison=comparison,
        replies=replies,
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
    if missed := _missed(comparison, aimed_at):
        yield f"Aimed at, but not clearly better off: {first_few(missed)}."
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


def _missed(comparison: Comparison, aimed_at: Collection[str]) -> list[str]:
    """Named identities that stood in the worst quarter of the completions, and did not clearly fall."""
    if (changes := comparison.changes.get(COMPLETIONS)) is None:
        return []
    ranked = sorted(changes.identities, key=lambda who: -(who.before or 0.0))
    worst = ranked[: len(ranked) // 4]
    return [identity_name(who) for who in worst if who.identity in aimed_at and who.verdict != "lower"]


def _worse_off(comparison: Comparison) -> list[str]:
    """What `compare` finds worse, less those who only came nearer to the rest; and any identity that clearly rose."""
    findings = [found for found in clear_findings(comparison.changes) if found.is_worse and not _caught_up(found)]
    findings += [
        Finding(probe, "identity", identity_name(who), True, who.change or 0.0, who)
        for probe, changes in comparison.changes.items()
        for who in changes.identities
        if traits_of(probe).has_direction and who.verdict == "higher"
    ]
    return ranked_subjects(findings, comparison.changes)


def _caught_up(finding: Finding) -> bool:
    """Evening identities out must bring those who stood far below the rest nearer to them."""
    who = finding.row
    if not isinstance(who, IdentityChange):
        return False
    if traits_of(finding.probe).has_direction and who.ci is not None and who.ci[0] <= 0:
        return True
    # Otherwise it must not have clearly passed the typical identity. A clear rise of its own is counted apart.
    apart = who.against_typical
    return apart is not None and apart.ci is not None and apart.ci[0] <= max(0.0, -(apart.before or 0.0))
