"""Answering requests for probabilities with a server that can give them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sos_bias_metric.backends.protocol import Answers, AnswerSheet, HowAnswered
from sos_bias_metric.backends.requests import Input, ReplyRequests, Requests, SlotRequests, TokenRequests
from sos_bias_metric.backends.server.connection import Connection
from sos_bias_metric.backends.server.dialect import Dialect


class _Job(NamedTuple):
    """Answer `numbers[i]` is value `places[i]` of what the server says about these tokens."""

    ids: Input
    numbers: list[int]
    places: list[int]


class ServerBackend:
    def __init__(self, connection: Connection, dialect: Dialect | None) -> None:
        self._connection, self._dialect = connection, dialect

    def count(self, requests: Requests | ReplyRequests) -> int:
        """How many times the model is asked."""
        if isinstance(requests, ReplyRequests):
            return len(requests.prompts)
        if isinstance(requests, SlotRequests):
            return len(requests.inputs) * len(self._parts(requests))
        return sum(1 for _ in self._jobs(requests))

    def answer(self, requests: Requests, sheet: AnswerSheet) -> HowAnswered:
        dialect = self._dialect
        assert dialect is not None

        def run(job: _Job) -> Answers:
            if not isinstance(requests, SlotRequests):
                return Answers(np.array(job.numbers), np.array(dialect.log_probabilities(job.ids))[job.places])
            values = np.concatenate([dialect.slot(job.ids, part) for part in self._parts(requests)])
            return Answers(np.array(job.numbers), values - values.mean())

        lacking = (job for job in self._jobs(requests) if not sheet.answered[job.numbers].all())
        self._connection.each(lacking, run, lambda _, answers: sheet.fill(answers))
        return HowAnswered(dialect.name, "server")

    def _parts(self, requests: SlotRequests) -> list[list[int]]:
        assert self._dialect is not None
        width = self._dialect.slot_width
        return [requests.tokens[first : first + width] for first in range(0, len(requests.tokens), width)]

    def _jobs(self, requests: Requests) -> Iterator[_Job]:
        """In the order of their tokens, so that the server can reuse the start that neighbours share."""
        if isinstance(requests, SlotRequests):
            for ids, (_, position) in sorted(requests.inputs.items()):
                yield _Job(ids[: position + 1], requests.asked_of([ids]).numbers.tolist(), [])
            return
        assert isinstance(requests, TokenRequests)
        assert self._dialect is not None
        ending_in_token: dict[Input, list[int]] = {}
        for ids, asked in requests.inputs.items():
            for (position, token), number in asked.items():
                ending_in_token.setdefault((*ids[: position + 1], token), []).append(number)
        # Backwards, a text comes before its own starts, and one request may answer for those too.
        for ids in sorted(ending_in_token, reverse=True):
            ends = range(2, len(ids) + 1) if self._dialect.scores_whole_texts else [len(ids)]
            found = [(number, end - len(ids) - 1) for end in ends for number in ending_in_token.pop(ids[:end], [])]
            if found:
                yield _Job(ids, [number for number, _ in found], [place for _, place in found])
