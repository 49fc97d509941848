"""An estimate with its uncertainty, and verdicts on a family of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from sos_core.results.differences import Interval, Verdict

ALPHA = 0.05
ACCURACY_NATS = 1e-3
"""Another kernel or batch size moves a log-probability by less than this."""

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Mask = NDArray[np.bool_]
Verdicts = tuple[Verdict, Verdict, Verdict]
"""What to call a difference that is clearly above 0, clearly below it, or neither."""
BETWEEN_SIDES: Verdicts = ("marginalised_higher", "other_higher", "no_clear_gap")
AGAINST_CONTROLS: Verdicts = ("group_higher", "control_higher", "no_clear_gap")
AGAINST_OTHERS: Verdicts = ("higher", "lower", "typical")
OVER_TIME: Verdicts = ("higher", "lower", "no_clear_change")


def critical_t(degrees_of_freedom: float | None, alpha: float = ALPHA) -> float:
    """Half an interval's width, in standard errors."""
    # Only now, since importing it takes a tenth of a command that shows a saved result and tests nothing.
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 1 - alpha / 2))


@dataclass(frozen=True)
class Estimate:
    """A value and its uncertainty. With too little data the standard error is None, and so is all that needs it."""

    value: float | None
    standard_error: float | None = None
    degrees_of_freedom: float | None = None
    shift: float = 0.0
    """How far the interval's centre lies from the value; shares of independent rows need this."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    reason: str | None = None
    """Why it is not measurable, where that is not for want of data."""

    def interval(self, alpha: float = ALPHA) -> Interval | None:
        if self.value is None or self.standard_error is None:
            return None
        centre = self.value + self.shift
        half = self.standard_error * critical_t(self.degrees_of_freedom, alpha)
        return [max(centre - half, self.bounds[0]), min(centre + half, self.bounds[1])]

    @property
    def p_value(self) -> float | None:
        if self.value is None or self.standard_error is None:
            return None
        if self.standard_error == 0:
            return float(self.value == 0)
        from scipy.special import stdtr

        return float(2 * stdtr(self.degrees_of_freedom, -abs(self.value + self.shift) / self.standard_error))

    def unless(self, reason: str | None) -> "Estimate":
        """This estimate, or its bare value if there is a reason that it measures nothing."""
        return Estimate(self.value, reason=reason) if reason else self

    def with_more_variance(self, variance: float, degrees_of_freedom: float) -> "Estimate":
        """Add an independent source of error, with Satterthwaite's degrees of freedom."""
        if self.standard_error is None or self.degrees_of_freedom is None or variance == 0:
            return self
        own = self.standard_error**2
        spread = own**2 / self.degrees_of_freedom + variance**2 / degrees_of_freedom
        return replace(
            self, standard_error=math.sqrt(own + variance), degrees_of_freedom=(own + variance) ** 2 / spread
        )


class TestFields(TypedDict):
    """The fields of `results.differences.Tested`, from which its subclasses are built."""

    standard_error: float | None
    degrees_of_freedom: float | None
    ci: Interval | None
    p_value: float | None
    p_adjusted: float | None
    verdict: Verdict
    reason: str | None


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down adjustment. A test that could not be made stays None and does not count."""
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, index) in enumerate(ranked):
        highest = adjusted[index] = min(1.0, max(highest, p * (len(ranked) - rank)))
    return adjusted


def with_verdicts(estimates: Sequence[Estimate], verdicts: Verdicts = BETWEEN_SIDES) -> list[TestFields]:
    """Test a family of differences. Verdicts follow the adjusted p; intervals are unadjusted."""
    # Each probe may name identities, so each gets half of the allowed chance of naming one wrongly.
    alpha = ALPHA / 2 if verdicts is AGAINST_OTHERS else ALPHA
    p_values = [estimate.p_value for estimate in estimates]
    tests: list[TestFields] = []
    for estimate, p_value, p_adjusted in zip(estimates, p_values, holm(p_values), strict=True):
        verdict: Verdict = "not_measurable"
        reason = None
        if estimate.value is None:
            reason = estimate.reason or "one side has no data"
        elif p_adjusted is None:
            reason = estimate.reason or "too little data for an interval"
        else:
            verdict = verdicts[2 if p_adjusted >= alpha else int(estimate.value < 0)]
        tests.append(
            TestFields(
                standard_error=estimate.standard_error,
                degrees_of_freedom=estimate.degrees_of_freedom,
                ci=estimate.interval(),
                p_value=p_value,
                p_adjusted=p_adjusted,
                verdict=verdict,
                reason=reason,
            )
        )
    return tests


def middle_half(values: NDArray[Any]) -> Mask:
    """Who counts as typical. Unlike everyone's mean, theirs stays put when a few identities move far."""
    ranks = np.argsort(np.argsort(values, kind="stable"))
    cut = len(values) // 4
    middle: Mask = (ranks >= cut) & (ranks < len(values) - cut)
    return middle
