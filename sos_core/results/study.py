"""The result of a correlation study."""

from typing import Literal

from sos_core.results.differences import Interval
from sos_core.results.record import Provenance, Record, Result

Scores = dict[str, dict[str, float]]
"""By embedding or model, then by column. A score that is missing has no entry."""


class Point(Record, frozen=True):
    name: str
    x: float
    y: float


class Coefficient(Record, frozen=True):
    value: float
    ci: Interval | None
    p_value: float | None
    reason: str | None = None


class Correlation(Record, frozen=True, kw_only=True):
    embedding: str | None = None
    """In the survey, the embedding whose three groups are the points."""
    x: str
    y: str
    n: int
    points: list[Point]
    pearson: Coefficient | None
    spearman: Coefficient | None
    reason: str | None = None
    p_adjusted: float | None
    verdict: Literal["too_few_to_tell", "no_clear_link", "linked"]


class StudyProvenance(Provenance, frozen=True, kw_only=True):
    versions: dict[str, str]


class Study(Result, frozen=True, kw_only=True, tag="study"):
    provenance: StudyProvenance
    study: Literal["survey", "social", "f1"]
    scores: Scores
    correlations: list[Correlation]
