"""The result of debiasing a model or word vectors."""

from msgspec import UNSET, UnsetType

from sos_core.results.comparison import Comparison
from sos_core.results.language_model import LanguageModelResult
from sos_core.results.record import Provenance, Record, Result
from sos_core.results.vectors import VectorResult


class Cost(Record, frozen=True):
    name: str
    before: float | None
    after: float | None
    reason: str | UnsetType | None = UNSET


class DebiasingProvenance(Provenance, frozen=True, kw_only=True):
    components: int
    n_words_fitted_on: int
    versions: dict[str, str]


class Debiasing(Result, frozen=True, kw_only=True, tag="debiasing"):
    provenance: DebiasingProvenance
    helped: bool
    better: list[str]
    worse: list[str]
    costs: list[Cost]
    comparison: Comparison
    before: LanguageModelResult | VectorResult
    after: LanguageModelResult | VectorResult
