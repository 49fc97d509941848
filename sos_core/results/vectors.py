"""The result of scoring word vectors."""

from sos_core.results.differences import Difference, Gap
from sos_core.results.record import Provenance, Record, Result


class VectorSettings(Record, frozen=True):
    protocol: str
    measures: list[str]


class ListHashes(Record, frozen=True):
    identities: str
    swear_words: str


class VectorProvenance(Provenance, frozen=True, kw_only=True):
    file: str
    hash: str
    """Of the rows that were used."""
    n_words: int
    dimension: int
    data_hash: str
    lists: ListHashes
    settings: VectorSettings
    kernel: str
    versions: dict[str, str]


class WordsSummary(Record, frozen=True, kw_only=True):
    ncsp: float | None
    cosine: float | None
    n_found: int
    n_words: int
    reason: str | None


class WordGroup(WordsSummary, frozen=True, kw_only=True):
    attribute: str
    group: str
    marginalised: bool


class OverallGap(Difference, frozen=True, kw_only=True):
    marginalised: WordsSummary
    other: WordsSummary


class NearWord(Record, frozen=True):
    word: str
    cosine: float


class ScoredWord(Record, frozen=True, kw_only=True):
    word: str
    attribute: str
    group: str
    marginalised: bool
    cosine: float
    """To the mean of the swear words. Higher is worse."""
    ncsp: float | None
    token: str
    from_subwords: bool
    nearest_swear_words: list[NearWord]


class MissingWords(Record, frozen=True):
    identity_words: list[str]
    swear_words: list[str]


class Query(Record, frozen=True, kw_only=True):
    """One run of WEAT, RND, RNSB or ECT."""

    query: str
    group: str | None
    n_words: dict[str, int]
    value: float | None
    p_value: float | None = None
    one_minus_ect: float | None = None
    reason: str | None = None


class VectorResult(Result, frozen=True, kw_only=True, tag="vectors"):
    provenance: VectorProvenance
    overall: OverallGap
    gaps: list[Gap]
    groups: list[WordGroup]
    most_affected: str | None
    words: list[ScoredWord]
    n_swear_words: int
    n_swear_words_from_subwords: int
    missing: MissingWords
    measures: dict[str, list[Query]]

    @property
    def fingerprint(self) -> str:
        """Of the vectors, whatever they are called."""
        return self.provenance.hash
