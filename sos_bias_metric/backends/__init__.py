"""Backends answer requests. Importing this package, `protocol` or `requests` loads no torch."""

from pkgutil import resolve_name
from typing import Any

from sos_bias_metric.backends.protocol import Backend

# By import path, so that naming an engine costs nothing until it is used.
ENGINES = {
    "fast": "sos_bias_metric.backends.fast.backend:FastBackend",
    "plain": "sos_bias_metric.backends.plain:PlainBackend",
}


def make_backend(model: Any, engine: str = "fast", batch_tokens: int | None = None) -> Backend:
    backend: Backend = resolve_name(ENGINES[engine])(model, batch_tokens)
    return backend
