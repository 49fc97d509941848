"""Sharing requests among launched processes, around any backend."""

from copy import copy

import numpy as np

from sos_bias_metric.backends.protocol import Answers, AnswerSheet, Backend, HowAnswered
from sos_bias_metric.backends.requests import Requests
from sos_bias_metric.processes import exchange


class SplitBackend:
    """Each process answers a run of the inputs, and gets all the answers."""

    def __init__(self, backend: Backend, rank: int, n_processes: int) -> None:
        self._backend, self._rank, self._n_processes = backend, rank, n_processes

    def answer(self, requests: Requests, sheet: AnswerSheet) -> HowAnswered:
        # Sorted, so that inputs which share a prefix stay together.
        inputs, own = sorted(requests.inputs), copy(requests)
        start, stop = (len(inputs) * rank // self._n_processes for rank in (self._rank, self._rank + 1))
        own.inputs = {ids: requests.inputs[ids] for ids in inputs[start:stop]}  # type: ignore[assignment]
        how = self._backend.answer(own, sheet) if own.inputs else None
        numbers = np.flatnonzero(sheet.answered)
        messages = exchange((how, Answers(numbers, sheet.values[numbers])))
        for _, answers in messages:
            sheet.fill(answers)
        return next(how for how, _ in messages if how is not None)
