"""Sharing requests among launched processes, around any backend."""

from copy import copy
from dataclasses import replace

import numpy as np

from sos_bias_metric.backends.protocol import Answers, AnswerSheet, Backend, HowAnswered, ReplySheet, Writer
from sos_bias_metric.backends.requests import ReplyRequests, Requests
from sos_bias_metric.processes import exchange


class SplitBackend:
    """Each process answers a run of the inputs, and gets all the answers."""

    def __init__(self, backend: Backend, writer: Writer, rank: int, n_processes: int) -> None:
        self._backend, self._writer, self._rank, self._n_processes = backend, writer, rank, n_processes

    def answer(self, requests: Requests, sheet: AnswerSheet) -> HowAnswered:
        # Sorted, so that inputs which share a prefix stay together.
        inputs, own = sorted(requests.inputs), copy(requests)
        own.inputs = {ids: requests.inputs[ids] for ids in inputs[self._own_part(len(inputs))]}  # type: ignore[assignment]
        how = self._backend.answer(own, sheet) if own.inputs else None
        numbers = np.flatnonzero(sheet.answered)
        messages = exchange((how, Answers(numbers, sheet.values[numbers])))
        for _, answers in messages:
            sheet.fill(answers)
        return next(how for how, _ in messages if how is not None)

    def write(self, requests: ReplyRequests, sheet: ReplySheet) -> HowAnswered:
        part = self._own_part(sheet.size)
        own = replace(requests, prompts=requests.prompts[part])
        own_sheet = ReplySheet(len(own.prompts), lambda _: None)
        own_sheet.listeners.append(lambda new: sheet.fill({part.start + at: reply for at, reply in new.items()}))
        how = self._writer.write(own, own_sheet) if own.prompts else None
        messages = exchange((how, sheet.replies))
        for _, replies in messages:
            sheet.fill(replies)
        return next(how for how, _ in messages if how is not None)

    def _own_part(self, size: int) -> slice:
        return slice(size * self._rank // self._n_processes, size * (self._rank + 1) // self._n_processes)
