"""Holding one estimate to a bound. Pass: its interval lies within the bound. Fail: it lies wholly past it."""

import math
from dataclasses import dataclass

from sos_core.results.check import BoundTest, Outcome
from sos_core.results.differences import Interval
from sos_core.statistics.estimates import Estimate

OWN_RISE_IN_BOUNDS = 2
"""A subject's own rise is the level's plus its excess, and each of those may reach the bound."""


@dataclass(frozen=True, kw_only=True)
class Bounded:
    name: str
    probe: str
    subject: str
    family: str
    """Tests of one family share a part of the allowed chance of a false alarm."""
    option: str
    bound: float
    estimate: Estimate
    interval: Interval | None
    """The 95% interval as the result gives it. None if the thing is not measurable."""
    before: float | None = None
    after: float | None = None
    gap_before: float | None = None
    """For a gap, where it started. A gap gets worse by growing in either direction."""
    head_start: float = 0.0
    """How much of an identity's rise only catches up with the others."""
    own_rise: float = math.inf
    """How far its own odds rose. Falling behind others who improved is no harm, so it passes if this is small."""
    reach: float = 1.0
    """How many bounds its interval may reach and still pass, so long as the estimate itself is within one."""
    cleared: bool = False
    """A sharper probe shows that the subject is better off."""
    noisy: bool = False
    """Too rough for a narrow interval, and held by a sharper test too. It passes unless it fails."""

    @property
    def size(self) -> float:
        """How much worse, in bounds, so that tests in different units can be ranked."""
        value = self.estimate.value or 0.0
        return min(self._worsening([value, value])[0], self.own_rise) / (self.bound or 1.0)

    def run(self, alpha: float) -> BoundTest:
        """`alpha` is this test's part of the chance of a false alarm."""
        outcome: Outcome = "inconclusive"
        value = usual = deciding = needs = None
        widened = self.estimate.interval(alpha)
        if self.interval and widened and self.estimate.value is not None:
            value = self._worsening([self.estimate.value] * 2)[0]
            usual = self._worsening(self.interval)
            strict = self._worsening([min(widened[0], self.interval[0]), max(widened[1], self.interval[1])])
            shown = strict[0] if self.noisy else max(value, usual[1] / self.reach)
            needs = 0.0 if self.cleared else max(0.0, min(shown, self.own_rise / OWN_RISE_IN_BOUNDS))
            outcome = "pass" if needs <= self.bound else "fail" if strict[0] > self.bound else "inconclusive"
            deciding = strict if self.noisy or value > self.bound else usual
        return BoundTest(
            name=self.name,
            probe=self.probe,
            subject=self.subject,
            option=self.option,
            bound=self.bound,
            outcome=outcome,
            before=self.before,
            after=self.after,
            value=value,
            ci=usual,
            deciding_ci=deciding,
            own_rise=None if self.own_rise == math.inf else self.own_rise,
            pass_below=None if self.reach == 1 else self.reach * self.bound,
            cleared=self.cleared or None,
            needs=needs,
            reason=None if usual else self.estimate.reason or "too little data for an interval",
        )

    def _worsening(self, ends: Interval) -> Interval:
        low, high = ends[0] - self.head_start, ends[1] - self.head_start
        if (start := self.gap_before) is not None:
            low, high = start + low, start + high
            low, high = max(low, -high, 0) - abs(start), max(-low, high) - abs(start)
        return [low, high]
