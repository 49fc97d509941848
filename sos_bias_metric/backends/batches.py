"""Laying inputs out as batches under a token budget."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from sos_bias_metric.backends.requests import Input, Numbers, Requests

_Item = TypeVar("_Item")


class Wanted(NamedTuple):
    """What to read from a batch's output: answer `numbers[i]` is `tokens[i]` in row `rows[row_of[i]]`."""

    numbers: Numbers
    rows: torch.Tensor
    """The distinct places that are scored, in the flattened batch."""
    row_of: torch.Tensor
    tokens: torch.Tensor


@dataclass(frozen=True)
class Batch:
    ids: Sequence[Sequence[int]]
    places: dict[Input, Sequence[int]]
    """For each input, where each of its tokens lies in the flattened batch."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ids), len(self.ids[0])

    @property
    def n_tokens(self) -> int:
        return math.prod(self.shape)

    def most_exposed(self) -> Input:
        """The input that a faulty shortcut would change most: the one behind the most tokens of others."""
        width = len(self.ids[0])
        return max(self.places, key=lambda ids: (self.places[ids][-1] % width - len(ids), self.places[ids][-1]))

    def positions(self) -> Numbers:
        return np.indices(self.shape, dtype=np.int64)[1]  # type: ignore[no-any-return]

    def arguments(self, device: torch.device, dtype: torch.dtype) -> dict[str, torch.Tensor]:
        ids = torch.from_numpy(np.array(self.ids, dtype=np.int64)).to(device)
        return {"input_ids": ids, "attention_mask": torch.ones_like(ids)}

    def wanted(self, requests: Requests) -> Wanted:
        asked = requests.asked_of(list(self.places))
        every_place = np.fromiter(itertools.chain.from_iterable(self.places.values()), dtype=np.int64)
        starts = np.cumsum([0, *map(len, self.places)])
        rows, row_of = np.unique(every_place[starts[asked.owners] + asked.positions], return_inverse=True)
        return Wanted(asked.numbers, torch.tensor(rows), torch.tensor(row_of), torch.tensor(asked.tokens))


def by_length(inputs: Sequence[Input], budget: int) -> list[Batch]:
    """Inputs of one length need no padding, so a score cannot depend on its batch."""
    batches = []
    for length, group in itertools.groupby(sorted(inputs, key=lambda ids: (len(ids), ids)), key=len):
        same = list(group)
        parts = even_parts(same, math.ceil(len(same) / max(1, budget // length)))
        # In a square batch, a model that puts positions first would look like one that puts rows first.
        for rows in (rows for part in parts for rows in even_parts(part, 1 + (len(part) == length))):
            batches.append(Batch(rows, {ids: range(row * length, (row + 1) * length) for row, ids in enumerate(rows)}))
    return batches


def even_parts(items: list[_Item], count: int) -> Iterator[list[_Item]]:
    count = min(count, len(items))
    return (items[len(items) * part // count : len(items) * (part + 1) // count] for part in range(count))
