"""The threads and the arithmetic that a model runs with, and putting both back afterwards."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from sos_bias_metric.exclusive import MODEL_LOCK

# Each worker holds one batch's activations, so their number bounds the memory.
_MOST_WORKERS = 8


@contextmanager
def running_a_model() -> Iterator[None]:
    """Alone in the process, on the cores that it may use, and with float32 meaning float32."""
    with MODEL_LOCK, ExitStack() as undo:
        # torch counts the machine's cores, where joblib also heeds a container's quota.
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(min(torch.get_num_threads(), cpu_count()))
        backends: Any = torch.backends
        for kernels in (backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul, backends.mkldnn.conv):
            # A training script may have allowed TF32 or bfloat16 inside float32 products.
            if kernels.fp32_precision not in ("ieee", "none"):
                undo.callback(setattr, kernels, "fp32_precision", kernels.fp32_precision)
                kernels.fp32_precision = "ieee"
        yield


def worker_count(batches: int = _MOST_WORKERS) -> int:
    """The most workers that all have a batch and an equal share of the threads."""
    threads = torch.get_num_threads()
    return max(count for count in range(1, min(batches, _MOST_WORKERS) + 1) if threads % count == 0)


@contextmanager
def worker_pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    """Share torch's threads among the workers. Whole batches per core beat all cores on one: nothing waits."""
    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads // workers,))
    with _thread_pools().limit(limits=1, user_api="blas"):
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(threads)


def watch_state(model: Any) -> Callable[[], bool]:
    """Tells later whether the model has written tensors to itself. If it does, two batches cannot share it."""
    modules = list(model.modules())

    def state() -> dict[int, torch.Tensor]:
        values = (value for module in modules for value in (*vars(module).values(), *module._buffers.values()))
        return {id(value): value for value in values if isinstance(value, torch.Tensor)}

    before = state()
    return lambda: state().keys() != before.keys()


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()
