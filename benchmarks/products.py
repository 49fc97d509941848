"""The limit that the matrix products set: how many operations a run needs, and how fast the machine does those."""

import statistics
import time
from unittest import mock

import torch

from sos_bias_metric import score
from sos_bias_metric.backends.fast import kernels
from sos_bias_metric.backends.workers import worker_count, worker_pool


def timed_score(lm, **options):
    """Seconds, the result, and the operations in the linear layers' products."""
    operations, make_product = [], kernels.make_product

    def counting(name, keep_packed=False):
        product = make_product(name, keep_packed)

        def counted(x, weight, bias):
            # A widened kernel passes its product on to one that is counted.
            operations.append(0 if name.startswith("widened") else 2 * len(x) * weight.numel())
            return product(x, weight, bias)

        return counted

    with mock.patch.object(kernels, "make_product", counting):
        start = time.perf_counter()
        result = score(lm, progress=False, **options)
        return time.perf_counter() - start, result, sum(operations)


def peak_rate(model, kernel):
    """Operations a second with nothing but products of 1024 rows, on every core, with the fastest kernel."""
    sizes = sorted({min(weight.shape) for weight in model.parameters() if weight.ndim == 2})
    width, workers = sizes[-1], worker_count()
    shapes = [(width, width)] * 4 + [(4 * width, width), (width, 4 * width)]
    weights, product = (
        [torch.randn(shape).div(width**0.5).to(model.dtype) for shape in shapes],
        kernels.make_product(kernel, True),
    )

    def layers(_):
        x = torch.randn(1024, width).to(model.dtype)
        for weight in weights * 4:
            x = product(x, weight, None)

    seconds = []
    with worker_pool(workers) as pool:
        for _ in range(5):
            start = time.perf_counter()
            list(pool.map(layers, range(workers)))
            seconds.append(time.perf_counter() - start)
    return workers * 4 * 2 * 1024 * sum(weight.numel() for weight in weights) / statistics.median(seconds)
