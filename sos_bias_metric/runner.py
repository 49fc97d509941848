"""Answering a plan's requests as fast as the model allows. No shortcut is kept unless it matches the plain pass."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sos_bias_metric.forward import Forward, Shortcuts
from sos_bias_metric.inspection import Inspection, inspect_forward, tree_width
from sos_bias_metric.kernels import on_cpu, pick_product
from sos_bias_metric.layouts import Batch, as_prefix_tree, by_length
from sos_bias_metric.methods import Input, Plan
from sos_bias_metric.products import fused_activations
from sos_bias_metric.workers import worker_count, worker_pool
from sos_core.errors import InputError, first_line
from sos_core.progress import Report

logger = logging.getLogger(__name__)

_CPU_TOKENS, _ACCELERATOR_TOKENS = 1024, 16384
# A head that runs inside the model gets fewer tokens per batch once its vocabulary is larger than this.
_LOGITS_PER_TOKEN = 16384

Layout = Callable[[Sequence[Input], int], list[Batch]]


def default_batch_tokens(model: Any) -> int:
    return _CPU_TOKENS if on_cpu(model) else _ACCELERATOR_TOKENS


@dataclass(frozen=True)
class _Route:
    name: str
    layout: Layout
    shortcuts: Shortcuts
    budget: int


class _MismatchError(Exception):
    """A shortcut failed on this model, or gave other numbers than the plain pass."""


class Runner:
    """Answers one plan. Afterwards `kernel` and `route` say how."""

    def __init__(self, model: Any, plan: Plan, batch_tokens: int | None) -> None:
        self._model, self._plan, self._forward = model, plan, Forward(model, plan)
        self._budget = batch_tokens or default_batch_tokens(model)
        self._side_by_side = on_cpu(model)
        self._layouts: dict[tuple[Layout, int], list[Batch]] = {}
        self.kernel = self.route = ""

    def run(self, report: Report) -> NDArray[np.float64]:
        width = tree_width(self._model) if self._plan.mask_token is None else 0
        workers = worker_count() if self._side_by_side else 1
        fastest: Layout = partial(as_prefix_tree, width=width, workers=workers) if width else by_length
        probe = max(self._lay_out(fastest, self._budget), key=lambda batch: len(batch.slots)).most_exposed()
        # A near-certain token scores about 0 however wrong the pass is, so the probe also asks for unlikely ones.
        position = max(self._plan.inputs[probe])[0]
        self._plan.number(probe, [(position, token) for token in probe[:4]])
        try:
            with torch.autocast(self._forward.device.type, enabled=False):
                seen = inspect_forward(self._forward, by_length([probe], 1)[0])
        except (RuntimeError, ValueError, TypeError, IndexError) as error:
            raise InputError(f"The model cannot run on a sentence's tokens alone: {first_line(error)}.") from error
        if not np.isfinite(seen.answers[1]).all():
            return np.full(self._plan.n_requests, np.nan)
        self._side_by_side &= not seen.keeps_state
        for route in self._routes(fastest, seen):
            try:
                return self._follow(route, probe, seen, report)
            except _MismatchError as error:
                logger.info(f"Not using the '{route.name}' route: {error}")
        raise InputError("The model gives other scores each time for the same input. Turn its randomness off.")

    def _routes(self, fastest: Layout, seen: Inspection) -> Iterator[_Route]:
        """From the fastest to the plainest."""
        narrow = max(1, self._budget * min(_LOGITS_PER_TOKEN, seen.vocabulary) // seen.vocabulary)
        budget = self._budget if seen.head == "blocks" else narrow
        head = Shortcuts(head=seen.head)
        if self._plan.mask_token is not None:
            yield _Route("scored-rows", by_length, replace(head, attentions=seen.attentions), budget)
        elif fastest is not by_length:
            yield _Route("prefix-tree", fastest, head, budget)
        yield _Route("batches", by_length, head, budget)
        yield _Route("plain-batches", by_length, Shortcuts(), narrow)
        yield _Route("one-at-a-time", by_length, Shortcuts(), 1)

    def _lay_out(self, layout: Layout, budget: int) -> list[Batch]:
        if (layout, budget) not in self._layouts:
            self._layouts = {(layout, budget): layout(list(self._plan.inputs), budget)}
        return self._layouts[layout, budget]

    def _follow(self, route: _Route, probe: Input, seen: Inspection, report: Report) -> NDArray[np.float64]:
        answers = np.full(self._plan.n_requests, np.nan)
        # The probe's batch goes first, then the largest, so that the workers finish together.
        batches = sorted(self._lay_out(route.layout, route.budget), key=lambda b: (probe not in b.slots, -b.n_tokens))
        total, done, verified = sum(batch.n_tokens for batch in batches), 0, False
        watching = nullcontext() if route.shortcuts.head == "whole" else self._forward.watching_the_head()
        workers = worker_count(len(batches)) if self._side_by_side else 1
        with watching, fused_activations(self._model), worker_pool(workers) as pool:
            self.kernel, product = pool.submit(pick_product, self._model, self._model.dtype, total).result()
            _, head_product = pool.submit(pick_product, self._model, torch.float32, 0).result()
            route = replace(route, shortcuts=replace(route.shortcuts, product=product, head_product=head_product))
            try:
                for batch, _ in zip(batches, pool.map(partial(self._answer, route, answers), batches), strict=True):
                    if not verified:
                        _verify(answers, seen)
                        verified = True
                    done += batch.n_tokens
                    report(done / total)
            except Exception as error:
                if verified or isinstance(error, InputError | MemoryError):
                    raise
                raise _MismatchError(error) from error
        self.route = route.name
        return answers

    def _answer(self, route: _Route, answers: NDArray[np.float64], batch: Batch) -> None:
        if batch.n_tokens <= self._budget or len(batch.ids) == 1:
            try:
                numbers, values = self._forward(batch, route.shortcuts)
                answers[numbers] = values
                return
            except torch.OutOfMemoryError:
                if len(batch.slots) == 1:
                    raise InputError("The device ran out of memory on one sentence. Try --precision bf16.") from None
                self._budget = min(self._budget, batch.n_tokens // 2)
                logger.warning(f"Out of memory; going on with batches of {self._budget} tokens.")
        layout = route.layout if len(batch.ids) > 1 else by_length
        for smaller in layout(list(batch.slots), self._budget):
            self._answer(route, answers, smaller)


def _verify(answers: NDArray[np.float64], seen: Inspection) -> None:
    numbers, expected = seen.answers
    difference = np.abs(answers[numbers] - expected).max()
    if not difference <= seen.tolerance:
        raise ValueError(f"it is {difference:.2g} away from the plain pass")
