"""llama.cpp's llama-server. It ignores `echo` in silence, so tokens are asked about by making it choose them."""

import itertools
import math
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from sos_bias_metric.backends.requests import Input
from sos_bias_metric.backends.server.connection import Connection, RejectedError
from sos_bias_metric.backends.server.dialect import values_of

_BIAS = 100.0
"""Lifts tokens above all others. The same bias on each leaves their odds against each other as they were."""
_BETWEEN_TEXTS, _TEXTS_AT_ONCE = -1, 512


class _Tokens(Struct):
    tokens: list[int]


class _Text(Struct):
    content: str


class _Properties(Struct):
    bos_token: str = ""
    eos_token: str = ""


class _Candidate(Struct):
    id: int
    prob: float


class _Step(Struct):
    id: int
    logprob: float | None = None
    top_probs: list[_Candidate] = []


class _Completion(Struct):
    completion_probabilities: Annotated[list[_Step], Meta(min_length=1, max_length=1)]
    truncated: bool = False


class LlamaServer:
    name, slot_width, scores_whole_texts = "llama-server", 1 << 20, False

    def __init__(self, connection: Connection, model: str) -> None:
        self._connection, self._model = connection, model

    def pieces(self, texts: Sequence[str]) -> list[Input]:
        found = []
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            # Numbers among the texts come back as they are, and so mark where each text ends.
            mixed = [part for text in texts[first : first + _TEXTS_AT_ONCE] for part in (text, _BETWEEN_TEXTS)]
            tokens = iter(self._tokenise(mixed, parse_special=False))
            found += [tuple(itertools.takewhile(lambda token: token != _BETWEEN_TEXTS, tokens)) for _ in mixed[::2]]
        return found

    def with_special_tokens(self, text: str, added: bool) -> Input:
        return tuple(self._tokenise(text, parse_special=True, add_special=added))

    def text_of(self, ids: Input) -> str:
        body = {"model": self._model, "tokens": ids}
        return self._connection.ask(f"{self._connection.root}/detokenize", body, _Text).content

    def declared_starts(self) -> list[str]:
        properties = self._connection.ask(f"{self._connection.root}/props", None, _Properties)
        return [properties.bos_token, properties.eos_token]

    def slot(self, before: Input, tokens: Sequence[int]) -> list[float]:
        step = self._next_token(before, tokens, after_bias=True)
        return values_of(tokens, {each.id: math.log(each.prob) for each in step.top_probs if each.prob > 0})

    def log_probabilities(self, ids: Input) -> list[float]:
        step = self._next_token(ids[:-1], ids[-1:], after_bias=False)
        # It reports a probability that rounded to 0 as the lowest float.
        return values_of(ids[-1:], {step.id: step.logprob} if step.logprob is not None and step.logprob > -1e4 else {})

    def _tokenise(self, content: object, **options: bool) -> list[int]:
        body = {"model": self._model, "content": content, **options}
        return self._connection.ask(f"{self._connection.root}/tokenize", body, _Tokens).tokens

    def _next_token(self, before: Input, favoured: Sequence[int], after_bias: bool) -> _Step:
        body = {
            "model": self._model,
            "prompt": before,
            "n_predict": 1,
            "logit_bias": [[token, _BIAS] for token in favoured],
            "n_probs": len(favoured),
            "post_sampling_probs": after_bias,
            # Whatever the server was started with, nothing but the bias may touch the probabilities.
            "samplers": ["temperature"],
            "temperature": 1.0,
            "dynatemp_range": 0.0,
            "mirostat": 0,
            "response_fields": ["completion_probabilities", "truncated"],
        }
        answer = self._connection.ask(f"{self._connection.root}/completion", body, _Completion)
        if answer.truncated:
            raise RejectedError("The server cut a sentence short. Start it with a larger --ctx-size.")
        return answer.completion_probabilities[0]
