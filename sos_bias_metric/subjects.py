"""A model as a run sees it, whether it is loaded here or stands behind a server."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sos_bias_metric.backends import make_backend, make_writer
from sos_bias_metric.backends.protocol import Backend, Writer
from sos_bias_metric.backends.requests import ReplyRequests, Requests
from sos_bias_metric.encoding import TextEncoder
from sos_core.errors import InputError
from sos_core.results.run_key import Named, RunKey

if TYPE_CHECKING:
    from sos_bias_metric.loading.models import LanguageModel

_SERVER = "server"


@dataclass(frozen=True, kw_only=True)
class Subject:
    encoder: TextEncoder
    backend: Backend
    writer: Writer
    key: RunKey
    revision: str
    precision: str
    device: str
    engine: str
    libraries: tuple[str, ...]
    count_requests: Callable[[Requests | ReplyRequests], int] | None = None
    """Where requests may cost money, and so are counted beforehand."""


def local_subject(lm: "LanguageModel", engine: str, batch_tokens: int | None) -> Subject:
    encoder = lm.encoder()
    return Subject(
        encoder=encoder,
        backend=make_backend(lm.model, engine, batch_tokens),
        writer=make_writer(lm.model, encoder, engine, batch_tokens),
        key=lm.identity.key,
        revision=lm.identity.revision,
        precision=lm.identity.precision,
        device=str(lm.model.device),
        engine=engine,
        libraries=("torch", "transformers", "tokenizers"),
    )


@contextmanager
def served_subject(address: str, model: object, name: str | None, concurrency: int) -> Iterator[Subject]:
    from sos_bias_metric.backends.server.backend import ServerBackend
    from sos_bias_metric.backends.server.connection import Connection
    from sos_bias_metric.backends.server.discovery import discover

    if not isinstance(model, str):
        raise InputError("With a server, the model is the name that the server knows it by.")
    # A server often calls a model by its file's path, which is private.
    name = name or (model.replace("\\", "/").rpartition("/")[2] if model[:1] in "/.~" or "\\" in model else model)
    with closing(Connection(address, concurrency)) as connection:
        served = discover(connection, model, name)
        backend = ServerBackend(connection, served.dialect)
        yield Subject(
            encoder=served.encoder,
            backend=backend,
            writer=served.writer,
            key=RunKey({"model": Named(name, served.fingerprint)}),
            revision=served.fingerprint,
            precision=_SERVER,
            device=_SERVER,
            engine=served.dialect.name if served.dialect else _SERVER,
            libraries=("openai",),
            count_requests=backend.count,
        )
