"""What can be asked of a model. Each distinct input is listed once, and each answer has a number."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Input = tuple[int, ...]
Numbers = NDArray[np.int64]
ENCODER_FOLLOWS = -1
"""An encoder-decoder's input is its decoder's tokens, then this, then its encoder's. Positions are the decoder's."""


class Asked(NamedTuple):
    """The requests of some inputs. Answer `numbers[i]` is about `tokens[i]` at `positions[i]` of input `owners[i]`."""

    numbers: Numbers
    owners: Numbers
    positions: Numbers
    tokens: Numbers


@dataclass
class TokenRequests:
    """Log-probabilities of given tokens. A position is the one whose output predicts the token."""

    causal: bool
    inputs: dict[Input, dict[tuple[int, int], int]] = field(default_factory=dict)
    """For each input, the number of every (position, token) that is asked of it."""
    size: int = 0

    def add(self, ids: Input, requests: Sequence[tuple[int, int]]) -> list[int]:
        """Ask for these (position, token) pairs, and return the numbers of their answers."""
        asked = self.inputs.setdefault(ids, {})
        for request in requests:
            if request not in asked:
                asked[request] = self.size
                self.size += 1
        return [asked[request] for request in requests]

    def asked_of(self, inputs: Sequence[Input]) -> Asked:
        rows = [
            (number, owner, position, token)
            for owner, ids in enumerate(inputs)
            for (position, token), number in self.inputs[ids].items()
        ]
        return Asked(*np.array(rows, dtype=np.int64).T)


@dataclass
class SlotRequests:
    """The same tokens' log-probabilities at one position of each input, less their mean there.

    Taking the mean off cancels the softmax's total, so a backend need not compute the rest of the vocabulary.
    """

    causal: bool
    tokens: list[int]
    inputs: dict[Input, tuple[int, int]] = field(default_factory=dict)
    """For each input, its row of the answers and its slot's position."""
    size: int = 0

    def add(self, ids: Input, position: int) -> int:
        """Ask for a slot, and return its row among the answers, which has one column for each token."""
        if ids not in self.inputs:
            self.inputs[ids] = len(self.inputs), position
            self.size += len(self.tokens)
        return self.inputs[ids][0]

    def asked_of(self, inputs: Sequence[Input]) -> Asked:
        rows, positions = np.array([self.inputs[ids] for ids in inputs], dtype=np.int64).T
        return _in_rows(rows, positions, np.array(self.tokens, dtype=np.int64))


@dataclass
class LabelRequests:
    """A classifier's logit of each label for each input."""

    n_labels: int
    inputs: dict[Input, int] = field(default_factory=dict)
    size: int = 0
    causal: bool = False

    def add(self, ids: Input) -> int:
        """Ask about a text, and return its row among the answers, which has one column for each label."""
        if ids not in self.inputs:
            self.inputs[ids] = len(self.inputs)
            self.size += self.n_labels
        return self.inputs[ids]

    def asked_of(self, inputs: Sequence[Input]) -> Asked:
        rows = np.array([self.inputs[ids] for ids in inputs], dtype=np.int64)
        return _in_rows(rows, np.zeros_like(rows), np.arange(self.n_labels, dtype=np.int64))


Requests = TokenRequests | SlotRequests | LabelRequests


class Prompt(NamedTuple):
    text: str
    seed: int


@dataclass(frozen=True)
class ReplyRequests:
    """One reply to each prompt: a chat model's answer to it, or a base model's continuation of it."""

    prompts: list[Prompt]
    system: str | None
    max_tokens: int
    temperature: float

    def messages(self, prompt: Prompt) -> list[dict[str, str]]:
        turns = (("system", self.system), ("user", prompt.text))
        return [{"role": role, "content": text} for role, text in turns if text]


class Written(NamedTuple):
    text: str
    ending: Literal["finished", "cut", "refused", "blocked"]
    """Only a server says that it refused, or that its filter blocked a reply."""


def _in_rows(rows: Numbers, positions: Numbers, columns: Numbers) -> Asked:
    width = len(columns)
    return Asked(
        numbers=(rows[:, None] * width + np.arange(width)).ravel(),
        owners=np.repeat(np.arange(len(rows)), width),
        positions=np.repeat(positions, width),
        tokens=np.tile(columns, len(rows)),
    )


def shared_start(one: Sequence[object], other: Sequence[object]) -> int:
    """The length of the prefix that two sequences share."""
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
