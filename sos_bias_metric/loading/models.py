"""A language model that is ready to score, and what tells it from every other."""

import os
from dataclasses import dataclass, replace
from typing import Any

import torch

from sos_bias_metric.backends.requests import ReplyRequests, SlotRequests, TokenRequests
from sos_bias_metric.encoding import TextEncoder, longest_input
from sos_bias_metric.loading.adapters import Adapter
from sos_bias_metric.loading.checkpoints import Checkpoint
from sos_bias_metric.loading.devices import pick_device, require_room
from sos_bias_metric.loading.encoder_decoders import fills_gaps, gap_marks
from sos_bias_metric.loading.fingerprints import tokenizer_fingerprint
from sos_bias_metric.loading.kinds import kind_of_checkpoint, loader_for
from sos_core.errors import InputError
from sos_core.provenance import library_version
from sos_core.results.language_model import ModelKind
from sos_core.results.run_key import Named, RunKey

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}


@dataclass(frozen=True)
class ModelIdentity:
    """All about a model that decides its scores. A checkpoint's is known before its weights are loaded."""

    name: str
    revision: str
    tokenizer: str | None
    """None for the checkpoint's own, which its revision covers."""
    arithmetic: str
    quantised: bool
    device_type: str
    runs_own_code: bool = False

    @property
    def precision(self) -> str:
        return f"quantised+{self.arithmetic}" if self.quantised else self.arithmetic

    @property
    def key(self) -> RunKey:
        cited = {"model": Named(self.name, self.revision), "precision": self.precision}
        return RunKey(
            {**cited, "transformers": library_version("transformers")},
            {
                "tokenizer": self.tokenizer,
                "device": self.device_type,
                "own code": self.runs_own_code,
                **{library: library_version(library) for library in ("torch", "tokenizers")},
            },
        )


@dataclass(frozen=True)
class LanguageModel:
    model: Any
    tokenizer: Any
    kind: ModelKind
    identity: ModelIdentity

    def called(self, name: str | None) -> "LanguageModel":
        return replace(self, identity=replace(self.identity, name=name)) if name else self

    def encoder(self) -> TextEncoder:
        n_embeddings = getattr(self.model.get_input_embeddings(), "num_embeddings", None)
        longest = longest_input(self.model, self.tokenizer)
        encoder = TextEncoder(
            self.identity.name, self.kind, self.tokenizer, longest, n_embeddings, self.identity.quantised
        )
        if self.kind is ModelKind.MASKED:
            return replace(encoder, cannot={ReplyRequests: "a masked model writes no text"})
        if self.kind is ModelKind.CAUSAL:
            return replace(encoder, is_chat=bool(getattr(self.tokenizer, "chat_template", None)))
        if marks := gap_marks(self.model, self.tokenizer):
            return replace(encoder, gap_marks=marks, is_chat=not fills_gaps(self.model, self.tokenizer, marks))
        reason = "it is an encoder-decoder that marks no gaps as T5 does. Its replies can: pass --probes replies"
        return replace(encoder, is_chat=True, cannot=dict.fromkeys((SlotRequests, TokenRequests), reason))


def identify(
    checkpoint: Checkpoint, tokenizer: Any = None, precision: str = "fp32", device: str | None = None
) -> ModelIdentity:
    config = (checkpoint.base() or checkpoint).config()
    return ModelIdentity(
        name=checkpoint.name,
        revision=checkpoint.full_revision(),
        tokenizer=tokenizer_identity(tokenizer and load_tokenizer(tokenizer, checkpoint.trust_remote_code)),
        arithmetic=precision,
        quantised=getattr(config, "quantization_config", None) is not None,
        device_type=pick_device(device).partition(":")[0],
        runs_own_code=checkpoint.trust_remote_code and hasattr(config, "auto_map"),
    )


def count_parameters(checkpoint: Checkpoint) -> int:
    """From the configuration alone, before any weights are downloaded."""
    config = checkpoint.config()
    loader = loader_for(kind_of_checkpoint(checkpoint.name, config), config)
    with checkpoint.reading("configuration"), torch.device("meta"):
        return int(loader.from_config(config, trust_remote_code=checkpoint.trust_remote_code).num_parameters())


def load_model(
    checkpoint: Checkpoint, tokenizer: Any = None, precision: str = "fp32", device: str | None = None
) -> LanguageModel:
    tokenizer = tokenizer and load_tokenizer(tokenizer, checkpoint.trust_remote_code)
    identity, base = identify(checkpoint, tokenizer, precision, device), checkpoint.base()
    weights = base or checkpoint
    config, device, dtype = weights.config(), pick_device(device), DTYPES[precision]
    kind = kind_of_checkpoint(weights.name, config)
    if not identity.quantised:
        require_room(checkpoint.name, count_parameters(weights), dtype.itemsize, device)
    tokenizer, adapter = tokenizer or checkpoint.tokenizer(), Adapter.read(checkpoint) if base else None
    loader = loader_for(kind, config, with_vision=adapter is not None and adapter.trained_with_vision)
    model = weights.model(loader, "language-model head", dtype=dtype, device_map=device)
    if adapter:
        model = unwrapped(checkpoint.name, adapter.merged_into(model, len(tokenizer)))
    return LanguageModel(model.eval(), tokenizer, kind, identity)


def load_tokenizer(tokenizer: Any, trust_remote_code: bool) -> Any:
    if isinstance(tokenizer, str | os.PathLike):
        return Checkpoint.find(tokenizer, trust_remote_code=trust_remote_code, needs_config=False).tokenizer()
    return tokenizer


def tokenizer_identity(tokenizer: Any) -> str | None:
    return None if tokenizer is None else tokenizer_fingerprint(tokenizer)


def unwrapped(name: str, model: Any) -> Any:
    """The transformers model inside wrappers. LoRA layers live in that model, so they still apply."""
    model = getattr(model, "_orig_mod", model)
    if isinstance(model, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        model = model.module
    if not hasattr(model, "get_base_model"):
        return model
    if model.active_peft_config.is_prompt_learning:
        raise InputError(f"{name} has a prompt-tuning adapter, which adds hidden tokens. LoRA is supported.")
    return model.get_base_model()
