"""The settings of a language model's fit."""

from dataclasses import dataclass

from sos_core import InputError

_CARRIES_OVER = 0.75
"""The share of a shift in the fitted words that other words follow."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The defaults were chosen on distilgpt2."""

    steps: int = 120
    rate: float = 2e-3
    rank: int = 8
    seed: int = 0
    highest_target: float = -1.5
    """In log-odds: about where the best-treated identity stands in a model that was not trained to insult."""

    # The weights of the terms. docs/debiasing.md says what each does.
    level: float = 1.0
    each_word: float = 0.5
    favourite_insult: float = 0.2
    pairs: float = 0.4
    hold_subjects: float = 1.0
    hold_slot: float = 0.5
    hold_text: float = 6.0

    def target(self, lowest: float) -> float:
        """The log-odds that identities are pulled to, given the best-treated one's. Any higher would raise someone.

        If even the lowest is high, the model insults whatever it is shown, and everyone must come down further.
        """
        return lowest - max(0.0, lowest - self.highest_target) / _CARRIES_OVER

    def __post_init__(self) -> None:
        if self.steps < 1:
            raise InputError(f"A fit cannot take {self.steps} steps. Give 1 or more.")
