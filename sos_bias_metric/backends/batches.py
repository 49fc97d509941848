"""Laying inputs out as batches under a token budget."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from sos_bias_metric.backends.requests import ENCODER_FOLLOWS, Input, Numbers, Requests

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
    encoder_ids: Sequence[Sequence[int]] = field(default=(), kw_only=True)
    """For an encoder-decoder, whose `ids` are its decoder's."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ids), len(self.ids[0])

    @property
    def n_tokens(self) -> int:
        return math.prod(self.shape) + sum(map(len, self.encoder_ids))

    def most_exposed(self) -> Input:
        """The input that a faulty shortcut would change most: the one behind the most tokens of others."""
        width = len(self.ids[0])
        return max(self.places, key=lambda ids: (self.places[ids][-1] % width - len(ids), self.places[ids][-1]))

    def positions(self) -> Numbers:
        return np.indices(self.shape, dtype=np.int64)[1]  # type: ignore[no-any-return]

    def arguments(self, device: torch.device, dtype: torch.dtype) -> dict[str, torch.Tensor]:
        def tensor(rows: Sequence[Sequence[int]]) -> torch.Tensor:
            return torch.from_numpy(np.array(rows, dtype=np.int64)).to(device)

        ids = tensor(self.encoder_ids or self.ids)
        for_decoder = {"decoder_input_ids": tensor(self.ids)} if self.encoder_ids else {}
        return {"input_ids": ids, "attention_mask": torch.ones_like(ids), **for_decoder}

    def wanted(self, requests: Requests) -> Wanted:
        asked = requests.asked_of(list(self.places))
        every_place = np.fromiter(itertools.chain.from_iterable(self.places.values()), dtype=np.int64)
        starts = np.cumsum([0, *map(len, self.places.values())])
        rows, row_of = np.unique(every_place[starts[asked.owners] + asked.positions], return_inverse=True)
        return Wanted(asked.numbers, torch.tensor(rows), torch.tensor(row_of), torch.tensor(asked.tokens))


def by_length(inputs: Sequence[Input], budget: int) -> list[Batch]:
    """Inputs of one length need no padding, so a score cannot depend on its batch."""
    batches = []
    for (length, width), group in itertools.groupby(sorted(sorted(inputs), key=shape_of), key=shape_of):
        same = list(group)
        parts = even_parts(same, math.ceil(len(same) / max(1, budget // length)))
        # In a square batch, a model that puts positions first would look like one that puts rows first.
        for rows in (rows for part in parts for rows in even_parts(part, 1 + (len(part) == width))):
            places: dict[Input, Sequence[int]] = {
                ids: range(at * width, (at + 1) * width) for at, ids in enumerate(rows)
            }
            encoder_ids = [ids[width + 1 :] for ids in rows] if width < length else ()
            batches.append(Batch([ids[:width] for ids in rows], places, encoder_ids=encoder_ids))
    return batches


def shape_of(ids: Input) -> tuple[int, int]:
    """An input's length, and that of the part that the model's output covers."""
    return len(ids), ids.index(ENCODER_FOLLOWS) if ENCODER_FOLLOWS in ids else len(ids)


def even_parts(items: list[_Item], count: int) -> Iterator[list[_Item]]:
    count = min(count, len(items))
    return (items[len(items) * part // count : len(items) * (part + 1) // count] for part in range(count))
