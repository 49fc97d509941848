"""One forward pass with shortcuts: a batch in, the answers that are asked of it out."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from sos_bias_metric.backends.batches import Batch, Wanted
from sos_bias_metric.backends.fast.kernels import Product
from sos_bias_metric.backends.fast.linear_redirect import LinearRedirect, RowSubset
from sos_bias_metric.backends.plain import PlainBackend, as_answers, read_logits, read_scored_rows
from sos_bias_metric.backends.protocol import Answers
from sos_bias_metric.backends.requests import Requests, SlotRequests

Head = Literal["outside", "scored_rows", "whole"]
"""The vocabulary head runs outside the model, on the scored rows inside it, or on every row."""


@dataclass(frozen=True)
class Shortcuts:
    head: Head
    attentions: int
    """How many attentions the model has, if rows are left out before the first and after the last."""
    product: Product
    head_product: Product


class _AtTheHead(Exception):
    """Stops the model where its vocabulary head would begin, and carries the head's input out."""


class Forward:
    def __init__(self, stock: PlainBackend, requests: Requests, shortcuts: Shortcuts) -> None:
        self._stock, self._requests, self._shortcuts = stock, requests, shortcuts
        self._head = stock.model.get_output_embeddings()
        self._this_thread = threading.local()

    @contextmanager
    def watching_the_head(self) -> Iterator[None]:
        """Batches can be run only inside this block."""
        whole = self._shortcuts.head == "whole"
        with nullcontext() if whole else self._head.register_forward_pre_hook(self._before_head):
            yield

    def __call__(self, batch: Batch) -> Answers:
        requests, wanted = self._requests, batch.wanted(self._requests)
        self._this_thread.rows = wanted.rows
        try:
            with LinearRedirect(self._shortcuts.product, batch.shape, self._subsets(batch, wanted.rows)):
                logits = self._stock.logits(requests, batch)
        except _AtTheHead as stop:
            run_head = self._listed_tokens if isinstance(requests, SlotRequests) else self._log_softmax_in_blocks
            # Always in float32: bfloat16 can only tell GPT-2's logits apart in steps of half a nat.
            with torch.inference_mode():
                return as_answers(requests, wanted, run_head(stop.args[0].float(), wanted))
        finally:
            del self._this_thread.rows
        if self._shortcuts.head == "scored_rows":
            return read_scored_rows(requests, wanted, logits.flatten(0, 1))
        return read_logits(requests, wanted, logits)

    def _subsets(self, batch: Batch, rows: Tensor) -> dict[int, RowSubset]:
        if not self._shortcuts.attentions:
            return {}
        positions = batch.positions()
        _, keep, spread = np.unique((np.array(batch.ids) * (positions.max() + 1) + positions).ravel(), True, True)
        scored = torch.zeros(batch.n_tokens, dtype=torch.int64).index_put_((rows,), torch.arange(len(rows)))
        ends = {0: (torch.tensor(keep), torch.tensor(spread)), self._shortcuts.attentions: (rows, scored)}
        return {
            at: RowSubset(*(index.to(self._stock.device) for index in indexes))
            for at, indexes in ends.items()
            if len(indexes[0]) < batch.n_tokens
        }

    def _before_head(self, _: object, inputs: tuple[Tensor, ...]) -> tuple[Tensor] | None:
        if (rows := getattr(self._this_thread, "rows", None)) is None:
            return None
        hidden = inputs[0].flatten(0, 1)[rows]
        if self._shortcuts.head == "outside":
            raise _AtTheHead(hidden)
        return (hidden[None],)

    def _head_logits(self, hidden: Tensor, tokens: Tensor | slice) -> Tensor:
        bias = None if self._head.bias is None else self._head.bias[tokens].float()
        return self._shortcuts.head_product(hidden, self._head.weight[tokens].float(), bias)

    def _listed_tokens(self, hidden: Tensor, wanted: Wanted) -> Tensor:
        assert isinstance(self._requests, SlotRequests)
        width = len(self._requests.tokens)
        return self._head_logits(hidden, wanted.tokens[:width])[wanted.row_of[::width]]

    def _log_softmax_in_blocks(self, hidden: Tensor, wanted: Wanted) -> Tensor:
        """A block of the vocabulary at a time stays in cache, and memory does not grow with the vocabulary."""
        _, _, row_of, tokens = wanted
        size = 1024 if hidden.device.type == "cpu" else 16384
        chosen, totals = hidden.new_empty(len(tokens)), []
        blocks = tokens.numpy() // size
        in_block = {block: torch.from_numpy(np.flatnonzero(blocks == block)) for block in np.unique(blocks).tolist()}
        for block, start in enumerate(range(0, len(self._head.weight), size)):
            logits = self._head_logits(hidden, slice(start, start + size))
            if (asked := in_block.get(block)) is not None:
                chosen[asked] = logits[row_of[asked], tokens[asked] - start]
            highest = logits.amax(1, keepdim=True)
            totals.append(logits.sub_(highest).exp_().sum(1).log_().add_(highest[:, 0]))
        result: Tensor = chosen - torch.stack(totals).logsumexp(0)[row_of]
        return result
