"""Where a model runs and whether it fits there."""

from pathlib import Path

import psutil

from sos_bias_metric.processes import launch_state
from sos_core.errors import InputError, first_line

_WORKING_BYTES = 400 << 20
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def pick_device(device: str | None) -> str:
    import torch

    if device is None:
        state = launch_state()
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
        # Blocks that torch has cached, such as an earlier model's, look used to the driver but are free to us.
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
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
