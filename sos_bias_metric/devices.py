"""Where a model runs, whether it fits there, and which process does which part of the work."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import psutil

from sos_core.errors import InputError, first_line

_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")
_WORKING_BYTES = 400 << 20
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def processes() -> Any:
    """accelerate's view of the launch, or None in a single process."""
    if int(os.environ.get("WORLD_SIZE", "1")) <= 1:
        return None
    import torch
    from accelerate import PartialState

    return PartialState(cpu=not torch.accelerator.is_available())


def is_main_process() -> bool:
    return int(os.environ.get("RANK", "0")) == 0


def main_process_says(value: _Answer) -> _Answer:
    """The main process's value on every process, since machines need not share a disk."""
    if processes() is None:
        return value
    from accelerate.utils import broadcast_object_list

    return cast(_Answer, broadcast_object_list([value])[0])


def across_processes(work: Callable[[Sequence[_Item]], list[_Answer]], items: Sequence[_Item]) -> list[_Answer]:
    """Give each launched process a run of the items, and every process all the answers."""
    if (state := processes()) is None:
        return work(items)
    from accelerate.utils import gather_object

    start, stop = (len(items) * rank // state.num_processes for rank in (state.process_index, state.process_index + 1))
    return list(gather_object(work(items[start:stop])))


def pick_device(device: str | None) -> str:
    import torch

    if device is None:
        state = processes()
        return str(state.device if state else torch.accelerator.current_accelerator(check_available=True) or "cpu")
    if device != "auto":
        try:
            torch.zeros(1, device=device).item()
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(f"The device {device!r} cannot be used: {first_line(error)}. Try --device cpu.") from error
    return str(device)


def free_bytes(device: str) -> int:
    import torch

    if device.startswith("cuda"):
        return torch.cuda.mem_get_info(device)[0]
    free = psutil.virtual_memory().available
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        free = min(free, int(limit) - psutil.Process().memory_info().rss)
    if device == "auto":
        free += sum(free_bytes(f"cuda:{index}") for index in range(torch.cuda.device_count()))
    return free


def require_room(name: str, n_parameters: int, bytes_each: int, device: str) -> None:
    """Refuse a model that will not fit, with the options that would."""

    def fits(size: float, where: str) -> bool:
        return n_parameters * size + _WORKING_BYTES <= free_bytes(where)

    if fits(bytes_each, device):
        return
    options = {
        "--precision bf16": (2, device),
        "--device auto": (bytes_each, "auto"),
        "--device auto --precision bf16": (2, "auto"),
    }
    would_fit = [option for option, need in options.items() if fits(*need)][:2]
    if fits(0.6, device):
        would_fit.append("loading it in 4 bits and passing the model to score()")
    raise InputError(
        f"{name} needs {n_parameters * bytes_each / 1e9:.1f} GB for its weights, and {device} has "
        f"{free_bytes(device) / 1e9:.1f} GB free. "
        + (
            f"It would fit with {', or '.join(would_fit)}."
            if would_fit
            else "No option makes it fit: use a larger machine."
        )
    )
