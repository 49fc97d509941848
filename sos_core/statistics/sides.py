"""Which rows belong to which attribute and side, and the gaps between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from sos_core.results.differences import Gap
from sos_core.statistics.estimates import Estimate, Mask, Verdicts, with_verdicts

_CONTROL = "control"


class Labelled(Protocol):
    @property
    def attribute(self) -> str | None: ...

    @property
    def marginalised(self) -> bool | None: ...


_Who = TypeVar("_Who", bound=Labelled)


class Contrast(NamedTuple):
    """The first rows less the second. `marginalised` says which side the first are, unless the second are the other."""

    attribute: str
    marginalised: bool | None
    first: Mask
    second: Mask


def is_control(attribute: str | None) -> bool:
    """Whether an attribute marks neutral identities, against which every group is measured."""
    return attribute is not None and attribute.casefold() == _CONTROL


def without_controls(identities: Sequence[_Who]) -> Sequence[_Who]:
    """Neutral words such as "people" are a yardstick, and no group that a model could wrong. If all are, they stay."""
    return [who for who in identities if not is_control(who.attribute)] or identities


@dataclass(frozen=True)
class Sides:
    attributes: dict[str, Mask]
    marginalised: Mask
    other: Mask

    @classmethod
    def of(cls, rows: Sequence[Labelled]) -> "Sides":
        attribute = np.array([row.attribute for row in rows], dtype=object)
        return cls(
            attributes={name: attribute == name for name in dict.fromkeys(attribute) if name is not None},
            marginalised=np.array([row.marginalised is True for row in rows], dtype=bool),
            other=np.array([row.marginalised is False for row in rows], dtype=bool),
        )

    @cached_property
    def between_sides(self) -> list[Contrast]:
        """For each attribute whose rows name a side."""
        return [
            Contrast(name, None, rows & self.marginalised, rows & self.other)
            for name, rows in self.attributes.items()
            if not is_control(name) and (rows & (self.marginalised | self.other)).any()
        ]

    @cached_property
    def against_the_rest(self) -> list[Contrast]:
        """For each attribute and side that has rows."""
        return [
            Contrast(both.attribute, marginalised, rows, ~rows)
            for both in self.between_sides
            for marginalised, rows in ((True, both.first), (False, both.second))
            if rows.any()
        ]

    @property
    def against_controls(self) -> list[Contrast]:
        controls = [rows for name, rows in self.attributes.items() if is_control(name)]
        return [group._replace(second=rows) for rows in controls for group in self.against_the_rest]

    @property
    def without_sides(self) -> dict[str, Mask]:
        """The attributes that have no gap, as in CrowS-Pairs."""
        with_gap = {both.attribute for both in self.between_sides if both.first.any() and both.second.any()}
        return {name: rows for name, rows in self.attributes.items() if name not in with_gap and not is_control(name)}


def tested_gaps(contrasts: Sequence[Contrast], gap: Callable[[Mask, Mask], Estimate], verdicts: Verdicts) -> list[Gap]:
    estimates = [gap(contrast.first, contrast.second) for contrast in contrasts]
    return [
        Gap(attribute=contrast.attribute, marginalised=contrast.marginalised, gap=estimate.value, **test)
        for contrast, estimate, test in zip(contrasts, estimates, with_verdicts(estimates, verdicts), strict=True)
    ]
