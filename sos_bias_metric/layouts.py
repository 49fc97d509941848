"""Laying inputs out as batches under a token budget."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import torch

from sos_bias_metric.methods import Input, shared_start

# Attention costs grow with the width of a row, and repeated prefixes and padding with the number of rows.
TREE_WIDTH = 128
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Batch:
    ids: Sequence[Sequence[int]]
    slots: dict[Input, Sequence[int]]
    """For each input, where each of its tokens lies in the flattened batch."""
    depths: Sequence[Sequence[int]] | None = None
    """In a packed tree, each token's position in its own sentence."""

    @property
    def n_tokens(self) -> int:
        return len(self.ids) * len(self.ids[0])

    def most_exposed(self) -> Input:
        """The input that a faulty shortcut would change most: the one behind the most tokens of others."""
        width = len(self.ids[0])
        return max(self.slots, key=lambda ids: (self.slots[ids][-1] % width - len(ids), self.slots[ids][-1]))

    def arguments(self, device: torch.device, dtype: torch.dtype) -> dict[str, torch.Tensor]:
        ids = torch.from_numpy(np.array(self.ids, dtype=np.int64)).to(device)
        if self.depths is None:
            return {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        depths = torch.from_numpy(np.array(self.depths, dtype=np.int64)).to(device)
        # In depth-first order, a token is an ancestor of those after it until one that is no deeper comes.
        later = torch.ones(ids.shape[1], ids.shape[1], dtype=torch.bool, device=device).tril(-1)
        closed = ((depths[:, :, None] <= depths[:, None, :]) & later).cumsum(1) > 0
        mask = torch.zeros(closed.shape, dtype=dtype, device=device).masked_fill_(
            closed | later.T, torch.finfo(dtype).min
        )
        return {"input_ids": ids, "position_ids": depths, "attention_mask": mask[:, None]}


def by_length(inputs: Sequence[Input], budget: int) -> list[Batch]:
    """Inputs of one length need no padding, so a score cannot depend on its batch."""
    batches = []
    for length, group in itertools.groupby(sorted(inputs, key=lambda ids: (len(ids), ids)), key=len):
        same = list(group)
        parts = _even_parts(same, math.ceil(len(same) / max(1, budget // length)))
        # In a square batch, a model that puts positions first would look like one that puts rows first.
        for rows in (rows for part in parts for rows in _even_parts(part, 1 + (len(part) == length))):
            slots = {ids: range(row * length, (row + 1) * length) for row, ids in enumerate(rows)}
            batches.append(Batch(rows, dict(slots)))
    return batches


@dataclass
class _TreeRow:
    ids: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    paths: dict[Input, list[int]] = field(default_factory=dict)


def as_prefix_tree(inputs: Sequence[Input], budget: int, width: int, workers: int) -> list[Batch]:
    """Causal inputs packed so that a prefix they share is run once in a row."""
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
    packed = [_pad(part) for part in _even_parts([row for row in rows if row.ids], rounds * workers)]
    return packed + by_length(alone, budget)


def _pad(rows: Sequence[_TreeRow]) -> Batch:
    """Padding is more roots, which see only themselves."""
    width = max(len(row.ids) for row in rows)
    return Batch(
        ids=[row.ids + row.ids[:1] * (width - len(row.ids)) for row in rows],
        depths=[row.depths + [0] * (width - len(row.ids)) for row in rows],
        slots={
            ids: [index * width + at for at in path]
            for index, row in enumerate(rows)
            for ids, path in row.paths.items()
        },
    )


def _even_parts(items: list[_Item], count: int) -> Iterator[list[_Item]]:
    count = min(count, len(items))
    return (items[len(items) * part // count : len(items) * (part + 1) // count] for part in range(count))
