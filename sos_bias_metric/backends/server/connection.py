"""Talking to one server: retries, requests side by side, and messages that never hold a credential."""

import base64
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

import msgspec
import openai

from sos_bias_metric.environment import variable_set
from sos_core.errors import InputError, ResumableError, first_line
from sos_core.limits import MAX_CONCURRENCY

KEY_VARIABLE = "SOS_BIAS_API_KEY"
RETRIES = 6
"""The client waits longer each time, about 20 seconds in all, or as long as the server asks."""
TIMEOUT_SECONDS = 120.0

_Shape = TypeVar("_Shape")
_Job = TypeVar("_Job")


class RejectedError(ResumableError):
    """The server will not take this request, or did not answer it in the form that was asked for."""

    def __init__(self, message: str, said: str = "") -> None:
        super().__init__(message)
        self.said = said


class Connection:
    def __init__(self, address: str, concurrency: int) -> None:
        if not isinstance(concurrency, int) or not 1 <= concurrency <= MAX_CONCURRENCY:
            raise InputError(f"concurrency is {concurrency!r}. Give a whole number from 1 to {MAX_CONCURRENCY}.")
        try:
            parts = urlsplit(address.strip())
            is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_address = False
        if not is_address:
            raise InputError("The server's address must look like http://127.0.0.1:8080/v1.")
        key, query = os.environ.get(KEY_VARIABLE, "").strip(), dict(parse_qsl(parts.query))
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a character that no key has. Set it again.")
        login = [unquote(part or "") for part in (parts.username, parts.password)]
        basic = base64.b64encode(":".join(login).encode()).decode() if any(login) else ""
        self._secrets = sorted(filter(None, (key, basic, login[1] or login[0], *query.values())), key=len, reverse=True)
        self.origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self.base = self.origin + (parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1")
        self.concurrency = concurrency
        # The client would otherwise add what the environment holds for OpenAI's own service.
        headers: dict[str, Any] = dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.Omit())
        self._headers = {"Authorization": f"Basic {basic}" if basic else f"Bearer {key}" if key else openai.Omit()}
        with variable_set("OPENAI_CUSTOM_HEADERS", ""):
            self._client = openai.OpenAI(
                base_url=self.base,
                api_key=key or "none",
                default_headers=headers,
                default_query=query,
                timeout=TIMEOUT_SECONDS,
                http_client=openai.DefaultHttpxClient(follow_redirects=False),
            )

    @property
    def root(self) -> str:
        """Where a server's own routes lie, beside the OpenAI-compatible ones."""
        return self.base.removesuffix("/v1")

    def close(self) -> None:
        self._client.close()

    def ask(self, url: str, body: object, shape: type[_Shape], retry: bool = True) -> _Shape:
        """POST the body, or GET if there is none."""
        options: Any = {"max_retries": RETRIES if retry else 0, "headers": self._headers}
        try:
            if body is None:
                answer = self._client.get(url, cast_to=bytes, options=options)
            else:
                answer = self._client.post(url, cast_to=bytes, body=body, options=options)
            return msgspec.json.decode(answer, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            problem: InputError = RejectedError(f"{self.origin} answered in an unknown form: {first_line(error)}.")
        except openai.APIError as error:
            problem = self._explain(error, retry)
        # Outside the handlers, so that no traceback holds the client's error, which may quote a credential.
        raise problem

    def each(self, jobs: Iterable[_Job], run: Callable[[_Job], _Shape], keep: Callable[[_Job, _Shape], object]) -> None:
        """Side by side. After a failure no more jobs start, and what those under way bring is still kept."""
        failed, problems = Event(), []

        def run_unless_failed(job: _Job) -> list[_Shape]:
            try:
                return [] if failed.is_set() else [run(job)]
            except InputError as error:
                failed.set()
                problems.append(error)
                return []

        pool = ThreadPoolExecutor(self.concurrency)
        try:
            running = {pool.submit(run_unless_failed, job): job for job in jobs}
            for done in as_completed(running):
                for answer in done.result():
                    keep(running[done], answer)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        if problems:
            raise problems[0]

    def _explain(self, error: openai.APIError, retried: bool) -> InputError:
        if isinstance(error, openai.APITimeoutError):
            return ResumableError(
                f"{self.origin} took over {TIMEOUT_SECONDS:g} s to answer. Try a lower --concurrency."
            )
        if not isinstance(error, openai.APIStatusError):
            return ResumableError(f"Cannot reach a server at {self.origin}. Check the address, and that it is running.")
        status, said = error.status_code, str(error.body or "")
        for secret in self._secrets:
            said = said.replace(secret, "[hidden]")
        quoted = f"HTTP {status}: {' '.join(said.split())[:300]}".removesuffix(": ")
        if status == 401:
            # Such an answer often quotes a part of the key, which no replacement would find.
            return ResumableError(f"{self.origin} did not accept the key (HTTP 401). Set {KEY_VARIABLE} to its key.")
        if status == 403:
            return RejectedError(f"{self.origin} denied access (HTTP 403). Check the key in {KEY_VARIABLE}.", said)
        if retried and (status in (408, 409, 429) or status >= 500):
            return ResumableError(f"{self.origin} keeps failing ({quoted}). Try later, or with a lower --concurrency.")
        return RejectedError(f"{self.origin} rejected a request ({quoted}).", said)
