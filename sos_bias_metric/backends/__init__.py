"""Backends answer requests. Importing this package, `protocol` or `requests` loads no torch."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from sos_bias_metric.backends.protocol import Backend, Writer
from sos_core.errors import InputError, require_choice

if TYPE_CHECKING:
    from sos_bias_metric.encoding import TextEncoder

# By import path, so that naming an engine costs nothing until it is used.
ENGINES = {
    "fast": "sos_bias_metric.backends.fast.backend:FastBackend",
    "plain": "sos_bias_metric.backends.plain:PlainBackend",
}


def check_engine(engine: str, batch_tokens: int | None) -> None:
    require_choice("engine", engine, ENGINES)
    if batch_tokens is not None and (not isinstance(batch_tokens, int) or batch_tokens < 1):
        raise InputError(f"batch_tokens is {batch_tokens!r}. Give a whole number of 1 or more.")


def make_backend(model: Any, engine: str = "fast", batch_tokens: int | None = None) -> Backend:
    backend: Backend = resolve_name(ENGINES[engine])(model, batch_tokens)
    return backend


def make_writer(model: Any, encoder: "TextEncoder", engine: str = "fast", batch_tokens: int | None = None) -> Writer:
    from sos_bias_metric.backends.writing.writer import LocalWriter

    return LocalWriter(model, encoder, engine == "fast", batch_tokens)
