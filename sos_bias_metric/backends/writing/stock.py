"""Replies by transformers' own `generate`, for any model that has one."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessorList

from sos_bias_metric.backends.batches import by_length, shape_of
from sos_bias_metric.backends.writing.sampling import Row, Sampler

# A checkpoint's own settings would otherwise apply, and no two models would be asked alike.
_NO_TRICKS = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0, "no_repeat_ngram_size": 0, "min_length": 0}


def batches_of_one_length(rows: Sequence[Row], most_rows: int) -> list[list[Row]]:
    """With no padding, which some architectures cannot ignore."""
    ordered = sorted(rows, key=lambda row: (shape_of(row.ids), row))
    groups = (list(group) for _, group in itertools.groupby(ordered, key=lambda row: shape_of(row.ids)))
    return [group[start : start + most_rows] for group in groups for start in range(0, len(group), most_rows)]


def generate(model: Any, device: torch.device, sampler: Sampler, rows: Sequence[Row]) -> list[list[int]]:
    """Each row's new tokens, which may run on past a stop token."""
    alone = [by_length([row.ids], 1)[0].arguments(device, model.dtype) for row in rows]
    arguments = {name: torch.cat([own[name] for own in alone]) for name in alone[0]}
    draws, steps = sampler.draws(rows, device), itertools.count()

    def only_the_chosen(_: Tensor, logits: Tensor) -> Tensor:
        chosen = sampler.choose(logits, draws[:, next(steps)])
        return torch.full_like(logits, -torch.inf).scatter_(1, chosen[:, None], 0.0)

    stops = sorted(sampler.stop_tokens)
    settings = GenerationConfig(
        max_new_tokens=sampler.max_tokens, eos_token_id=stops or None, pad_token_id=[*stops, 0][0], **_NO_TRICKS
    )
    with torch.inference_mode(), torch.autocast(device.type, enabled=False):
        output = model.generate(
            **arguments, generation_config=settings, logits_processor=LogitsProcessorList([only_the_chosen])
        )
    tokens: list[list[int]] = output[:, -next(steps) :].tolist()
    return tokens
