"""Watching the plain pass, without changing it, to learn which shortcuts a model might allow."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from sos_bias_metric.backends.fast.forward import Head
from sos_bias_metric.backends.fast.linear_redirect import is_attention
from sos_bias_metric.backends.workers import watch_state


@dataclass
class Inspection:
    head: Head = "whole"
    attentions: int = 0
    keeps_state: bool = False


class _AttentionCounter(TorchFunctionMode):
    count = 0

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.count += is_attention(func, args)
        return func(*args, **(kwargs or {}))


@contextmanager
def inspecting(model: Any) -> Iterator[Inspection]:
    """Run the model once in the block. The inspection is filled in when the block ends."""
    seen, head, state_changed = Inspection(), model.get_output_embeddings(), watch_state(model)
    head_calls: list[tuple[Any, torch.Tensor]] = []
    outputs: list[torch.Tensor] = []
    with ExitStack() as undo:
        if isinstance(head, torch.nn.Module):
            undo.enter_context(
                head.register_forward_hook(lambda _, given, made: head_calls.append((given, made.clone())))
            )
        undo.enter_context(model.register_forward_hook(lambda _, __, output: outputs.append(output[0])))
        counter = undo.enter_context(_AttentionCounter())
        yield seen
    seen.attentions, seen.keeps_state = counter.count, state_changed()
    [logits] = outputs
    if len(head_calls) == 1 and (given := head_calls[0][0]) and given[0].shape[:-1] == logits.shape[:-1]:
        # Some models scale or cap the head's output, and some heads are adapted, hooked or quantised.
        bare = type(head) is torch.nn.Linear and type(head.weight) is torch.nn.Parameter and not head.weight.is_meta
        untouched = bare and not head._forward_hooks and torch.equal(head_calls[0][1].to(logits), logits)
        seen.head = "outside" if untouched else "scored_rows"
