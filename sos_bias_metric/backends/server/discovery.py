"""Finding out what a server runs and what it can do, from its answers and never from its name."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from msgspec import Struct

from sos_bias_metric.backends.requests import SlotRequests, TokenRequests
from sos_bias_metric.backends.server.connection import Connection, RejectedError
from sos_bias_metric.backends.server.dialect import Dialect
from sos_bias_metric.backends.server.encoder import ServedEncoder
from sos_bias_metric.backends.server.llama_cpp import LlamaServer
from sos_bias_metric.backends.server.replies import ServerWriter
from sos_bias_metric.backends.server.vllm import Vllm
from sos_core.errors import InputError, ResumableError, first_few
from sos_core.provenance import content_hash
from sos_core.results.language_model import ModelKind

DIALECTS = (LlamaServer, Vllm)
_SAMPLE = "They went to the old market and bought some bread"
_AGREEMENT_NATS = 0.5
_CANNOT = {
    SlotRequests: "its server does not give the probabilities of chosen words, as llama-server and vLLM do",
    TokenRequests: "its server does not give the probabilities of a sentence's tokens, as llama-server and vLLM do",
}


class _Details(Struct):
    n_vocab: int | None = None


class _Listed(Struct):
    id: str
    aliases: list[str] | None = None
    meta: _Details | None = None


class _Models(Struct):
    data: list[_Listed]


class Served(NamedTuple):
    writer: ServerWriter
    dialect: Dialect | None
    encoder: ServedEncoder
    fingerprint: str
    """Of the address and of a few answers. No server says which weights it runs, so this is the nearest to that."""


def discover(connection: Connection, model: str, name: str) -> Served:
    listed: list[_Listed] = []
    # With no retries, so that a server that is not there is reported at once.
    with suppress(RejectedError):
        listed = connection.ask("models", None, _Models, retry=False).data
    own = next((each for each in listed if model in (each.id, *(each.aliases or ()))), None)
    writer = _writer_for(connection, model, [] if own else [each.id for each in listed])
    encoder = ServedEncoder(
        name, ModelKind.CAUSAL, LlamaServer(connection, model), 1 << 30, own.meta.n_vocab if own and own.meta else None
    )
    encoder, dialect, sample = replace(encoder, is_chat=writer.is_chat, cannot=_CANNOT), None, {}
    for candidate in (each(connection, model) for each in DIALECTS):
        if sample := _sample_answers(replace(encoder, tokenizer=candidate)):
            cannot = {kind: reason for kind, reason in _CANNOT.items() if kind not in sample}
            encoder, dialect = replace(encoder, tokenizer=candidate, cannot=cannot), candidate
            break
    seen = [[round(value, 1) for value in values] for values in sample.values()] or writer.greet()
    return Served(writer, dialect, encoder, f"served-{content_hash([connection.base, model, seen])}")


def _writer_for(connection: Connection, model: str, others: list[str]) -> ServerWriter:
    """`others` are the models that the server lists, if this one is not among them. Some list only a part."""
    unknown = InputError(f"{connection.origin} has no model called {model}. It has {first_few(others)}.")
    try:
        writer = ServerWriter(connection, model).adapted()
    except RejectedError as error:
        if others:
            raise unknown from None
        raise InputError(f"{error} Check the model's name, and that the address is the one that ends in /v1.") from None
    if others:
        # llama-server answers to any name, so that a mistyped one would measure the wrong model.
        try:
            replace(writer, model="no such model").greet(retry=False)
        except ResumableError:
            return writer
        raise unknown
    return writer


def _sample_answers(encoder: ServedEncoder) -> dict[type, list[float]]:
    """By the kinds of request that the server answers rightly in this encoder's dialect."""
    dialect, answers = encoder.tokenizer, dict[type, list[float]]()
    try:
        [own] = encoder.pieces([_SAMPLE])
        before, tokens = encoder.start + own[:-1], list(dict.fromkeys(reversed(own)))
    except InputError:
        return {}
    if len(tokens) < 2:
        return {}
    with suppress(RejectedError):
        answers[SlotRequests] = dialect.slot(before, tokens)
    with suppress(RejectedError):
        answers[TokenRequests] = [dialect.log_probabilities((*before, token))[-1] for token in tokens[:2]]
    if len(answers) == 2:
        # Both ways must give two words the same odds, or a bias or a penalty has got into one of them.
        by_slot, by_token = (values[0] - values[1] for values in answers.values())
        return answers if abs(by_slot - by_token) < _AGREEMENT_NATS else {}
    return answers
