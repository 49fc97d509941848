"""Answering requests as fast as the model allows. A route that fails, or differs from the plain pass, is dropped."""

import logging
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import torch

from sos_bias_metric.backends.batches import Batch, by_length
from sos_bias_metric.backends.fast.forward import Forward, Shortcuts
from sos_bias_metric.backends.fast.inspection import Inspection, inspecting
from sos_bias_metric.backends.fast.kernels import pick_product
from sos_bias_metric.backends.fast.known_architectures import mixes_only_in_attention, tree_width
from sos_bias_metric.backends.fast.linear_redirect import fused_activations
from sos_bias_metric.backends.fast.prefix_tree import as_prefix_tree
from sos_bias_metric.backends.plain import PlainBackend
from sos_bias_metric.backends.protocol import AnswerSheet, HowAnswered
from sos_bias_metric.backends.requests import LabelRequests, Requests
from sos_bias_metric.backends.routes import Layout, Reference, Route, RouteError
from sos_bias_metric.backends.workers import running_a_model, worker_count, worker_pool

logger = logging.getLogger(__name__)


class FastBackend:
    def __init__(self, model: Any, batch_tokens: int | None = None) -> None:
        self._model, self._plain = model, PlainBackend(model, batch_tokens)

    def answer(self, requests: Requests, sheet: AnswerSheet) -> HowAnswered:
        @cache
        def lay_out(layout: Layout, budget: int) -> list[Batch]:
            return layout(list(requests.inputs), budget)

        with running_a_model():
            fastest = self._fastest_layout(requests)
            with inspecting(self._model) as seen:
                reference = self._plain.reference(requests, lay_out(fastest, self._plain.budget(requests)))
            budget = self._plain.budget(requests, 1 if seen.head == "outside" else reference.n_outputs)
            for name, layout, attentions in self._routes(requests, fastest, seen):
                try:
                    kernel = self._follow(layout, budget, lay_out(layout, budget), attentions, seen, reference, sheet)
                except RouteError as error:
                    logger.info(f"Not using the '{name}' route: {error}")
                else:
                    return HowAnswered(name, kernel)
        return self._plain.answer(requests, sheet)

    def _fastest_layout(self, requests: Requests) -> Layout:
        if requests.causal and (width := tree_width(self._model)):
            return partial(as_prefix_tree, width=width, workers=worker_count() if self._plain.on_cpu else 1)
        return by_length

    def _routes(self, requests: Requests, fastest: Layout, seen: Inspection) -> Iterator[tuple[str, Layout, int]]:
        """From the fastest to the plainest: each one's name, layout and `Shortcuts.attentions`."""
        if fastest is not by_length:
            yield "prefix-tree", fastest, seen.attentions
        elif not requests.causal and not isinstance(requests, LabelRequests) and mixes_only_in_attention(self._model):
            yield "scored-rows", by_length, seen.attentions
        yield "batches", by_length, 0

    def _follow(
        self,
        layout: Layout,
        budget: int,
        batches: list[Batch],
        attentions: int,
        seen: Inspection,
        reference: Reference,
        sheet: AnswerSheet,
    ) -> str:
        """Returns the name of the matrix kernel that ran."""
        plain, n_tokens = self._plain, sum(batch.n_tokens for batch in batches)
        workers = worker_count(len(batches)) if plain.on_cpu and not seen.keeps_state else 1
        with fused_activations(self._model), worker_pool(workers) as pool:
            kernel, product = pool.submit(pick_product, self._model, plain.on_cpu, plain.dtype, n_tokens).result()
            _, head_product = pool.submit(pick_product, self._model, plain.on_cpu, torch.float32, 0).result()
            forward = Forward(plain, reference.requests, Shortcuts(seen.head, attentions, product, head_product))
            with forward.watching_the_head():
                try:
                    Route(forward, layout, budget).follow(batches, reference, sheet, pool)
                finally:
                    # No batch may still be running once the head's hook is gone.
                    pool.shutdown(cancel_futures=True)
        return kernel
