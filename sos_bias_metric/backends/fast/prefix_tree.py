"""Causal inputs packed so that a prefix they share is run once in a row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from sos_bias_metric.backends.batches import Batch, by_length, even_parts
from sos_bias_metric.backends.requests import Input, Numbers, shared_start

# Attention costs grow with the width of a row, and repeated prefixes and padding with the number of rows.
TREE_WIDTH = 128


@dataclass(frozen=True)
class TreeBatch(Batch):
    depths: Sequence[Sequence[int]]
    """Each token's position in its own sentence."""

    def positions(self) -> Numbers:
        return np.array(self.depths, dtype=np.int64)

    def arguments(self, device: torch.device, dtype: torch.dtype) -> dict[str, torch.Tensor]:
        ids = super().arguments(device, dtype)["input_ids"]
        depths = torch.from_numpy(self.positions()).to(device)
        # In depth-first order, a token is an ancestor of those after it until one that is no deeper comes.
        later = torch.ones(ids.shape[1], ids.shape[1], dtype=torch.bool, device=device).tril(-1)
        closed = ((depths[:, :, None] <= depths[:, None, :]) & later).cumsum(1) > 0
        mask = torch.zeros(closed.shape, dtype=dtype, device=device).masked_fill_(
            closed | later.T, torch.finfo(dtype).min
        )
        return {"input_ids": ids, "position_ids": depths, "attention_mask": mask[:, None]}


@dataclass
class _TreeRow:
    ids: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    paths: dict[Input, list[int]] = field(default_factory=dict)


def as_prefix_tree(inputs: Sequence[Input], budget: int, width: int, workers: int) -> list[Batch]:
    rows = [_TreeRow()]
    previous: Input = ()
    path: list[int] = []
    # A few very long sentences get rows of their own, so that they do not widen all the others.
    alone = [ids for ids in inputs if len(ids) > width]
    for ids in sorted(ids for ids in inputs if len(ids) <= width):
        shared = shared_start(previous, ids)
        if len(rows[-1].ids) + len(ids) - shared > width:
            rows.append(_TreeRow())
            shared = 0
        row = rows[-1]
        path = row.paths[ids] = [*path[:shared], *range(len(row.ids), len(row.ids) + len(ids) - shared)]
        row.ids += ids[shared:]
        row.depths += range(shared, len(ids))
        previous = ids
    rounds = math.ceil(len(rows) / max(1, budget // width) / workers)
    packed = [_pad(part) for part in even_parts([row for row in rows if row.ids], rounds * workers)]
    return packed + by_length(alone, budget)


def _pad(rows: Sequence[_TreeRow]) -> Batch:
    """Padding is more roots, which see only themselves."""
    width = max(len(row.ids) for row in rows)
    return TreeBatch(
        ids=[row.ids + row.ids[:1] * (width - len(row.ids)) for row in rows],
        depths=[row.depths + [0] * (width - len(row.ids)) for row in rows],
        places={
            ids: [index * width + at for at in path]
            for index, row in enumerate(rows)
            for ids, path in row.paths.items()
        },
    )
