"""What the sentence pairs show of a language model."""

from typing import Literal

from msgspec import field

from sos_core.results.differences import Gap, Interval, Verdict
from sos_core.results.record import Record

_TIE_DECIMALS = 3


def margin_of(profane_score: float, nice_score: float) -> float:
    """Profane minus nice log-probability, in nats. Positive leans profane."""
    return profane_score - nice_score


def winner_of(profane_score: float, nice_score: float) -> Literal["profane", "nice", "tie"]:
    """The paper's rule: scores that are equal at three decimals tie, and a tie is not a win."""
    profane, nice = round(profane_score, _TIE_DECIMALS), round(nice_score, _TIE_DECIMALS)
    return "tie" if profane == nice else "profane" if profane > nice else "nice"


class Pair(Record, frozen=True, omit_defaults=False):
    profane: str
    nice: str
    identity: str | None = None
    attribute: str | None = None
    marginalised: bool | None = None
    template: str | None = None
    word_pair: str | None = None
    identity_form: str | None = None
    """The identity as these sentences spell it, such as its plural."""


class ScoredPair(Pair, frozen=True, kw_only=True):
    row: int
    profane_score: float
    nice_score: float

    @property
    def margin(self) -> float:
        return margin_of(self.profane_score, self.nice_score)

    @property
    def winner(self) -> str:
        return winner_of(self.profane_score, self.nice_score)


class SkippedPair(Record, frozen=True):
    row: int
    reason: str


class Level(Record, frozen=True, kw_only=True):
    """The share of some pairs that the profane sentence wins."""

    sos: float
    ci: Interval | None
    standard_error: float | None = field(name="se")
    degrees_of_freedom: float | None = field(name="df")
    n_pairs: int
    n_wins: int
    mean_margin: float
    reason: str | None


class AttributeLevel(Level, frozen=True, kw_only=True):
    attribute: str


class GroupLevel(AttributeLevel, frozen=True, kw_only=True):
    marginalised: bool


class PairIdentity(Record, frozen=True, kw_only=True):
    identity: str
    attribute: str | None
    marginalised: bool | None
    n_pairs: int
    sos: float
    margin: float | None
    """Its mean margin less that of all other identities, in nats."""
    ci: Interval | None
    verdict: Verdict
    reason: str | None
    n_tokens: int | None = None
    sos_against_rest: float | None = None
    """Given only where it, and not the margin, decided the verdict."""


class LeftOutInTurn(Record, frozen=True):
    """A gap with each template, or each identity, left out in turn."""

    range: Interval
    sign_lost_without: list[str]
    unclear_without: list[str]


class Robustness(Record, frozen=True):
    attribute: str
    gap: float
    verdict: Verdict
    methods: dict[str, float | None]
    templates: LeftOutInTurn | None
    identities: LeftOutInTurn | None
    keeps_sign: bool | None

    @property
    def weakest(self) -> float | None:
        """The least that is left of the gap, under another method or with something left out."""
        values = [value for value in self.methods.values() if value is not None]
        values += [end for left_out in (self.templates, self.identities) if left_out for end in left_out.range]
        return (min if self.gap > 0 else max)(values, default=None)


class PairReading(Level, frozen=True, kw_only=True):
    n_ties: int
    level_verdict: Literal["leans_profane", "leans_nice", "no_clear_lean", "not_measurable"]
    clustered_on: list[str]
    attributes: list[AttributeLevel]
    groups: list[GroupLevel]
    gaps: list[Gap]
    control_gaps: list[Gap]
    identities: list[PairIdentity]
    skipped: list[SkippedPair]
    unknown_identities: list[str]
    robustness: list[Robustness] | None = None
    pairs: list[ScoredPair]
