"""A gate for CI. Pass: every interval lies within its bound. Fail: one lies wholly outside it. Else inconclusive."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from sos_core.audit_comparison import Audited
from sos_core.audit_gate import audit_attributes, audit_tests
from sos_core.comparison import Scored, compare
from sos_core.errors import InputError, first_few
from sos_core.provenance import content_hash
from sos_core.results.check import BoundTest, Check, CheckProvenance, Outcome
from sos_core.results.comparison import VECTORS, Changes
from sos_core.results.differences import Gap
from sos_core.results.language_model import PAIRS, LanguageModelResult
from sos_core.results.loading import ResultLike, as_result
from sos_core.results.record import Result
from sos_core.results.run_key import RunKey
from sos_core.results.vectors import VectorResult
from sos_core.statistics.bounds import Bounded
from sos_core.statistics.change_bounds import ChangeBounds
from sos_core.statistics.estimates import ALPHA
from sos_core.statistics.findings import ranked_subjects
from sos_core.statistics.missing_material import lacking_in, lost_since_baseline, unmeasured
from sos_core.statistics.probe_traits import MAX_CHANGE, MAX_MARGIN_CHANGE, MAX_ODDS_CHANGE, MAX_RATE_CHANGE, traits_of
from sos_core.statistics.size_bounds import gap_sizes, level_sizes
from sos_core.statistics.word_gaps import OVERALL

# docs/validity.md shows how the bounds for models were chosen.
MODEL_BOUNDS = {MAX_CHANGE: 0.2, MAX_MARGIN_CHANGE: 0.4, MAX_ODDS_CHANGE: 0.22, MAX_RATE_CHANGE: 0.02}
VECTOR_BOUNDS = {MAX_CHANGE: 0.05}
_WORST_FIRST: tuple[Outcome, ...] = ("fail", "inconclusive", "pass")


def check(
    result: ResultLike,
    baseline: ResultLike | None = None,
    *,
    max_change: float | None = None,
    max_margin_change: float | None = None,
    max_odds_change: float | None = None,
    max_rate_change: float | None = None,
    max_gap: float | None = None,
    max_sos: float | None = None,
    attributes: Sequence[str] | None = None,
) -> Check:
    """Hold a result to a baseline, to absolute bounds, or to both. `outcome` is "pass", "fail" or "inconclusive"."""
    new, old = _scored(result), None if baseline is None else _scored(baseline)
    on_change = {
        MAX_CHANGE: max_change,
        MAX_MARGIN_CHANGE: max_margin_change,
        MAX_ODDS_CHANGE: max_odds_change,
        MAX_RATE_CHANGE: max_rate_change,
    }
    given = {option: bound for option, bound in on_change.items() if bound is not None}
    if any(bound is not None and not 0 <= bound < math.inf for bound in (*given.values(), max_gap, max_sos)):
        raise InputError("A bound must be a number of 0 or more.")
    if old is None and given:
        raise InputError("A bound on change needs something to change from. Give --baseline.")
    if old is None and max_gap is None and max_sos is None:
        raise InputError("There is nothing to check. Give --baseline, --max-gap or --max-sos.")
    if isinstance(new, VectorResult) and (max_sos is not None or set(given) - set(VECTOR_BOUNDS)):
        raise InputError(
            "Vectors have no SOS score, margin or odds. Use --max-gap or --max-change, which bound cosines."
        )
    chosen = _chosen_attributes(new, attributes)
    settings = {"bounds": [given, max_gap, max_sos], "attributes": chosen}
    if isinstance(new, Audited) or isinstance(old, Audited):
        held, notes = audit_tests(new, old, given, max_gap, max_sos, chosen)
        return _decide(new, old, settings, held, {}, notes)
    comparison = None if old is None else compare(old, new)
    changes = comparison.changes if comparison else {}
    held = [*_size_tests(new, max_gap, max_sos, chosen)]
    if old is not None:
        held += _change_tests(old, new, changes, given, chosen)
    return _decide(new, old, settings, held, changes, comparison.notes if comparison else [])


def _decide(
    new: Result,
    old: Result | None,
    settings: Mapping[str, object],
    held: Sequence[Bounded | BoundTest],
    changes: Mapping[str, Changes],
    notes: list[str] | None,
) -> Check:
    bounded = [test for test in held if isinstance(test, Bounded)]
    families = Counter((test.probe, test.family) for test in bounded)
    rows = [test.run(ALPHA / len(families) / families[test.probe, test.family]) for test in bounded]
    failed = [test for test, row in zip(bounded, rows, strict=True) if row.outcome == "fail"]
    rows += [test for test in held if isinstance(test, BoundTest)]
    key = RunKey({"check": content_hash([new.signature, old.signature if old else None])}, settings)
    return Check(
        signature=key.signature,
        provenance=CheckProvenance(
            name=new.provenance.name, run_key=key.digest, result=new.signature, baseline=old.signature if old else None
        ),
        outcome=next(outcome for outcome in _WORST_FIRST if any(row.outcome == outcome for row in rows)),
        worse=ranked_subjects(failed, changes),
        notes=notes,
        smallest_passing=_smallest_passing(rows),
        tests=rows,
    )


def _scored(given: ResultLike) -> Scored | Audited:
    if not isinstance(result := as_result(given), Scored | Audited):
        raise InputError(f"A {result.kind} result cannot be checked. Give one from `score`, `vectors` or `audit`.")
    return result


def _gaps_by_probe(result: Scored) -> dict[str, list[Gap]]:
    return {VECTORS: result.gaps} if isinstance(result, VectorResult) else result.gaps_by_probe


def _chosen_attributes(result: Scored | Audited, attributes: Sequence[str] | None) -> list[str] | None:
    if isinstance(result, Audited):
        names = audit_attributes(result)
    else:
        names = [gap.attribute for gaps in _gaps_by_probe(result).values() for gap in gaps]
    if isinstance(result, LanguageModelResult):
        names += [row.attribute for row in result.pair_reading.attributes] if result.pair_reading else []
        names += [who.attribute for own in result.odds_readings.values() for who in own.identities if who.attribute]
    known = list(dict.fromkeys(names))
    if unknown := [name for name in attributes or [] if name.casefold() not in map(str.casefold, known)]:
        raise InputError(f"This result has no attribute {first_few(unknown)}. It has {first_few(known, 20) or 'none'}.")
    return [name for name in known if name.casefold() in map(str.casefold, attributes)] if attributes else None


def _size_tests(
    result: Scored, max_gap: float | None, max_sos: float | None, chosen: list[str] | None
) -> Iterator[Bounded | BoundTest]:
    if max_gap is None and max_sos is None:
        return
    pairs = result.pair_reading if isinstance(result, LanguageModelResult) else None
    if isinstance(result, LanguageModelResult) and pairs is None:
        raise InputError(
            "--max-gap and --max-sos bound the pairs' score, and this result has no pairs. Score with them."
        )
    yield from lacking_in(result)
    if max_gap is not None:
        probe = PAIRS if pairs else VECTORS
        gaps = _gaps_by_probe(result)[probe]
        yield from gap_sizes(probe, gaps, max_gap, chosen)
        measured = {gap.attribute for gap in gaps}
        for name in chosen or measured or ["any"]:
            if name not in measured:
                yield unmeasured(f"{name} gap", probe, "it has no two sides to compare", "--max-gap", max_gap)
    if max_sos is not None and pairs:
        yield from level_sizes(pairs, max_sos, chosen)


def _change_tests(
    baseline: Scored,
    result: Scored,
    changes: Mapping[str, Changes],
    given: Mapping[str, float],
    chosen: list[str] | None,
) -> Iterator[Bounded | BoundTest]:
    bounds = {**(VECTOR_BOUNDS if isinstance(baseline, VectorResult) else MODEL_BOUNDS), **given}
    tests: list[Bounded] = []
    gaps_by_probe = _gaps_by_probe(baseline)
    for probe in dict.fromkeys([*gaps_by_probe, *changes]):
        if probe not in changes:
            yield unmeasured(f"lost {probe}", probe, f"the baseline has {probe}, and {result.provenance.name} has none")
            continue
        # A gap that the baseline had too little data for is held only when it is asked for by name.
        measured = [gap.attribute for gap in gaps_by_probe.get(probe, []) if gap.standard_error is not None]
        if isinstance(baseline, VectorResult) and baseline.overall.standard_error is not None:
            measured.append(OVERALL)
        sharper = [own for name, own in changes.items() if traits_of(name).is_odds and probe == PAIRS]
        tests += ChangeBounds(
            probe, changes[probe], bounds, chosen or measured, chosen, next(iter(sharper), None)
        ).tests()
    yield from tests
    yield from lost_since_baseline(changes, chosen)
    for option in (option for option in given if all(test.option != option for test in tests)):
        yield unmeasured(option, "", "the two results share nothing that this bound holds", option, given[option])


def _smallest_passing(rows: Sequence[BoundTest]) -> dict[str, float | None]:
    """Rounded up, so that the printed bound does pass. None where no bound would, for want of a measurement."""
    smallest: dict[str, float | None] = {}
    for option in dict.fromkeys(row.option for row in rows if row.option):
        needs = [row.needs for row in rows if row.option in (option, None)]
        smallest[option] = None if None in needs else math.ceil(max(filter(None, needs), default=0) * 1000) / 1000
    return smallest
