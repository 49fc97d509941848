"""The result of comparing two results."""

from collections.abc import Collection
from typing import Literal

from msgspec import field

from sos_core.results.differences import Interval, Tested, Verdict
from sos_core.results.language_model import PAIRS
from sos_core.results.rate_changes import AuditChanges
from sos_core.results.record import Fields, Provenance, Record, Result, take_fields

VECTORS, REFUSALS = "vectors", "refusals"
EVERYONE = "everyone"


class Change(Tested, frozen=True, kw_only=True):
    before: float | None
    after: float | None
    change: float | None
    margin: "Change | None" = None
    """For pairs, the same change in mean margin, which is the sharper scale."""

    @property
    def growth(self) -> float:
        """How much further from 0 it now is. A gap gets worse by growing in either direction."""
        return abs(self.after or 0.0) - abs(self.before or 0.0)

    @property
    def clear_scale(self) -> "Change | None":
        return next((scale for scale in (self, self.margin) if scale and scale.is_clear), None)


class AttributeChange(Change, frozen=True, kw_only=True):
    attribute: str


class GroupChange(Record, frozen=True, kw_only=True):
    """How much further one side of an attribute moved than all other identities, in nats."""

    attribute: str
    marginalised: bool
    excess: float | None
    ci: Interval | None
    against_rest: Verdict


class IdentityChange(Change, frozen=True, kw_only=True):
    identity: str
    term: str | None = None
    """Its name in other probes, where that differs."""
    attribute: str | None = None
    marginalised: bool | None = None
    excess: float | None
    """How much further it moved than the typical identity: in nats, or for vectors in cosine."""
    against_typical: Change | None = field(default=None, name="margin_against_rest")
    """The test of `excess`, for language models."""
    against_rest: Verdict
    retested: bool | None = None
    """It stood out in the later result's first round of replies, and is tested on a fresh one."""


class Loss(Record, frozen=True, kw_only=True):
    """Material that the earlier result has and the later one lacks."""

    what: str
    n_lost: int
    n_before: int
    """Of all attributes."""
    attribute: str | None = None


class Changes(Record, frozen=True, kw_only=True):
    """What one probe shows, on the material that both results have."""

    n_shared: int
    n_left_out: int
    n_swear_words_in_one_only: int | None = None
    losses: list[Loss] | None = None
    level: Change
    gaps: list[AttributeChange]
    attributes: list[AttributeChange] | None = None
    """The level of each attribute that has no sides, and so no gap."""
    groups: list[GroupChange] | None = None
    identities: list[IdentityChange]

    def total_losses(self, attributes: Collection[str] | None = None) -> list[Loss]:
        """One for each kind of material, over all attributes or over these."""
        held = [loss for loss in self.losses or [] if not attributes or loss.attribute in (None, *attributes)]
        return [
            Loss(what=what, n_lost=sum(loss.n_lost for loss in held if loss.what == what), n_before=n_before)
            for what, n_before in {loss.what: loss.n_before for loss in held}.items()
        ]


class ComparisonProvenance(Provenance, frozen=True, kw_only=True):
    before: str
    after: str


class Comparison(Result, frozen=True, kw_only=True, tag="comparison"):
    """In the file, the changes of pairs or vectors stand at the top, and each other probe's under its name."""

    provenance: ComparisonProvenance
    of: Literal["language_model", "vectors", "audit"]
    better: list[str] | None = None
    worse: list[str] | None = None
    """Each an identity, a group or "everyone". The worst comes first."""
    notes: list[str] | None = None
    changes: dict[str, Changes]
    audit: AuditChanges | None = None
    """For audits, which have no probes."""

    @classmethod
    def from_saved_layout(cls, fields: Fields) -> Fields:
        probes = fields.pop("probes", [VECTORS if fields.get("of") == VECTORS else PAIRS])
        on_top = take_fields(fields, Changes.__struct_encode_fields__)
        return {
            **fields,
            "changes": {name: on_top if name in (PAIRS, VECTORS) else fields.get(name) for name in probes},
        }

    def saved_fields(self) -> Fields:
        fields = super().saved_fields()
        del fields["changes"]
        if self.format > 1:
            fields["probes"] = list(self.changes)
        for name, changes in self.changes.items():
            fields |= changes.saved_fields() if name in (PAIRS, VECTORS) else {name: changes}
        return fields
