"""The boundary between planning and running. A probe makes requests, and never learns which backend answers them."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from sos_bias_metric.backends.requests import Numbers, Requests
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


class HowAnswered(NamedTuple):
    """How a backend got its answers, for the result's provenance."""

    route: str
    kernel: str


class Backend(Protocol):
    def answer(self, requests: Requests, sheet: AnswerSheet) -> HowAnswered:
        """Fill in every answer that the sheet lacks."""
        ...


class Asker:
    """A probe's handle on a backend."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.ways: list[HowAnswered] = []

    def ask(self, requests: Requests, report: Report = lambda _: None) -> NDArray[np.float64]:
        """Every answer, by number."""
        sheet = AnswerSheet(requests.size, report)
        self.ways.append(self._backend.answer(requests, sheet))
        return sheet.values
