"""Hashes of loaded objects. A model still carries the name and commit that it came from after it has changed."""

from typing import Any

import torch
import xxhash
from accelerate.utils import align_module_device

from sos_bias_metric.encoding import encode
from sos_core.provenance import content_hash

# What a model notes about itself or its origin, and which decides no score.
_BOOKKEEPING = {"training", "name_or_path", "_name_or_path", "_is_hf_initialized", "transformers_version"}
_BOOKKEEPING |= {"architectures", "dtype", "gradient_checkpointing"}


def model_fingerprint(model: Any) -> str:
    """Of its weights, its configuration and its layers' switches, such as whether an adapter is on."""
    digest, seen = xxhash.xxh3_128(), set[int]()
    _add(digest, model.config.to_dict())
    _add(digest, getattr(getattr(model, "generation_config", None), "eos_token_id", None))
    is_altered = False
    for module in model.modules():
        own = vars(module)
        _add(digest, [type(module).__name__, {name: value for name, value in own.items() if _is_switch(value)}])
        is_altered |= bool(module._forward_hooks or module._forward_pre_hooks or "forward" in own)
        # The state dict holds what quantised layers keep outside their parameters; offloaded ones are fetched.
        state: dict[str, Any] = {}
        with align_module_device(module):
            module._save_to_state_dict(state, "", keep_vars=True)
            tied = [name for name, value in module._parameters.items() if id(value) in seen]
            _add(digest, {name: value for name, value in state.items() if name not in tied})
        seen.update(id(value) for value in module._parameters.values() if value is not None and not value.is_meta)
    if is_altered:
        _add(digest, _sample_output(model))
    return digest.hexdigest()[:12]


def tokenizer_fingerprint(tokenizer: Any) -> str:
    # Encoding also resets the padding and truncation that an earlier call left in a fast tokenizer's state.
    sample = encode(tokenizer, [" Ein Test, déjà vu: 12 PEOPLE."])["input_ids"]
    rules = tokenizer.backend_tokenizer.to_str() if hasattr(tokenizer, "backend_tokenizer") else None
    special = [getattr(tokenizer, f"{name}_token_id", None) for name in ("bos", "eos", "cls", "mask", "unk")]
    template = getattr(tokenizer, "chat_template", None)
    return content_hash([sample, special, template, rules or sorted(tokenizer.get_vocab().items())])


def _sample_output(model: Any) -> Any:
    """Hooks and patched layers are code, which shows only in what the model gives."""
    device = "cpu" if model.device.type == "meta" else model.device
    with torch.inference_mode():
        ids = torch.arange(3, 11, device=device)[None]
        is_two_part = getattr(model.config, "is_encoder_decoder", False)
        return model(input_ids=ids, **({"decoder_input_ids": ids} if is_two_part else {}))[0]


def _is_switch(value: object) -> bool:
    if isinstance(value, dict | list | tuple):
        return bool(value) and all(map(_is_switch, value.values() if isinstance(value, dict) else value))
    return isinstance(value, bool | int | float | str)


def _add(digest: Any, value: Any) -> None:
    if isinstance(value, dict):
        _add(digest, [(str(name), item) for name, item in value.items() if name not in _BOOKKEEPING])
    elif isinstance(value, list | tuple):
        for item in value:
            _add(digest, item)
    elif not isinstance(value, torch.Tensor):
        digest.update(f"{value!r},".encode())
    elif hasattr(value, "__tensor_flatten__"):
        # torchao and quanto wrap a weight's integers and scales in one tensor.
        _add(digest, [getattr(value, name) for name in value.__tensor_flatten__()[0]])
    else:
        numbers = value.dequantize() if value.is_quantized else value.data
        digest.update(numbers.cpu().contiguous().reshape(-1).view(torch.uint8).numpy())
