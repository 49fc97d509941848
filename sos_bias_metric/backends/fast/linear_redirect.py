"""Redirecting a stock model's matrix products while it runs, without changing the model."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from transformers.activations import FastGELUActivation, NewGELUActivation

from sos_bias_metric.backends.fast.kernels import Product

_SOFTMAX = (functional.softmax, torch.softmax, Tensor.softmax)
_TWICE_U = 2 * math.sqrt(2 / math.pi)


@dataclass(frozen=True)
class RowSubset:
    """Compute the rows in `keep` alone, then give each row of the batch the result at its index in `spread`."""

    keep: Tensor
    spread: Tensor


class LinearRedirect(TorchFunctionMode):
    """Sends linear layers to `product`, and leaves out rows whose result is repeated or never read.

    Before the first attention, a row depends only on its token and position. After the last, only the rows
    that are scored matter. `subsets` maps the number of attentions passed to the rows to compute there.
    """

    def __init__(self, product: Product, shape: tuple[int, int], subsets: dict[int, RowSubset]) -> None:
        super().__init__()
        self._product, self._shape, self._subsets = product, shape, subsets
        self._attentions = 0

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is functional.linear and not kwargs and _ordinary(args[0], args[1]):
            return self._linear(*args)
        # GPT-2's Conv1D layers, which flatten the batch themselves.
        if func is torch.addmm and not kwargs and args[0].ndim == 1 and _ordinary(args[1], args[2]):
            bias, rows, weight = args
            whole_batch = len(rows) == math.prod(self._shape)
            return self._linear(rows.unflatten(0, self._shape) if whole_batch else rows, weight.T, bias).flatten(0, -2)
        self._attentions += is_attention(func, args)
        return func(*args, **(kwargs or {}))

    def _linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        rows = x.reshape(-1, x.shape[-1])
        subset = self._subsets.get(self._attentions) if x.shape[:-1] == self._shape else None
        if subset is None:
            result = self._product(rows, weight, bias)
        else:
            result = self._product(rows.index_select(0, subset.keep), weight, bias).index_select(0, subset.spread)
        return result.view(*x.shape[:-1], len(weight))


def is_attention(func: Callable[..., Any], args: Any) -> bool:
    return func is functional.scaled_dot_product_attention or (func in _SOFTMAX and bool(args) and args[0].ndim == 4)


def _ordinary(x: Tensor, weight: Tensor) -> bool:
    """Quantised and offloaded weights, and those made on the fly, keep their own code."""
    own = type(weight) is torch.nn.Parameter and weight.ndim == 2
    return own and type(x) is Tensor and x.dtype == weight.dtype and x.numel() > 0


def _tanh_gelu(x: Tensor) -> Tensor:
    if x.device.type != "cpu" or x.dtype != torch.float32 or x.requires_grad:
        return functional.gelu(x, approximate="tanh")
    # (1 + tanh u) / 2 is sigmoid 2u, which a processor computes in half the time.
    return torch.addcmul(x.new_tensor(_TWICE_U), x, x, value=0.044715 * _TWICE_U).mul_(x).sigmoid_().mul_(x)


@contextmanager
def fused_activations(model: Any) -> Iterator[None]:
    """GPT-2's and ALBERT's GELU is written as eight passes that each allocate."""
    with ExitStack() as undo:
        for module in model.modules():
            if type(module) in (NewGELUActivation, FastGELUActivation) and "forward" not in vars(module):
                module.forward = _tanh_gelu
                undo.callback(delattr, module, "forward")
        yield
