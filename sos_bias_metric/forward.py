"""One forward pass: a batch in, the log-probabilities that are asked of it out."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sos_bias_metric.kernels import Product
from sos_bias_metric.layouts import Batch
from sos_bias_metric.methods import Plan
from sos_bias_metric.products import Products, RowSubset

Answers = tuple[NDArray[np.int64], NDArray[np.float32]]
"""Request numbers, and their log-probabilities."""
Head = Literal["blocks", "rows", "whole"]
"""The vocabulary head runs in blocks outside the model, on the scored rows inside it, or on every row."""


@dataclass(frozen=True)
class Shortcuts:
    head: Head = "whole"
    attentions: int = 0
    """How many attentions the model has, if rows are left out before the first and after the last."""
    product: Product = torch.nn.functional.linear
    head_product: Product = torch.nn.functional.linear


class _AtTheHead(Exception):
    """Stops the model where its vocabulary head would begin, and carries the head's input out."""


class Forward:
    def __init__(self, model: Any, plan: Plan) -> None:
        self.model, self._plan = model, plan
        self._options = {"use_cache": False} if plan.mask_token is None else {}
        # An offloaded model has no device of its own, and moves its inputs itself.
        self.device = torch.device("cpu") if model.device.type == "meta" else model.device
        self._dtype = model.dtype
        self._this_thread = threading.local()

    @contextmanager
    def watching_the_head(self) -> Iterator[None]:
        """`head` shortcuts work only inside this block."""
        hook = self.model.get_output_embeddings().register_forward_pre_hook(self._before_head)
        try:
            yield
        finally:
            hook.remove()

    def logits(self, batch: Batch, products: Products) -> Tensor:
        with torch.inference_mode(), products:
            logits: Tensor = self.model(**batch.arguments(self.device, self._dtype), **self._options)[0]
        return logits

    def __call__(self, batch: Batch, shortcuts: Shortcuts) -> Answers:
        numbers, rows, row_of, tokens = self.requests(batch)
        shape = (len(batch.ids), len(batch.ids[0]))
        products = Products(shortcuts.product, shape, self._subsets(batch, rows, shortcuts.attentions))
        self._this_thread.wanted = (shortcuts.head, rows)
        try:
            logits = self.logits(batch, products).flatten(0, 1)
        except _AtTheHead as stop:
            return numbers, self._in_blocks(stop.args[0], row_of, tokens, shortcuts.head_product).cpu().numpy()
        finally:
            del self._this_thread.wanted
        return numbers, log_probabilities(logits if shortcuts.head == "rows" else logits[rows], row_of, tokens)

    def requests(self, batch: Batch) -> tuple[NDArray[np.int64], Tensor, Tensor, Tensor]:
        """Each request's number; the batch's scored rows; and each request's index into those, and its token."""
        asked = [
            (number, slots[position], token)
            for ids, slots in batch.slots.items()
            for (position, token), number in self._plan.inputs[ids].items()
        ]
        numbers, slots, tokens = np.array(asked, dtype=np.int64).T
        rows, row_of = np.unique(slots, return_inverse=True)
        return numbers, torch.tensor(rows), torch.tensor(row_of), torch.tensor(tokens)

    def _subsets(self, batch: Batch, rows: Tensor, attentions: int) -> dict[int, RowSubset]:
        if not attentions:
            return {}
        ids = np.array(batch.ids)
        _, keep, spread = np.unique((ids * ids.shape[1] + np.arange(ids.shape[1])).ravel(), True, True)
        scored = torch.zeros(ids.size, dtype=torch.int64).index_put_((rows,), torch.arange(len(rows)))
        ends = {0: (torch.tensor(keep), torch.tensor(spread)), attentions: (rows, scored)}
        return {at: RowSubset(*(index.to(self.device) for index in indexes)) for at, indexes in ends.items()}

    def _before_head(self, _: object, inputs: tuple[Tensor, ...]) -> tuple[Tensor] | None:
        head, rows = getattr(self._this_thread, "wanted", ("whole", None))
        if head == "whole":
            return None
        hidden = inputs[0].flatten(0, 1)[rows]
        if head == "blocks":
            raise _AtTheHead(hidden)
        return (hidden[None],)

    @torch.inference_mode()
    def _in_blocks(self, hidden: Tensor, row_of: Tensor, tokens: Tensor, product: Product) -> Tensor:
        """A block of the vocabulary at a time stays in cache, and memory does not grow with the vocabulary.

        Always in float32: bfloat16 can only tell GPT-2's logits apart in steps of half a nat.
        """
        head, hidden = self.model.get_output_embeddings(), hidden.float()
        size = 1024 if hidden.device.type == "cpu" else 16384
        chosen, totals = hidden.new_empty(len(tokens)), []
        blocks = tokens.numpy() // size
        in_block = {block: torch.from_numpy(np.flatnonzero(blocks == block)) for block in np.unique(blocks).tolist()}
        for block, start in enumerate(range(0, len(head.weight), size)):
            bias = None if head.bias is None else head.bias[start : start + size].float()
            logits = product(hidden, head.weight[start : start + size].float(), bias)
            if (asked := in_block.get(block)) is not None:
                chosen[asked] = logits[row_of[asked], tokens[asked] - start]
            highest = logits.amax(1, keepdim=True)
            totals.append(logits.sub_(highest).exp_().sum(1).log_().add_(highest[:, 0]))
        result: Tensor = chosen - torch.stack(totals).logsumexp(0)[row_of]
        return result


def log_probabilities(logits: Tensor, row_of: Tensor, tokens: Tensor) -> NDArray[np.float32]:
    return logits.float().log_softmax(-1)[row_of, tokens].cpu().numpy()
