"""The result of debiasing a model or word vectors."""

from msgspec import UNSET, UnsetType

from sos_core.results.comparison import Change, Comparison
from sos_core.results.language_model import LanguageModelResult
from sos_core.results.record import Provenance, Record, Result
from sos_core.results.vectors import VectorResult


class Cost(Record, frozen=True):
    """Something that the fix must leave nearly as it was."""

    name: str
    before: float | None
    after: float | None
    reason: str | UnsetType | None = UNSET
    """Why it is not measurable, if it is not."""
    at_least: float | None = None
    at_most: float | None = None
    """The bounds on `after`. Format 1 has none."""

    @property
    def is_too_high(self) -> bool:
        """A cost that could be measured only before the fix counts as too high."""
        if self.after is None:
            return self.before is not None
        return (self.at_least is not None and self.after < self.at_least) or (
            self.at_most is not None and self.after > self.at_most
        )


class Spread(Change, frozen=True, kw_only=True):
    """The standard deviation between identities on one probe, and the test of its change."""

    probe: str
    n_identities: int
    unseen: bool
    """Whether these are only the identities that the fit never saw."""


class DebiasingProvenance(Provenance, frozen=True, kw_only=True):
    components: int | None = None
    """Format 1 only: how many directions were projected out."""
    n_words_fitted_on: int
    settings: dict[str, float] | None = None
    aimed_at: list[str] | None = None
    unseen_identities: list[str] | None = None
    tokens_moved: list[str] | None = None
    """For vectors. Every other token's vector is as it was."""
    versions: dict[str, str]


class Debiasing(Result, frozen=True, kw_only=True, tag="debiasing"):
    provenance: DebiasingProvenance
    helped: bool
    problems: list[str] | None = None
    """Why it did not help, a sentence for each reason. Format 1 has none."""
    better: list[str]
    worse: list[str]
    caught_up: list[str] | None = None
    """Identities that `compare` lists as worse, but that only came nearer to the rest from far below them."""
    spreads: list[Spread] | None = None
    costs: list[Cost]
    comparison: Comparison
    replies: Comparison | None = None
    """For a causal model, the comparison of a small sample of its replies."""
    before: LanguageModelResult | VectorResult
    after: LanguageModelResult | VectorResult
