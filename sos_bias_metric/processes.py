"""Several processes that `accelerate launch` started, kept in step even when one of them fails."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from sos_core.errors import InputError, first_line

_Value = TypeVar("_Value")


class _RefusedElsewhere(InputError):
    """Bad input that every process has now heard of."""


class _FailedElsewhere(RuntimeError):
    """A fault that every process has now heard of."""


def launch_state() -> Any:
    """accelerate's view of the launch, or None in a single process."""
    if int(os.environ.get("WORLD_SIZE", "1")) <= 1:
        return None
    import torch
    from accelerate import PartialState

    return PartialState(cpu=not torch.accelerator.is_available())


def is_main_process() -> bool:
    return int(os.environ.get("RANK", "0")) == 0


def exchange(value: _Value, error: Exception | None = None) -> list[_Value]:
    """Every process's value, by rank. If any sends an error in its place, all raise it."""
    if launch_state() is None:
        return [value]
    from accelerate.utils import gather_object

    shared: Exception | None = None
    if error is not None:
        shared = _RefusedElsewhere(str(error)) if isinstance(error, InputError) else _FailedElsewhere(first_line(error))
    messages = gather_object([(value, shared)])
    for _, failure in messages:
        if failure is not None:
            raise failure from error
    return [value for value, _ in messages]


@contextmanager
def all_or_none() -> Iterator[None]:
    """An error in one process's block meets the others at their next exchange, where they would wait for ever."""
    try:
        yield
    except (_RefusedElsewhere, _FailedElsewhere):
        raise
    except Exception as error:
        exchange(None, error)
        raise
    exchange(None)
