"""The parts from which every probe's changes are built."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from msgspec.structs import asdict

from sos_core.results.comparison import AttributeChange, Change, GroupChange, IdentityChange, Loss
from sos_core.statistics.estimates import OVER_TIME, Estimate, Floats, Mask, Verdicts, with_verdicts
from sos_core.statistics.sides import Contrast, Labelled, Sides


class _Moves(Protocol):
    def mean(self, rows: Mask | None = None) -> Estimate: ...

    def gap(self, first: Mask, second: Mask) -> Estimate: ...


@dataclass(frozen=True)
class Scale:
    """Where each row stood, and how the rows moved, in one unit."""

    start: Floats
    moves: _Moves
    unmeasurable: str | None

    def tested(
        self, estimates: Sequence[Estimate], starts: Iterable[float | None], verdicts: Verdicts = OVER_TIME
    ) -> list[Change]:
        tests = with_verdicts([estimate.unless(self.unmeasurable) for estimate in estimates], verdicts)
        return [
            Change(
                before=start,
                after=None if start is None or estimate.value is None else start + estimate.value,
                change=estimate.value,
                **test,
            )
            for start, estimate, test in zip(starts, estimates, tests, strict=True)
        ]

    def level(self) -> Change:
        return self.tested([self.moves.mean()], [float(self.start.mean()) if len(self.start) else None])[0]

    def attributes(self, sides: Sides) -> list[AttributeChange]:
        rows = sides.without_sides.values()
        changes = self.tested([self.moves.mean(own) for own in rows], [float(self.start[own].mean()) for own in rows])
        return [
            AttributeChange(attribute=name, **asdict(change))
            for name, change in zip(sides.without_sides, changes, strict=True)
        ]

    def gaps(self, contrasts: Sequence[Contrast]) -> list[AttributeChange]:
        starts = [
            float(self.start[first].mean() - self.start[second].mean()) if first.any() and second.any() else None
            for _, _, first, second in contrasts
        ]
        changes = self.tested([self.moves.gap(contrast.first, contrast.second) for contrast in contrasts], starts)
        return [
            AttributeChange(attribute=contrast.attribute, **asdict(change))
            for contrast, change in zip(contrasts, changes, strict=True)
        ]

    def groups(self, sides: Sides) -> list[GroupChange]:
        return [
            GroupChange(
                attribute=gap.attribute,
                marginalised=bool(group.marginalised),
                excess=gap.change,
                ci=gap.ci,
                against_rest=gap.verdict,
            )
            for group, gap in zip(sides.against_the_rest, self.gaps(sides.against_the_rest), strict=True)
        ]


def identity_change(name: str, term: str | None, labels: Labelled, own: Change, apart: Change) -> IdentityChange:
    return IdentityChange(
        identity=name,
        term=term,
        attribute=labels.attribute,
        marginalised=labels.marginalised,
        excess=apart.change,
        against_typical=apart,
        against_rest=apart.verdict,
        **asdict(own),
    )


def losses_by_attribute(what: str, lost: Sequence[Labelled], before: Sequence[Labelled]) -> list[Loss]:
    return [
        Loss(what=what, n_lost=count, n_before=len(before), attribute=attribute)
        for attribute, count in Counter(row.attribute for row in lost).items()
    ]


def loss_of(what: str, n_lost: int, n_before: int, tolerated: float = 0.0) -> list[Loss]:
    return [Loss(what=what, n_lost=n_lost, n_before=n_before)] if n_lost > tolerated * n_before else []
