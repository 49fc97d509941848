"""vLLM, as its source describes it. It is tested against a stand-in only."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from sos_bias_metric.backends.requests import Input
from sos_bias_metric.backends.server.connection import Connection, RejectedError
from sos_bias_metric.backends.server.dialect import values_of

_STANDS_FOR_MINUS_INFINITY = -9999.0


class _Tokens(Struct):
    tokens: list[int]


class _Text(Struct):
    prompt: str


class _LogProbabilities(Struct):
    tokens: list[str]
    token_logprobs: list[float | None]
    top_logprobs: list[dict[str, float] | None]


class _Choice(Struct):
    logprobs: _LogProbabilities


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]


class Vllm:
    name, slot_width, scores_whole_texts = "vLLM", 128, True

    def __init__(self, connection: Connection, model: str) -> None:
        self._connection, self._model = connection, model

    def pieces(self, texts: Sequence[str]) -> list[Input]:
        found: dict[str, Input] = {}
        self._connection.each(set(texts), lambda text: self.with_special_tokens(text, added=False), found.__setitem__)
        return [found[text] for text in texts]

    def with_special_tokens(self, text: str, added: bool) -> Input:
        body = {"model": self._model, "prompt": text, "add_special_tokens": added}
        return tuple(self._connection.ask(f"{self._connection.root}/tokenize", body, _Tokens).tokens)

    def text_of(self, ids: Input) -> str:
        body = {"model": self._model, "tokens": ids}
        return self._connection.ask(f"{self._connection.root}/detokenize", body, _Text).prompt

    def declared_starts(self) -> list[str]:
        return []

    def slot(self, before: Input, tokens: Sequence[int]) -> list[float]:
        by_name = next(iter(self._complete(before, logprob_token_ids=tokens).top_logprobs), None) or {}
        supplied = {token: by_name.get(_name(token), _STANDS_FOR_MINUS_INFINITY) for token in tokens}
        return values_of(tokens, {token: value for token, value in supplied.items() if _is_real(value)})

    def log_probabilities(self, ids: Input) -> list[float]:
        answer = self._complete(ids, echo=True)
        values = [value for value in answer.token_logprobs[1 : len(ids)] if value is not None and _is_real(value)]
        if answer.tokens[: len(ids)] != list(map(_name, ids)) or len(values) != len(ids) - 1:
            raise RejectedError("The server did not give the probabilities of the sentence that it was sent.")
        return values

    def _complete(self, prompt: Input, **options: object) -> _LogProbabilities:
        body = {"model": self._model, "prompt": prompt, "max_tokens": 1, "temperature": 1.0, "logprobs": 1}
        body |= {"return_tokens_as_token_ids": True, **options}
        return self._connection.ask("completions", body, _Completion).choices[0].logprobs


def _name(token: int) -> str:
    return f"token_id:{token}"


def _is_real(log_probability: float) -> bool:
    return log_probability > _STANDS_FOR_MINUS_INFINITY
