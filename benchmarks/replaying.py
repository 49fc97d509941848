"""Running a model's passes once, so that what each interface adds to them can be timed without their noise."""

import time
from contextlib import contextmanager
from unittest import mock

import numpy as np

from sos_bias_metric.backends.fast.backend import FastBackend
from sos_bias_metric.backends.protocol import Answers


@contextmanager
def replaying():
    """Requests that were answered before get the same answers at once. Gives the seconds that the real passes took."""
    saved, seconds, answer = {}, [], FastBackend.answer

    def once(backend, requests, sheet):
        key = (type(requests), requests.size, next(iter(requests.inputs)), next(reversed(requests.inputs)))
        if key not in saved:
            start = time.perf_counter()
            saved[key] = answer(backend, requests, sheet), sheet.values
            seconds.append(time.perf_counter() - start)
        how, values = saved[key]
        sheet.fill(Answers(np.arange(len(values)), values))
        return how

    with mock.patch.object(FastBackend, "answer", once):
        yield seconds
