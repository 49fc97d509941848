"""Running batches side by side on a processor."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from threadpoolctl import ThreadpoolController

# Each worker holds one batch's activations, so their number bounds the memory.
_MOST_WORKERS = 8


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

    def state() -> dict[int, torch.Tensor]:
        values = (value for module in model.modules() for value in (*vars(module).values(), *module._buffers.values()))
        return {id(value): value for value in values if isinstance(value, torch.Tensor)}

    before = state()
    return lambda: state().keys() != before.keys()


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()
