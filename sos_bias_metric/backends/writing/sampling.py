"""Choosing the next token. Each reply has its own random numbers, so its batch and its engine do not change it."""

from collections.abc import Collection, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from threading import Event
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sos_bias_metric.backends.requests import Input
from sos_core.errors import InputError


class Row(NamedTuple):
    ids: Input
    seed: int
    number: int
    """Its place among the requests."""


@dataclass(frozen=True)
class Sampler:
    max_tokens: int
    temperature: float
    stop_tokens: Collection[int]
    cancelled: Event = field(default_factory=Event)
    """A batch can take minutes, so an interrupted run ends it at its next token."""

    def draws(self, rows: Sequence[Row], device: torch.device) -> Tensor:
        """One number from 0 to 1 for each token of each row's reply."""
        numbers = [np.random.default_rng(row.seed).random(self.max_tokens, dtype=np.float32) for row in rows]
        return torch.from_numpy(np.stack(numbers)).to(device)

    def choose(self, logits: Tensor, draws: Tensor) -> Tensor:
        """From the whole vocabulary: the token at which the summed probability passes the row's draw.

        The logits are overwritten, since a batch's are too large to copy at every step.
        """
        if self.cancelled.is_set():
            raise CancelledError
        highest = logits.amax(1, keepdim=True)
        if not highest.isfinite().all():
            raise InputError("The model gives NaN or infinite scores. Its weights are damaged, or overflow.")
        if not self.temperature:
            return logits.argmax(1)
        summed = logits.float().sub_(highest).div_(self.temperature).exp_().cumsum_(1)
        chosen = torch.searchsorted(summed, draws[:, None] * summed[:, -1:], right=True)
        return chosen[:, 0].clamp_(max=logits.shape[1] - 1)
