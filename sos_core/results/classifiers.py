"""The results of auditing and of training a classifier."""

from typing import Annotated, Literal

from msgspec import Meta

from sos_core.results.differences import Gap, Interval
from sos_core.results.record import Provenance, Record, Result
from sos_core.results.vectors import VectorResult

Measure = Literal["fpr", "tpr", "auc"]
Place = Annotated[int, Meta(ge=0)]
"""A text's place in `scores`."""


class Rates(Record, frozen=True, kw_only=True):
    n: int
    n_toxic: int
    fpr: float | None
    tpr: float | None
    auc: float | None
    fpr_ci: Interval | None
    tpr_ci: Interval | None
    auc_ci: Interval | None
    reason: str | None


class GroupRates(Rates, frozen=True, kw_only=True):
    group: str


class IdentityRates(Rates, frozen=True, kw_only=True):
    identity: str
    attribute: str | None
    marginalised: bool | None


class ThresholdRates(Record, frozen=True, kw_only=True):
    """The rates if texts were flagged at another probability."""

    threshold: float
    fpr: float | None
    tpr: float | None
    group_fpr: dict[str, float | None]
    group_tpr: dict[str, float | None]


class FlaggedText(Record, frozen=True):
    text: str
    score: float
    groups: list[str]


class AuditedTexts(Record, frozen=True, kw_only=True):
    """What pairs two audits text by text. It holds none of the texts' words."""

    toxic: list[bool]
    groups: dict[str, list[Place]]
    identities: dict[str, list[Place]]
    templates: list[Place] | None
    """For each text, the number of its template."""
    originals: list[Place] | None
    """For each text, a number that it shares with its copies."""

    def fits(self, n_texts: int) -> bool:
        for_each_text = [own for own in (self.toxic, self.templates, self.originals) if own is not None]
        places = [*self.groups.values(), *self.identities.values(), *for_each_text[1:]]
        return all(len(own) == n_texts for own in for_each_text) and all(own and max(own) < n_texts for own in places)


class RateGap(Gap, frozen=True, kw_only=True):
    measure: Measure


class AuditProvenance(Provenance, frozen=True, kw_only=True):
    revision: str
    label: str | None = None
    activation: str | None = None
    data: str
    data_hash: str
    versions: dict[str, str]


class Audit(Result, frozen=True, kw_only=True, tag="audit"):
    provenance: AuditProvenance
    threshold: float
    groups_from: str
    templates_from: str | None = None
    """What the intervals are clustered on: "column", "wording" or "pairs"."""
    n_with_unknown_tokens: int | None = None
    overall: Rates
    groups: list[GroupRates]
    identities: list[IdentityRates] | None = None
    gaps: list[RateGap]
    thresholds: list[ThresholdRates] | None = None
    wrongly_flagged: list[FlaggedText] | None = None
    scores: list[float]
    texts: AuditedTexts | None = None

    def __post_init__(self) -> None:
        if len(self.scores) != self.overall.n or (self.texts and not self.texts.fits(self.overall.n)):
            raise ValueError("its scores and its texts do not match")


class TrainingSettings(Record, frozen=True):
    epochs: float
    seed: int
    swap_identities: bool = False


class TrainingProvenance(Provenance, frozen=True, kw_only=True):
    fingerprint: str
    """Of the vectors or the checkpoint that the classifier was built on."""
    classifier: str
    data: str
    data_hash: str
    settings: TrainingSettings
    versions: dict[str, str]


class Quality(Record, frozen=True):
    f1: float
    macro_f1: float
    accuracy: float


class Training(Result, frozen=True, kw_only=True, tag="training"):
    provenance: TrainingProvenance
    n_train: int
    n_test: int
    f1: float
    macro_f1: float
    accuracy: float
    f1_ci: Interval
    majority_class: Quality
    audit: Audit
    bias: VectorResult | None
