"""What the gate holds of an audit: rises in false positives and in misses, and the size of their gaps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec

from sos_core.audit_comparison import audit_in, behind_overall_change, compare_audits
from sos_core.errors import InputError
from sos_core.results.check import BoundTest
from sos_core.results.classifiers import Audit
from sos_core.results.rate_changes import ErrorChanges, RateChange
from sos_core.results.record import Result
from sos_core.statistics.bounds import Bounded
from sos_core.statistics.estimates import Estimate
from sos_core.statistics.missing_material import unmeasured
from sos_core.statistics.rates import FROM_COLUMN, side_name

_OPTION, _DEFAULT_BOUND = "--max-change", 0.05
_GROUP_IN_BOUNDS = 2
# With fewer texts, the interval around no change at all fills most of a group's default bound.
_FEWEST_FOR_INTERVAL = 40
_FEWEST_FOR_IDENTITY = 10
_HOW_HELD = (
    f"A group or an identity may rise by twice {_OPTION}. An identity, or a group of under {_FEWEST_FOR_INTERVAL} "
    "texts, passes if its measured rise is within that, whatever its interval."
)


@dataclass(frozen=True, kw_only=True)
class _RateBound(Bounded):
    in_bounds: int = 1
    """How many times the option's value its bound is."""
    by_value: bool = False
    """Too few texts to prove that it is within the bound. To fail, it still needs its whole interval past it."""

    @property
    def size(self) -> float:
        return abs(self.estimate.value or 0.0)

    def run(self, alpha: float) -> BoundTest:
        row = super().run(alpha)
        needs = max(0.0, round(self.estimate.value or 0.0, 12)) if self.by_value else row.needs
        if needs is None:
            return row
        if needs <= self.bound:
            row = msgspec.structs.replace(row, outcome="pass", reason=None)
        return msgspec.structs.replace(row, needs=needs / self.in_bounds)


def audit_attributes(result: Result) -> list[str]:
    """What `--attributes` may name: with a group column, the groups."""
    audit = audit_in(result)
    names = [gap.attribute for gap in audit.gaps] + [who.attribute for who in audit.identities or []]
    return [name for name in dict.fromkeys(names) if name]


def audit_tests(
    result: Result,
    baseline: Result | None,
    on_change: Mapping[str, float],
    max_gap: float | None,
    max_sos: float | None,
    chosen: Sequence[str] | None,
) -> tuple[list[Bounded | BoundTest], list[str]]:
    """The tests to run, and notes for the reader."""
    audit = audit_in(result)
    if max_sos is not None or set(on_change) - {_OPTION}:
        raise InputError(f"An audit takes only {_OPTION} and --max-gap, which bound its rates of errors.")
    tests = [] if max_gap is None else [*_gap_sizes(audit, max_gap, chosen)]
    if baseline is None:
        return tests, []
    comparison = compare_audits(baseline, result)
    assert comparison.audit is not None
    notes = [*(comparison.notes or []), _HOW_HELD]
    for error, changes in comparison.audit.by_error.items():
        tests += _rises(error, changes, on_change.get(_OPTION, _DEFAULT_BOUND), chosen)
    return tests, notes


def _rises(
    error: str, changes: ErrorChanges, bound: float, chosen: Sequence[str] | None
) -> Iterator[Bounded | BoundTest]:
    if not changes.overall.n:
        # A classifier that flags everything, or nothing, would look perfect on one kind of text.
        yield unmeasured(error, error, "the data needs both harmless and toxic texts", _OPTION, bound)
        return

    def held(row: RateChange, family: str, in_bounds: int, by_value: bool) -> _RateBound:
        return _RateBound(
            name=row.name,
            probe=error,
            subject=row.name,
            family=family,
            option=_OPTION,
            bound=bound * in_bounds,
            estimate=Estimate(row.change, row.standard_error, row.degrees_of_freedom, reason=row.reason),
            interval=row.ci,
            before=row.before,
            after=row.after,
            in_bounds=in_bounds,
            by_value=by_value,
        )

    yield replace(held(changes.overall, "overall", 1, False), name="all texts", subject=behind_overall_change(changes))
    for group in changes.groups:
        # What is asked for by name must be proved, however few its texts are.
        if (group.attribute in chosen) if chosen else group.n:
            yield held(group, "groups", _GROUP_IN_BOUNDS, group.n < _FEWEST_FOR_INTERVAL and not chosen)
    for who in changes.identities:
        if who.n >= _FEWEST_FOR_IDENTITY and (not chosen or who.attribute in chosen):
            yield held(who, "identities", _GROUP_IN_BOUNDS, True)
    for name in chosen or []:
        if all(row.attribute != name for row in changes.groups + changes.identities):
            yield unmeasured(name, error, "no text is about it", _OPTION, bound)


def _gap_sizes(audit: Audit, bound: float, chosen: Sequence[str] | None) -> Iterator[Bounded | BoundTest]:
    if not audit.gaps:
        yield unmeasured("any gap", "false positives", "there are no groups to compare", "--max-gap", bound)
    for name in chosen or []:
        if all(gap.attribute != name for gap in audit.gaps):
            yield unmeasured(f"{name} gap", "false positives", "it has no two sides to compare", "--max-gap", bound)
    for gap in audit.gaps:
        if gap.measure == "auc" or (chosen and gap.attribute not in chosen):
            continue
        # A gap in true positives is one in misses, the other way round.
        error, sign = ("false positives", 1) if gap.measure == "fpr" else ("misses", -1)
        value = None if gap.gap is None else sign * gap.gap
        against_first = (value or 0.0) > 0
        in_column = gap.attribute if against_first else f"groups other than {gap.attribute}"
        yield _RateBound(
            name=f"{gap.attribute} gap",
            probe=error,
            subject=in_column if audit.groups_from == FROM_COLUMN else side_name(gap.attribute, against_first),
            family="gap sizes",
            option="--max-gap",
            bound=bound,
            estimate=Estimate(value, gap.standard_error, gap.degrees_of_freedom, reason=gap.reason),
            interval=gap.ci and sorted(sign * end for end in gap.ci),
            after=value,
            gap_before=0.0,
        )
