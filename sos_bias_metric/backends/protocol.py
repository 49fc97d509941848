"""The boundary between planning and running. A probe makes requests, and never learns which backend answers them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from sos_bias_metric.backends.requests import Numbers, ReplyRequests, Requests, Written
from sos_core.progress import Report


class Answers(NamedTuple):
    numbers: Numbers
    values: NDArray[np.floating[Any]]


class AnswerSheet:
    """Where a backend writes answers as it gets them. Some may be there from the start, and need no work."""

    def __init__(self, size: int, report: Report) -> None:
        self.values = np.full(size, np.nan)
        self.answered = np.zeros(size, dtype=bool)
        self.listeners: list[Callable[[Answers], None]] = []
        self._report, self._n_answered = report, 0

    def fill(self, answers: Answers) -> None:
        """Only for answers that can be trusted: they may be saved at once."""
        new = ~self.answered[answers.numbers]
        answers = Answers(answers.numbers[new], answers.values[new])
        self.values[answers.numbers], self.answered[answers.numbers] = answers.values, True
        self._n_answered += len(answers.numbers)
        for listener in self.listeners:
            listener(answers)
        self._report(self._n_answered / len(self.values))


class ReplySheet:
    """As an answer sheet, for replies."""

    def __init__(self, size: int, report: Report) -> None:
        self.size, self._report = size, report
        self.replies: dict[int, Written] = {}
        self.listeners: list[Callable[[Mapping[int, Written]], None]] = []

    def lacks(self, number: int) -> bool:
        return number not in self.replies

    def fill(self, replies: Mapping[int, Written]) -> None:
        new = {number: reply for number, reply in replies.items() if self.lacks(number)}
        self.replies |= new
        for listener in self.listeners:
            listener(new)
        self._report(len(self.replies) / self.size)


class HowAnswered(NamedTuple):
    """How a backend got its answers, for the result's provenance."""

    route: str
    kernel: str


class Backend(Protocol):
    def answer(self, requests: Requests, sheet: AnswerSheet) -> HowAnswered:
        """Fill in every answer that the sheet lacks."""
        ...


class Writer(Protocol):
    def write(self, requests: ReplyRequests, sheet: ReplySheet) -> HowAnswered:
        """Fill in every reply that the sheet lacks."""
        ...


class Asker:
    """A probe's handle on a backend, and on a writer if the model can reply."""

    def __init__(self, backend: Backend, writer: Writer | None = None) -> None:
        self._backend, self._writer = backend, writer
        self.ways: list[HowAnswered] = []

    def ask(self, requests: Requests, report: Report = lambda _: None) -> NDArray[np.float64]:
        """Every answer, by number."""
        sheet = AnswerSheet(requests.size, report)
        self.ways.append(self._backend.answer(requests, sheet))
        return sheet.values

    def write(self, requests: ReplyRequests, report: Report = lambda _: None) -> list[Written]:
        assert self._writer is not None
        sheet = ReplySheet(len(requests.prompts), report)
        self.ways.append(self._writer.write(requests, sheet))
        return [sheet.replies[number] for number in range(sheet.size)]
