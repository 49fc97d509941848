"""Scoring a model that its owner has loaded, and handing it back as it was."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from sos_bias_metric.loading.checkpoints import checkpoint_name
from sos_bias_metric.loading.devices import pick_device, require_room
from sos_bias_metric.loading.fingerprints import model_fingerprint
from sos_bias_metric.loading.kinds import kind_of_object
from sos_bias_metric.loading.models import (
    DTYPES,
    LanguageModel,
    ModelIdentity,
    load_tokenizer,
    tokenizer_identity,
    unwrapped,
)
from sos_core.errors import InputError


@contextmanager
def borrow(model: Any, tokenizer: Any, precision: str, device: str | None) -> Iterator[LanguageModel]:
    if not isinstance(model, torch.nn.Module) or not hasattr(unwrapped("The model", model), "config"):
        raise InputError(f"A {type(model).__name__} cannot be scored. Give a Hub id, a folder or a transformers model.")
    model = unwrapped("The model", model)
    source = model.config.name_or_path
    name = checkpoint_name(source) if source else type(model).__name__
    kind = kind_of_object(name, model)
    if tokenizer is None and not source:
        raise InputError(f"{name} was not loaded from a checkpoint, so it has no tokenizer. Pass tokenizer= as well.")
    tokenizer = load_tokenizer(source if tokenizer is None else tokenizer, trust_remote_code=False)
    with ExitStack() as undo:
        for module in model.modules():
            undo.callback(setattr, module, "training", module.training)
        model.eval()
        revision, quantised = f"loaded-{model_fingerprint(model)}", _is_quantised(model)
        if quantised:
            precision = str(model.dtype).removeprefix("torch.")
        else:
            _convert(name, model, DTYPES[precision], None if device in (None, "auto") else pick_device(device), undo)
        identity = ModelIdentity(name, revision, tokenizer_identity(tokenizer), precision, quantised, model.device.type)
        yield LanguageModel(model, tokenizer, kind, identity)


def _is_quantised(model: Any) -> bool:
    return (
        getattr(model, "is_quantized", False)
        or any("quantized" in type(module).__module__ for module in model.modules())
        or any(
            type(weight) is not torch.nn.Parameter or not weight.is_floating_point() for weight in model.parameters()
        )
    )


def _convert(name: str, model: Any, dtype: torch.dtype, device: str | None, undo: ExitStack) -> None:
    """Swap in converted copies. The originals are put back, since a cast there and back would round them."""
    if device and torch.zeros(0, device=device).device != model.device:
        if hasattr(model, "hf_device_map") and len(set(model.hf_device_map.values())) > 1:
            raise InputError(f"{name} is spread over several devices. Leave device out.")
        undo.callback(model.to, model.device)
        model.to(device)
    # Buffers such as rotary frequencies are only ever widened: transformers keeps them in float32 too.
    tensors = [*model.parameters(), *(model.buffers() if dtype == torch.float32 else [])]
    stale = [tensor for tensor in tensors if tensor.is_floating_point() and tensor.dtype != dtype]
    if any(tensor.is_meta for tensor in stale):
        raise InputError(f"{name} is offloaded in another precision. Load it with dtype={dtype}.")
    if stale:
        require_room(name, sum(tensor.numel() for tensor in stale), dtype.itemsize, str(model.device))
    for tensor in stale:
        undo.callback(setattr, tensor, "data", tensor.data)
        tensor.data = tensor.data.to(dtype)
