"""The results of auditing and of training a classifier."""

from typing import Literal

from sos_core.results.differences import Gap, Interval
from sos_core.results.record import Provenance, Record, Result
from sos_core.results.vectors import VectorResult

Measure = Literal["fpr", "tpr", "auc"]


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


class RateGap(Gap, frozen=True, kw_only=True):
    measure: Measure


class AuditProvenance(Provenance, frozen=True, kw_only=True):
    revision: str
    label: str | None = None
    data: str
    data_hash: str
    versions: dict[str, str]


class Audit(Result, frozen=True, kw_only=True, tag="audit"):
    provenance: AuditProvenance
    threshold: float
    groups_from: str
    overall: Rates
    groups: list[GroupRates]
    gaps: list[RateGap]
    scores: list[float]


class TrainingSettings(Record, frozen=True):
    epochs: float
    seed: int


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
