"""A language model that is ready to score: loaded from a checkpoint, or borrowed from its owner."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from sos_bias_metric.checkpoints import Checkpoint
from sos_bias_metric.devices import pick_device, require_room
from sos_bias_metric.model_kinds import LOADERS, kind_of_checkpoint, kind_of_object
from sos_core.errors import InputError
from sos_core.provenance import content_hash

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}


@dataclass(frozen=True)
class LanguageModel:
    model: Any
    tokenizer: Any
    kind: str
    name: str
    revision: str
    precision: str


def count_parameters(checkpoint: Checkpoint) -> int:
    """From the configuration alone, before any weights are downloaded."""
    config = checkpoint.config()
    loader = LOADERS[kind_of_checkpoint(checkpoint.name, config)]
    with checkpoint.reading("configuration"), torch.device("meta"):
        return int(loader.from_config(config, trust_remote_code=checkpoint.trust_remote_code).num_parameters())


def load_model(
    checkpoint: Checkpoint, tokenizer: Any = None, precision: str = "fp32", device: str | None = None
) -> LanguageModel:
    base = checkpoint.base()
    weights = base or checkpoint
    config, device, dtype = weights.config(), pick_device(device), DTYPES[precision]
    kind = kind_of_checkpoint(weights.name, config)
    quantised = getattr(config, "quantization_config", None) is not None
    if not quantised:
        require_room(checkpoint.name, count_parameters(weights), dtype.itemsize, device)
    tokenizer = checkpoint.tokenizer() if tokenizer is None else _tokenizer(tokenizer, checkpoint.trust_remote_code)
    model = weights.model(LOADERS[kind], "language-model head", dtype=dtype, device_map=device)
    if base:
        model = _unwrapped(checkpoint.name, checkpoint.merged_into(model))
    precision = f"quantised+{precision}" if quantised else precision
    return LanguageModel(model.eval(), tokenizer, kind, checkpoint.name, checkpoint.full_revision(), precision)


@contextmanager
def borrow(model: Any, tokenizer: Any, precision: str, device: str | None) -> Iterator[LanguageModel]:
    """Use a caller's model, and hand it back with its mode, weights and device as they were."""
    if not isinstance(model, torch.nn.Module) or not hasattr(_unwrapped("The model", model), "config"):
        raise InputError(f"A {type(model).__name__} cannot be scored. Give a Hub id, a folder or a transformers model.")
    model = _unwrapped("The model", model)
    source = model.config.name_or_path
    name = type(model).__name__ if not source else Path(source).resolve().name if Path(source).is_dir() else source
    kind = kind_of_object(name, model)
    if tokenizer is None and not source:
        raise InputError(f"{name} was not loaded from a checkpoint, so it has no tokenizer. Pass tokenizer= as well.")
    tokenizer = _tokenizer(source if tokenizer is None else tokenizer, trust_remote_code=False)
    revision = f"loaded-{_weights_checksum(model)}"
    with ExitStack() as undo:
        for module in model.modules():
            undo.callback(setattr, module, "training", module.training)
        model.eval()
        if _is_quantised(model):
            precision = f"quantised+{str(model.dtype).removeprefix('torch.')}"
        else:
            _convert(name, model, DTYPES[precision], None if device in (None, "auto") else pick_device(device), undo)
        yield LanguageModel(model, tokenizer, kind, name, revision, precision)


def _tokenizer(tokenizer: Any, trust_remote_code: bool) -> Any:
    if isinstance(tokenizer, str | os.PathLike):
        return Checkpoint.find(tokenizer, trust_remote_code=trust_remote_code, needs_config=False).tokenizer()
    return tokenizer


def _unwrapped(name: str, model: Any) -> Any:
    """The transformers model inside wrappers. LoRA layers live in that model, so they still apply."""
    model = getattr(model, "_orig_mod", model)
    if isinstance(model, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        model = model.module
    if not hasattr(model, "get_base_model"):
        return model
    if model.active_peft_config.is_prompt_learning:
        raise InputError(f"{name} has a prompt-tuning adapter, which adds hidden tokens. LoRA is supported.")
    return model.get_base_model()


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


def _weights_checksum(model: Any) -> str:
    """Tells a model from its fine-tuned self, which still carries the name and commit that it came from."""
    integers = {2: torch.int16, 4: torch.int32, 8: torch.int64}
    plain = [
        p for p in model.parameters() if type(p) is torch.nn.Parameter and not p.is_meta and p.itemsize in integers
    ]
    return content_hash([int(p.detach().view(integers[p.itemsize]).sum(dtype=integers[p.itemsize])) for p in plain])
