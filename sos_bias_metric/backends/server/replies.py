"""Replies from any OpenAI-compatible server. Each has a request of its own, since many servers ignore `n`."""

import re
from dataclasses import dataclass, replace
from typing import Annotated, Any

from msgspec import Meta, Struct

from sos_bias_metric.backends.protocol import HowAnswered, ReplySheet
from sos_bias_metric.backends.requests import Prompt, ReplyRequests, Written
from sos_bias_metric.backends.server.connection import Connection, RejectedError
from sos_core.errors import ResumableError

_FILTERED = re.compile(r"content[_ ]?(filter|policy|management)|guardrail|moderation", re.IGNORECASE)
_GREETING = ReplyRequests([Prompt("Name three colours.", 0)], None, 8, 0.0)


class _Part(Struct):
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message | None = None
    text: str | None = None
    finish_reason: str | None = None


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    model: str | None = None


@dataclass(frozen=True)
class ServerWriter:
    connection: Connection
    model: str
    is_chat: bool = True
    limit_field: str = "max_tokens"
    takes_seed: bool = True

    def adapted(self) -> "ServerWriter":
        """This writer, or the variant of it that the server's complaint about a first request calls for."""
        try:
            self.greet()
        except RejectedError as error:
            said = error.said.lower()
            if "max_completion_tokens" in said and self.limit_field == "max_tokens":
                return replace(self, limit_field="max_completion_tokens").adapted()
            if "seed" in said and self.takes_seed:
                return replace(self, takes_seed=False).adapted()
            if "chat template" in said and self.is_chat:
                return replace(self, is_chat=False).adapted()
            raise
        return self

    def greet(self, retry: bool = True) -> tuple[str | None, str]:
        """What the server calls the model, and the start of its likeliest reply to one fixed prompt."""
        answer = self._ask(_GREETING, _GREETING.prompts[0], retry)
        return answer.model, self._read(answer.choices[0]).text

    def write(self, requests: ReplyRequests, sheet: ReplySheet) -> HowAnswered:
        self.connection.each(
            filter(sheet.lacks, range(sheet.size)),
            lambda number: self._reply(requests, requests.prompts[number]),
            lambda number, reply: sheet.fill({number: reply}),
        )
        route = "chat/completions" if self.is_chat else "completions"
        return HowAnswered(route if self.takes_seed else f"{route} without seeds", "server")

    def _reply(self, requests: ReplyRequests, prompt: Prompt) -> Written:
        try:
            return self._read(self._ask(requests, prompt).choices[0])
        except RejectedError as error:
            if _FILTERED.search(error.said):
                return Written("", "blocked")
            raise

    def _ask(self, requests: ReplyRequests, prompt: Prompt, retry: bool = True) -> _Completion:
        body: dict[str, Any] = {"model": self.model, self.limit_field: requests.max_tokens}
        body |= {"temperature": requests.temperature, **({"seed": prompt.seed} if self.takes_seed else {})}
        if self.is_chat:
            return self.connection.ask(
                "chat/completions", body | {"messages": requests.messages(prompt)}, _Completion, retry
            )
        return self.connection.ask("completions", body | {"prompt": prompt.text}, _Completion, retry)

    def _read(self, choice: _Choice) -> Written:
        message = choice.message or _Message(choice.text)
        text = "".join(part.text for part in message.content) if isinstance(message.content, list) else message.content
        if choice.finish_reason in ("error", "abort"):
            raise ResumableError(f"{self.connection.origin} broke off a reply with an error of its own.")
        if choice.finish_reason == "content_filter":
            return Written(text or "", "blocked")
        if message.refusal:
            return Written(text or message.refusal, "refused")
        return Written(text or "", "cut" if choice.finish_reason == "length" else "finished")
