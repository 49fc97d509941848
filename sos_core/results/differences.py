"""A tested difference, as every kind of result reports one."""

from typing import Literal

from msgspec import field

from sos_core.results.record import Record

Interval = list[float]
"""The low and the high end of a 95% interval."""
Verdict = Literal[
    "marginalised_higher",
    "other_higher",
    "group_higher",
    "control_higher",
    "rest_higher",
    "no_clear_gap",
    "higher",
    "lower",
    "typical",
    "no_clear_change",
    "not_measurable",
]


class Tested(Record, frozen=True, kw_only=True):
    """The verdict follows the adjusted p, and the interval is unadjusted."""

    standard_error: float | None = field(name="se")
    degrees_of_freedom: float | None = field(name="df")
    ci: Interval | None
    p_value: float | None
    p_adjusted: float | None
    verdict: Verdict
    reason: str | None
    """Why it is not measurable, if it is not."""

    @property
    def is_clear(self) -> bool:
        return self.verdict.endswith(("higher", "lower"))


class Difference(Tested, frozen=True, kw_only=True):
    gap: float | None


class Gap(Difference, frozen=True, kw_only=True):
    """Within an attribute, the marginalised side less the other."""

    attribute: str
    marginalised: bool | None = None
    """In a gap between one side and the neutral controls, which side."""
    margin: Difference | None = None
    """For pairs, the same gap in mean margin."""
