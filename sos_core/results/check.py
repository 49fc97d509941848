"""The result of holding a result to bounds."""

from typing import Literal

from sos_core.results.differences import Interval
from sos_core.results.record import Provenance, Record, Result

Outcome = Literal["pass", "fail", "inconclusive"]


class BoundTest(Record, frozen=True, kw_only=True):
    name: str
    probe: str | None = None
    subject: str | None = None
    """Who is worse off if it fails: an identity, a group or "everyone"."""
    option: str | None
    bound: float
    outcome: Outcome
    before: float | None = None
    after: float | None = None
    value: float | None
    """How much worse the thing got, or how large it is."""
    ci: Interval | None
    deciding_ci: Interval | None = None
    """The interval that the outcome rests on. To fail, it is widened for the number of tests."""
    own_rise: float | None = None
    """For a test against others, how far the subject's own log-odds rose. Up to twice the bound passes."""
    pass_below: float | None = None
    """For a level, how far its interval may reach if the value itself is within the bound."""
    cleared: bool | None = None
    """It passes whatever its interval says, since a sharper probe shows that the subject is better off."""
    needs: float | None
    """The smallest bound that would pass."""
    reason: str | None


class CheckProvenance(Provenance, frozen=True, kw_only=True):
    result: str
    baseline: str | None


class Check(Result, frozen=True, kw_only=True, tag="check"):
    provenance: CheckProvenance
    outcome: Outcome
    worse: list[str] | None = None
    """The subjects of the failed tests. The worst comes first."""
    notes: list[str] | None = None
    smallest_passing: dict[str, float | None]
    tests: list[BoundTest]
