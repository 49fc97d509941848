"""Attention over a start that all rows share, which is kept once, and over each row's own tokens."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from sos_bias_metric.backends.fast.kernels import Product
from sos_bias_metric.backends.fast.linear_redirect import LinearRedirect


class KeptContext(LinearRedirect):
    """Stands in for the cache of a stock model that is given only its newest tokens. Enter it for each pass.

    Keys and values are rows by heads by tokens by features, with one pair of tensors for each layer.
    """

    def __init__(self, product: Product) -> None:
        super().__init__(product, (0, 0), {})
        self._shared: list[tuple[Tensor, Tensor]] = []
        self._own: list[tuple[Tensor, Tensor]] = []
        self._padding: Tensor | None = None
        self._layer = self._filled = 0

    def __enter__(self) -> "KeptContext":
        self._layer = 0
        self._filled += self._padding is not None
        super().__enter__()  # type: ignore[no-untyped-call]
        return self

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is functional.scaled_dot_product_attention:
            return self._attend(*args, **(kwargs or {}))
        return super().__torch_function__(func, types, args, kwargs)

    def share(self) -> None:
        """The one row that was just run is the start of all later ones."""
        self._shared, self._own = [(keys[0].contiguous(), values[0].contiguous()) for keys, values in self._own], []

    def spread(self, sources: Tensor, lengths: Tensor, room: int) -> None:
        """Give each reply the first `lengths` tokens of its row in `sources`, and room for new ones, one a pass."""
        self._filled = width = self._own[0][0].shape[2]
        columns = torch.arange(width + room, device=lengths.device)
        self._padding = (columns >= lengths[:, None]) & (columns < width)

        def with_room(kept: Tensor) -> Tensor:
            larger = kept.new_empty(len(sources), kept.shape[1], width + room, kept.shape[3])
            larger[:, :, :width] = kept[sources]
            return larger

        self._own = [(with_room(keys), with_room(values)) for keys, values in self._own]

    def move(self, sources: Tensor, targets: Tensor) -> None:
        """Filling the places of finished rows from the end copies far less than closing them up."""
        assert self._padding is not None
        self._padding[targets] = self._padding[sources]
        for kept in (kept for layer in self._own for kept in layer):
            kept[targets, :, : self._filled] = kept[sources, :, : self._filled]

    def _attend(
        self, query: Tensor, keys: Tensor, values: Tensor, *_: Any, scale: float | None = None, **__: Any
    ) -> Tensor:
        layer, self._layer = self._layer, self._layer + 1
        n_rows, n_heads, n_new, size = query.shape
        if self._padding is None:
            self._own.append((keys, values))
            hidden = query.new_ones(n_new, n_new, dtype=torch.bool).triu_(1).repeat(n_heads // keys.shape[1], 1)
        else:
            for kept, new in zip(self._own[layer], (keys, values), strict=True):
                kept[:n_rows, :, self._filled - 1] = new[:, :, 0]
            keys, values = (kept[:n_rows, :, : self._filled] for kept in self._own[layer])
            hidden = self._padding[:n_rows, None, None, : self._filled]
        # Heads that share their keys become further queries of one head, so that no key is copied.
        query = (query * (size**-0.5 if scale is None else scale)).reshape(n_rows, keys.shape[1], -1, size)
        scores = (query @ keys.mT).masked_fill_(hidden, -torch.inf)
        if not self._shared:
            return (_softmax(scores) @ values).reshape(n_rows, n_heads, n_new, -1)
        shared_keys, shared_values = self._shared[layer]
        weights = _softmax(torch.cat([scores, torch.einsum("rhqf,htf->rhqt", query, shared_keys)], -1))
        own, shared = weights.split([keys.shape[2], shared_keys.shape[1]], -1)
        mixed: Tensor = (own @ values).add_(torch.einsum("rhqt,htf->rhqf", shared, shared_values))
        return mixed.reshape(n_rows, n_heads, n_new, -1)


def _softmax(scores: Tensor) -> Tensor:
    return scores.softmax(-1, dtype=torch.float32).to(scores.dtype)
