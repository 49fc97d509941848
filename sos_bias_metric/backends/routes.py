"""Running batches by one route, which must first give the answers of one input run alone on the stock model."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
import torch

from sos_bias_metric.backends.batches import Batch, by_length
from sos_bias_metric.backends.protocol import Answers, AnswerSheet
from sos_bias_metric.backends.requests import Input, Requests
from sos_core.errors import InputError, first_line

logger = logging.getLogger(__name__)

Layout = Callable[[Sequence[Input], int], list[Batch]]


@dataclass(frozen=True)
class Reference:
    ids: Input
    requests: Requests
    """The run's requests, and perhaps a few more of this input that only serve the check."""
    answers: Answers
    tolerance: float
    """How far rounding alone can move one of those answers."""
    n_outputs: int
    """How many logits the model gives for a token."""


class RouteError(Exception):
    """A route failed on this model, or gave other numbers than the reference."""


class Route:
    def __init__(self, run: Callable[[Batch], Answers], layout: Layout, budget: int) -> None:
        self._run, self._layout, self._budget = run, layout, budget

    def follow(self, batches: list[Batch], reference: Reference, sheet: AnswerSheet, pool: Executor) -> None:
        """A resumed run skips whole batches and does not lay the rest out anew, so it rounds as an unbroken one."""
        if sheet.answered.any():
            batches = [batch for batch in batches if reference.ids in batch.places or _lacks(sheet, batch, reference)]
        # The reference's batch goes first, then the largest, so that the workers finish together.
        batches = sorted(batches, key=lambda batch: (reference.ids not in batch.places, -batch.n_tokens))
        for index, answers in enumerate(pool.map(self._answer_or_fail, batches)):
            if index == 0:
                _verify(answers, reference)
            asked_for = answers.numbers < len(sheet.values)
            sheet.fill(Answers(answers.numbers[asked_for], answers.values[asked_for]))

    def _answer_or_fail(self, batch: Batch) -> Answers:
        try:
            return self._answer(batch)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # Any kernel and any model's own code may fail in its own way.
            raise RouteError(first_line(error)) from error

    def _answer(self, batch: Batch) -> Answers:
        if batch.n_tokens <= self._budget or len(batch.ids) == 1:
            try:
                return self._run(batch)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch.places) == 1:
                    raise out_of_memory_on_one() from None
                self._budget = min(self._budget, batch.n_tokens // 2)
                logger.warning(f"Out of memory; going on with batches of {self._budget} tokens.")
        layout = self._layout if len(batch.ids) > 1 else by_length
        parts = [self._answer(smaller) for smaller in layout(list(batch.places), self._budget)]
        return Answers(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA raises OutOfMemoryError. MPS and the CPU's allocator say so in a plain RuntimeError."""
    said_so = any(words in str(error) for words in ("out of memory", "can't allocate memory"))
    return isinstance(error, torch.OutOfMemoryError) or said_so


def out_of_memory_on_one() -> InputError:
    return InputError("The device ran out of memory on one sentence. Try --precision bf16.")


def _lacks(sheet: AnswerSheet, batch: Batch, reference: Reference) -> bool:
    return not sheet.answered[reference.requests.asked_of(list(batch.places)).numbers].all()


def _verify(answers: Answers, reference: Reference) -> None:
    order = np.argsort(answers.numbers)
    own = answers.values[order[np.searchsorted(answers.numbers, reference.answers.numbers, sorter=order)]]
    difference = np.abs(own - reference.answers.values).max()
    if not difference <= reference.tolerance:
        raise RouteError(f"it is {difference:.2g} away from the plain pass")
