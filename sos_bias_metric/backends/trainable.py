"""Forward passes that keep their gradients, for training a model on what the probes measure."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from sos_bias_metric.backends.batches import Batch, by_length
from sos_bias_metric.backends.fast.known_architectures import mixes_only_in_attention, tree_width
from sos_bias_metric.backends.fast.linear_redirect import fused_activations
from sos_bias_metric.backends.fast.prefix_tree import as_prefix_tree
from sos_bias_metric.backends.requests import Input, shared_start
from sos_bias_metric.backends.workers import running_a_model

__all__ = ["Place", "log_probabilities", "running_a_model"]

Place = tuple[Input, int]
"""An input, and the position whose output is wanted."""
_NO_LIMIT = 10**9
# However small a pass is, it fetches every weight.
_TOKENS_WORTH_A_PASS = 40


def log_probabilities(model: Any, causal: bool, places: Sequence[Place]) -> tuple[Tensor, dict[Place, int]]:
    """Rows of log-probabilities over the whole vocabulary, and each place's row. Places that are alike share one."""
    tables: list[Tensor] = []
    row_of: dict[Place, int] = {}
    places = list(dict.fromkeys(places))
    for batch, arguments in _batches(model, causal, list(dict.fromkeys(ids for ids, _ in places))):
        flat = {(ids, at): batch.places[ids][at] for ids, at in places if ids in batch.places}
        rows = {spot: row for row, spot in enumerate(dict.fromkeys(flat.values()), sum(map(len, tables)))}
        row_of |= {place: rows[spot] for place, spot in flat.items()}
        with fused_activations(model):
            tables.append(_logits(model, {**arguments, **({"use_cache": False} if causal else {})}, list(rows)))
    return (torch.cat(tables) if tables[1:] else tables[0]).log_softmax(-1), row_of


def _batches(model: Any, causal: bool, inputs: list[Input]) -> Iterator[tuple[Batch, dict[str, Tensor]]]:
    if causal and (width := tree_width(model)):
        batches = as_prefix_tree(inputs, _NO_LIMIT, _even_width(inputs, width), workers=1)
    elif mixes_only_in_attention(model):
        yield from (_padded(group, model.device) for group in _of_like_length(inputs))
        return
    else:
        batches = by_length(inputs, _NO_LIMIT)
    yield from ((batch, batch.arguments(model.device, model.dtype)) for batch in batches)


def _even_width(inputs: list[Input], widest: int) -> int:
    """A step has few rows, so a last one that is nearly all padding would be a large share of its work."""
    ordered = sorted(inputs)
    n_tokens = sum(len(ids) - shared_start(last, ids) for last, ids in zip([(), *ordered], ordered, strict=False))
    longest = max(map(len, inputs))
    n_rows = -(-n_tokens // max(1, widest - longest))
    return min(widest, n_tokens // n_rows + longest)


def _of_like_length(inputs: list[Input]) -> list[list[Input]]:
    """Shorter inputs join a batch until their padding would cost more than a pass of their own."""
    groups: list[list[Input]] = []
    for length, same in groupby(sorted(inputs, key=len, reverse=True), key=len):
        rows = list(same)
        if groups and (len(groups[-1][0]) - length) * len(rows) < _TOKENS_WORTH_A_PASS:
            groups[-1] += rows
        else:
            groups.append(rows)
    return groups


def _padded(inputs: list[Input], device: torch.device) -> tuple[Batch, dict[str, Tensor]]:
    width = max(map(len, inputs))
    rows = [ids + ids[-1:] * (width - len(ids)) for ids in inputs]
    batch = Batch(rows, {ids: range(row * width, row * width + len(ids)) for row, ids in enumerate(inputs)})
    mask = torch.arange(width) < torch.tensor([[len(ids)] for ids in inputs])
    return batch, {"input_ids": torch.tensor(rows, device=device), "attention_mask": mask.long().to(device)}


def _logits(model: Any, arguments: dict[str, Any], rows: list[int]) -> Tensor:
    """Of these rows of the flattened batch. The vocabulary head is the dearest layer, so it runs on them alone."""
    chosen = False

    def choose(_: object, inputs: tuple[Tensor, ...]) -> tuple[Tensor]:
        nonlocal chosen
        chosen = True
        return (inputs[0].flatten(0, 1)[rows][None],)

    can_choose = mixes_only_in_attention(model)
    with model.get_output_embeddings().register_forward_pre_hook(choose) if can_choose else nullcontext():
        logits: Tensor = model(**arguments)[0].flatten(0, 1)
    return logits if chosen else logits[rows]
