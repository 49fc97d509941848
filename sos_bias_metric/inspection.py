"""One plain forward pass, watched, to learn which shortcuts a model might allow."""

import inspect
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch

from sos_bias_metric.forward import Answers, Forward, Head, log_probabilities
from sos_bias_metric.kernels import product_for_one_input
from sos_bias_metric.layouts import TREE_WIDTH, Batch
from sos_bias_metric.products import Products
from sos_bias_metric.workers import watch_state

_WINDOWS = ("sliding_window", "sliding_window_size", "window_size", "attention_chunk_size", "attention_window_size")


@dataclass(frozen=True)
class Inspection:
    answers: Answers
    tolerance: float
    """How far rounding alone can move one of those answers."""
    head: Head
    attentions: int
    vocabulary: int
    keeps_state: bool


def inspect_forward(forward: Forward, batch: Batch) -> Inspection:
    head = forward.model.get_output_embeddings()
    calls: list[tuple[Any, Any]] = []
    products, state_changed = Products(product_for_one_input(forward.model)), watch_state(forward.model)
    with ExitStack() as undo:
        if isinstance(head, torch.nn.Module):
            undo.callback(head.register_forward_hook(lambda _, given, made: calls.append((given, made.clone()))).remove)
        logits = forward.logits(batch, products)
    shortcut: Head = "whole"
    if len(calls) == 1 and calls[0][0] and calls[0][0][0].shape[:-1] == logits.shape[:-1]:
        # Some models scale or cap the head's output, and some heads are adapted, hooked or quantised.
        bare = type(head) is torch.nn.Linear and type(head.weight) is torch.nn.Parameter and not head.weight.is_meta
        untouched = bare and not head._forward_hooks and torch.equal(calls[0][1].to(logits), logits)
        shortcut = "blocks" if untouched else "rows"
    numbers, rows, row_of, tokens = forward.requests(batch)
    return Inspection(
        answers=(numbers, log_probabilities(logits.flatten(0, 1)[rows], row_of, tokens)),
        tolerance=(4e-6 if forward.model.dtype.itemsize >= 4 else 1e-2) * (25 + float(logits.amax(-1).abs().max())),
        head=shortcut,
        attentions=products.attentions,
        vocabulary=logits.shape[-1],
        keeps_state=state_changed(),
    )


def tree_width(model: Any) -> int:
    """How wide a packed row may be, or 0 if the model cannot be given positions and a mask of our own."""
    config = model.config.get_text_config()
    if "position_ids" not in inspect.signature(model.forward).parameters or getattr(config, "alibi", False):
        return 0
    if config._attn_implementation not in ("sdpa", "eager", None):
        return 0
    # Our mask replaces a sliding window's, which is right only while the window covers the whole row.
    sizes = [getattr(config, name, None) for name in (*_WINDOWS, "max_position_embeddings")]
    return min(size for size in (TREE_WIDTH, *sizes) if isinstance(size, int) and size > 0)
