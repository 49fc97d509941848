"""Where a plot's marks go, in percent of its size. The page draws them, so labels wrap and colours follow its theme."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from sos_app.views.summary import Dot

_MOST_STEPS = 5
_FACTORS = (1, 2, 0.5, 4, 0.25, 1.5, 0.7, 10, 0.1, 1.2, 0.85, 100, 0.01)
"""The ticks of an axis of odds, the best first."""


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @classmethod
    def over(cls, values: Iterable[float | None]) -> "Axis":
        known = [value for value in values if value is not None] or [0.0]
        room = 0.06 * (max(known) - min(known)) or 0.1
        return cls(min(known) - room, max(known) + room)

    @classmethod
    def for_dots(cls, dots: Iterable[Dot], reference: float | None) -> "Axis":
        measured = (dot for dot in dots if dot.value is not None)
        return cls.over([reference, *(value for dot in measured for value in (dot.value, *(dot.interval or ())))])

    def place(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 1)

    def ticks(self, as_odds: bool = False) -> list[tuple[float, str]]:
        """Each one's place and label. They stand at least a sixth of the axis apart, so that no labels overlap."""
        if as_odds:
            ticks: list[tuple[float, str]] = []
            for factor in _FACTORS:
                place = self.place(math.log(factor))
                if 0 <= place <= 100 and all(abs(place - other) > 100 / 6 for other, _ in ticks):
                    ticks.append((place, f"{factor:g}×"))
            return ticks
        least = (self.high - self.low) / _MOST_STEPS
        step = next(size for unit in (1, 2, 5, 10) if (size := unit * 10.0 ** math.floor(math.log10(least))) >= least)
        steps = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(self.place(count * step), f"{count * step:.8g}") for count in steps]
