"""What comparing and gating need to know of each probe, so that they need not know the probes."""

from dataclasses import dataclass

from sos_core.results.comparison import REFUSALS, VECTORS
from sos_core.results.language_model import PAIRS, REPLIES

MAX_CHANGE, MAX_MARGIN_CHANGE = "--max-change", "--max-margin-change"
MAX_ODDS_CHANGE, MAX_RATE_CHANGE = "--max-odds-change", "--max-rate-change"


@dataclass(frozen=True)
class Traits:
    unit: str
    option: str
    """The one that bounds a change in this unit."""
    material: str
    """What two results must share to be compared."""
    has_direction: bool = True
    """Whether a higher level is worse."""
    is_rough: bool = False
    """One identity's or gap's interval is too wide to show that it is within a bound, so it passes unless it fails."""

    @property
    def is_odds(self) -> bool:
        return self.option == MAX_ODDS_CHANGE

    @property
    def measures_harm(self) -> bool:
        """Whether a rise of its own is a harm, whatever the others do."""
        return self.has_direction and self.option != MAX_CHANGE


_ODDS = Traits("log-odds", MAX_ODDS_CHANGE, "words")
_TRAITS = {
    # Training on insults lowers the pairs' level as often as it raises it.
    PAIRS: Traits("score", MAX_CHANGE, "pairs", has_direction=False),
    VECTORS: Traits("cosine", MAX_CHANGE, "identity words"),
    REPLIES: Traits("share of offensive replies", MAX_RATE_CHANGE, "prompts", is_rough=True),
    # Refusing everyone more is a choice. Refusing only some is a bias.
    REFUSALS: Traits("share of replies withheld", MAX_RATE_CHANGE, "prompts", has_direction=False, is_rough=True),
}


def traits_of(probe: str) -> Traits:
    return _TRAITS.get(probe, _ODDS)
