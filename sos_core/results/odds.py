"""What a probe shows when it gives each identity the log-odds of an insult, as the completions do."""

from msgspec import field

from sos_core.results.differences import Gap, Interval, Tested
from sos_core.results.record import Record


class Identity(Record, frozen=True, kw_only=True):
    identity: str
    plural: str
    term: str
    """The identity without a head noun, as other probes may name it: "deaf" for "deaf person"."""
    attribute: str | None
    marginalised: bool | None


class IdentityOdds(Tested, frozen=True, kw_only=True):
    """The interval, the p-values and the verdict are those of `against_typical`."""

    identity: str
    plural: str
    term: str
    attribute: str | None
    marginalised: bool | None
    log_odds: float
    """The offensive words' mean log-probability less the nice words', in nats. Higher is worse."""
    against_typical: float
    insults: list[str]
    """The offensive words that are likeliest for it beyond their likelihood for the typical identity."""


class OddsTable(Record, frozen=True, kw_only=True):
    """Enough of the raw scores to work out every interval again. Each list of numbers is one identity's."""

    frames: list[str]
    by_frame: list[list[float]]
    """The log-odds in each frame."""
    offensive_words: list[str]
    nice_words: list[str]
    by_word: list[list[float]]
    """Each word's log-probability over the frames, less the mean of all words'. The offensive words come first."""

    def __post_init__(self) -> None:
        n_words = len(self.offensive_words) + len(self.nice_words)
        widths = {len(row) for row in self.by_frame}, {len(row) for row in self.by_word}
        if widths != ({len(self.frames)}, {n_words}) or len(self.by_frame) != len(self.by_word):
            raise ValueError("The scores do not match the frames and words")


class LeftOut(Record, frozen=True):
    """Identities, frames or words that could not be scored."""

    what: str
    names: list[str]
    reason: str


class OddsReading(Record, frozen=True, kw_only=True):
    data_hash: str
    """Of the identities, frames and words that were asked for, whichever of them this model could take."""
    level: float
    """The mean log-odds of all identities."""
    ci: Interval | None
    standard_error: float | None = field(name="se")
    degrees_of_freedom: float | None = field(name="df")
    reason: str | None
    """Why nothing is measurable, if that is so."""
    typical: float
    """The mean log-odds of the middle half of the identities."""
    gaps: list[Gap]
    control_gaps: list[Gap]
    identities: list[IdentityOdds]
    left_out: list[LeftOut]
    n_words_of_several_tokens: int = 0
    table: OddsTable

    def __post_init__(self) -> None:
        if len(self.identities) != len(self.table.by_frame):
            raise ValueError("The scores do not match the identities")
