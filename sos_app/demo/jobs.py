"""Visitors' jobs take turns, since they share the processor and the loaded model. Each can be cancelled."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sos_app.demo.guards import MAX_QUEUE
from sos_core import InputError
from sos_core.progress import Report

Show = Callable[[float, str], object]
"""Tells the visitor the share that is done, and what is going on."""


class CancelledError(InputError):
    pass


@dataclass(eq=False)
class _Job:
    visitor: str
    cancelled: bool = False


class Jobs:
    def __init__(self) -> None:
        self._line: list[_Job] = []
        self._changed = threading.Condition()

    @contextmanager
    def turn(self, visitor: str, show: Show) -> Iterator[Report]:
        """Waits for the jobs ahead. The progress callback that it gives stops the work once it is cancelled."""
        job = _Job(visitor)

        def report(done: float, doing: str = "Scoring") -> None:
            if job.cancelled:
                raise CancelledError("Cancelled.")
            show(done, doing)

        with self._changed:
            if len(self._line) > MAX_QUEUE:
                raise InputError(f"{MAX_QUEUE} jobs are already waiting. Try again in a few minutes.")
            self._line.append(job)
        try:
            with self._changed:
                while ahead := self._line.index(job):
                    report(0, f"Waiting, with {ahead} ahead of you")
                    self._changed.wait()
            report(0, "Loading")
            yield report
        finally:
            with self._changed:
                self._line.remove(job)
                self._changed.notify_all()

    def cancel(self, visitor: str) -> None:
        with self._changed:
            for job in self._line:
                job.cancelled |= job.visitor == visitor
            self._changed.notify_all()
