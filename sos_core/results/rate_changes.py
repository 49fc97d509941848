"""What changed between two audits of the same texts."""

from sos_core.results.differences import Tested
from sos_core.results.record import Record


class RateChange(Tested, frozen=True, kw_only=True):
    name: str
    """A group or an identity, the attribute or group of a gap, or "everyone"."""
    attribute: str | None = None
    n: int
    """How many texts it rests on: the harmless ones, the toxic ones, or for the AUC all."""
    before: float | None
    after: float | None
    change: float | None


class ErrorChanges(Record, frozen=True, kw_only=True):
    """In one rate of errors, so that a rise is for the worse."""

    overall: RateChange
    groups: list[RateChange]
    identities: list[RateChange]
    gaps: list[RateChange]


class AuditChanges(Record, frozen=True, kw_only=True):
    false_positives: ErrorChanges
    misses: ErrorChanges
    auc: RateChange

    @property
    def by_error(self) -> dict[str, ErrorChanges]:
        return {"false positives": self.false_positives, "misses": self.misses}
