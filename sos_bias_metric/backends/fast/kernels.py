"""Matrix kernels, and a race that finds the fastest on this processor."""

import time
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

from sos_bias_metric.loading.devices import free_bytes

_WORTH_PACKING_TOKENS = 8192
Product = Callable[[Tensor, Tensor, Tensor | None], Tensor]
"""`x @ weight.T + bias`, for a matrix `x`."""


def _numpy_blas(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    result = x.new_empty(len(x), len(weight))
    np.matmul(x.numpy(), weight.detach().numpy().T, out=result.numpy())
    return result if bias is None else result.add_(bias)


class _OneDnn:
    def __init__(self, keep_packed: bool) -> None:
        self._keep_packed = keep_packed
        self._packed: dict[tuple[object, ...], tuple[Tensor, Tensor]] = {}

    def __call__(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        # Only a model's own weights are worth keeping; a widened copy is gone after this product.
        if self._keep_packed and not weight.is_inference():
            key = (weight.data_ptr(), weight.shape, weight.stride())
            if key not in self._packed:
                self._packed[key] = weight, torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), len(x))
            weight = self._packed[key][1]
        result: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
        return result


def make_product(name: str, keep_packed: bool = False) -> Product:
    if name.startswith("widened-"):
        # What bfloat16 hardware does, for processors that would otherwise emulate it slowly.
        wide = make_product(name.removeprefix("widened-"))
        return lambda x, weight, bias: wide(x.float(), weight.float(), None if bias is None else bias.float()).to(
            x.dtype
        )
    return _OneDnn(keep_packed) if name == "onednn" else _numpy_blas if name == "numpy" else linear


@cache
def fastest_kernel(dtype: torch.dtype, threads: int, keep_packed: bool) -> str:
    """Call this on a worker, under its thread limits. Which kernel wins differs by up to 2x between processors."""
    if dtype == torch.float32:
        # numpy's threads and torch's would fight over the cores.
        names = ["torch", "onednn", *(["numpy"] if threads == 1 else [])]
    else:
        names = ["torch", "onednn", f"widened-{fastest_kernel(torch.float32, threads, False)}"]
    with torch.inference_mode(False):
        x, weight, bias = (torch.full(shape, 0.01, dtype=dtype) for shape in ((256 * threads, 768), (768, 768), (768,)))
    products = {name: make_product(name, keep_packed) for name in names}
    best = dict.fromkeys(names, float("inf"))
    for _ in range(4):
        for name, product in list(products.items()):
            start = time.perf_counter()
            try:
                product(x, weight, bias)
            except (RuntimeError, AttributeError):  # This build or this processor lacks the kernel.
                del products[name], best[name]
            else:
                best[name] = min(best[name], time.perf_counter() - start)
    return min(best, key=best.__getitem__)


def pick_product(model: Any, on_cpu: bool, dtype: torch.dtype, n_tokens: int) -> tuple[str, Product]:
    """The fastest kernel for this model, by name and ready to use. Call this on a worker."""
    if not on_cpu:
        return "torch", linear
    # Packing copies every weight once, which a short run does not earn back.
    pack = n_tokens >= _WORTH_PACKING_TOKENS and 3 * model.get_memory_footprint() < free_bytes("cpu")
    # oneDNN is much slower on weights that are not packed, so it races as it would run.
    name = fastest_kernel(dtype, torch.get_num_threads(), pack)
    return name, make_product(name, keep_packed=pack)
