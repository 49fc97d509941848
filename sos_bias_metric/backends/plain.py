"""The plain backend: the stock `model(...)`, with nothing redirected or patched. It is the fast one's reference."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sos_bias_metric.backends.batches import Batch, Wanted, by_length
from sos_bias_metric.backends.protocol import Answers, AnswerSheet, HowAnswered
from sos_bias_metric.backends.requests import (
    ENCODER_FOLLOWS,
    Input,
    LabelRequests,
    Requests,
    SlotRequests,
    TokenRequests,
)
from sos_bias_metric.backends.routes import Reference, Route, RouteError, is_out_of_memory, out_of_memory_on_one
from sos_bias_metric.backends.workers import running_a_model, worker_pool
from sos_core.errors import InputError, first_line

_CPU_TOKENS, _ACCELERATOR_TOKENS = 1024, 16384
# A head that runs inside the model gets fewer tokens per batch once its vocabulary is larger than this.
_LOGITS_PER_TOKEN = 16384


class PlainBackend:
    def __init__(self, model: Any, batch_tokens: int | None = None) -> None:
        self.model, self.dtype = model, model.dtype
        self.on_cpu = all(weight.device.type == "cpu" for weight in model.parameters())
        # An offloaded model has no device of its own, and moves its inputs itself.
        self.device = torch.device("cpu") if model.device.type == "meta" else model.device
        self.batch_tokens = batch_tokens or (_CPU_TOKENS if self.on_cpu else _ACCELERATOR_TOKENS)

    def answer(self, requests: Requests, sheet: AnswerSheet) -> HowAnswered:
        inputs = list(requests.inputs)
        with running_a_model():
            reference = self.reference(requests, by_length(inputs, self.budget(requests)))
            if not np.isfinite(reference.answers.values).all():
                # The probe refuses the model, and says where.
                return HowAnswered("none", "torch")
            run = partial(self._run, reference.requests)
            # Some models, such as those that quantise activations, score an input differently in a batch.
            for name, budget in (("plain-batches", self.budget(requests, reference.n_outputs)), ("one-at-a-time", 1)):
                try:
                    with worker_pool(1) as pool:
                        Route(run, by_length, budget).follow(by_length(inputs, budget), reference, sheet, pool)
                except RouteError as error:
                    problem = error
                else:
                    return HowAnswered(name, "torch")
        if problem.__cause__:
            raise _cannot_run(problem) from problem.__cause__
        raise InputError("The model gives other scores each time for the same input. Turn its randomness off.")

    def budget(self, requests: Requests, logits_per_token: int = 1) -> int:
        """How many tokens one batch may hold."""
        # A decoder with no padding token cannot find the last token of several rows.
        if isinstance(requests, LabelRequests) and self.model.config.get_text_config().pad_token_id is None:
            return 1
        return max(1, self.batch_tokens * min(_LOGITS_PER_TOKEN, logits_per_token) // logits_per_token)

    def logits(self, requests: Requests, batch: Batch) -> Tensor:
        options = {"use_cache": False} if requests.causal or batch.encoder_ids else {}
        with torch.inference_mode(), torch.autocast(self.device.type, enabled=False):
            logits: Tensor = self.model(**batch.arguments(self.device, self.dtype), **options)[0]
        return logits

    def reference(self, requests: Requests, batches: list[Batch]) -> Reference:
        """The answers of one input, run alone: the one that a fault in these batches would change most."""
        ids = max(batches, key=lambda batch: len(batch.places)).most_exposed()
        requests, [batch] = _with_unlikely_tokens(requests, ids), by_length([ids], 1)
        try:
            logits = self.logits(requests, batch)
        except (RuntimeError, ValueError, TypeError, IndexError) as error:
            raise out_of_memory_on_one() if is_out_of_memory(error) else _cannot_run(error) from error
        answers = read_logits(requests, batch.wanted(requests), logits)
        return Reference(ids, requests, answers, self.tolerance(logits), logits.shape[-1])

    def tolerance(self, logits: Tensor) -> float:
        """How far rounding alone can move a log-probability that comes from logits of this size."""
        return (4e-6 if self.dtype.itemsize >= 4 else 1e-2) * (25 + float(logits.amax(-1).abs().max()))

    def _run(self, requests: Requests, batch: Batch) -> Answers:
        return read_logits(requests, batch.wanted(requests), self.logits(requests, batch))


def read_logits(requests: Requests, wanted: Wanted, logits: Tensor) -> Answers:
    """From the logits of a whole batch."""
    scored = logits if isinstance(requests, LabelRequests) else logits.flatten(0, 1)[wanted.rows]
    return read_scored_rows(requests, wanted, scored)


def read_scored_rows(requests: Requests, wanted: Wanted, logits: Tensor) -> Answers:
    table = logits.float().log_softmax(-1) if isinstance(requests, TokenRequests) else logits
    return as_answers(requests, wanted, table[wanted.row_of, wanted.tokens])


def as_answers(requests: Requests, wanted: Wanted, values: Tensor) -> Answers:
    found = values.float().cpu().numpy()
    if isinstance(requests, SlotRequests):
        rows = found.reshape(-1, len(requests.tokens)).astype(np.float64)
        return Answers(wanted.numbers, (rows - rows.mean(1, keepdims=True)).ravel())
    return Answers(wanted.numbers, found)


def _with_unlikely_tokens(requests: Requests, ids: Input) -> Requests:
    """A near-certain token scores about 0 however wrong the pass is, so the check also asks for unlikely ones."""
    if not isinstance(requests, TokenRequests):
        return requests
    more = replace(requests, inputs={**requests.inputs, ids: dict(requests.inputs[ids])})
    position = max(requests.inputs[ids])[0]
    more.add(ids, [(position, token) for token in ids[:4] if token != ENCODER_FOLLOWS])
    return more


def _cannot_run(error: Exception) -> InputError:
    return InputError(f"The model cannot run on a sentence's tokens alone: {first_line(error)}.")
