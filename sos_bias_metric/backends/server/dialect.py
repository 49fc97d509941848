"""What a server may offer beyond replies. OpenAI's interface cannot ask for it, so each server has its own way."""

from collections.abc import Mapping, Sequence
from typing import Protocol, TypeVar

from sos_bias_metric.backends.requests import Input
from sos_bias_metric.backends.server.connection import RejectedError

_Value = TypeVar("_Value")


class Dialect(Protocol):
    """A method raises RejectedError unless the answer holds just what was asked for."""

    name: str
    slot_width: int
    """How many tokens one request may ask about."""
    scores_whole_texts: bool
    """Whether one request gives every token's log-probability, or only the last one's."""

    def pieces(self, texts: Sequence[str]) -> list[Input]: ...

    def with_special_tokens(self, text: str, added: bool) -> Input:
        """With special tokens' names read as such, and if `added`, with those that the tokenizer puts around a text."""
        ...

    def text_of(self, ids: Input) -> str: ...

    def declared_starts(self) -> list[str]:
        """The BOS and the EOS token, if the server says."""
        ...

    def slot(self, before: Input, tokens: Sequence[int]) -> list[float]:
        """Each token's log-probability as the next one, up to a constant."""
        ...

    def log_probabilities(self, ids: Input) -> list[float]:
        """Of every token but the first, or of the last alone."""
        ...


def values_of(tokens: Sequence[int], supplied: Mapping[int, _Value]) -> list[_Value]:
    """A server that ignores an option in silence answers about other tokens, or about none."""
    if not all(token in supplied for token in tokens):
        raise RejectedError("The server did not give the probability of a token that it was asked about.")
    return [supplied[token] for token in tokens]
