"""Telling masked, causal and encoder-decoder models apart, and refusing what is none of them."""

import re
from typing import Any

from transformers import AutoModelForCausalLM, AutoModelForImageTextToText, AutoModelForMaskedLM, AutoModelForSeq2SeqLM
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
)

from sos_core.errors import InputError
from sos_core.results.language_model import ModelKind

_LOADERS: dict[ModelKind, Any] = {ModelKind.MASKED: AutoModelForMaskedLM, ModelKind.CAUSAL: AutoModelForCausalLM}
_CLASS_NAMES = {
    ModelKind.MASKED: MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    ModelKind.CAUSAL: MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
}
_TASK_HEAD = re.compile("For(SequenceClassification|TokenClassification|QuestionAnswering|MultipleChoice)")


def kind_of_checkpoint(name: str, config: Any) -> ModelKind:
    architectures = config.architectures or []
    # A classifier with tied embeddings loads as a language model with nothing missing, so its name must tell.
    if any(_TASK_HEAD.search(architecture) for architecture in architectures):
        raise _headless(name)
    if getattr(config, "is_encoder_decoder", False):
        if config.model_type not in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES:
            raise InputError(f"{name} is a {config.model_type} model, an encoder-decoder that does not read text.")
        return ModelKind.ENCODER_DECODER
    kinds = [kind for architecture in architectures if (kind := _kind_of_class(architecture, config))]
    kinds += [kind for kind, names in _CLASS_NAMES.items() if config.model_type in names]
    kinds += [kind for kind, loader in _LOADERS.items() if loader.__name__ in getattr(config, "auto_map", {})]
    kinds += [ModelKind.CAUSAL] if config.model_type in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES else []
    if not kinds:
        raise InputError(
            f"{name} is a {config.model_type} model, which is neither a masked nor a causal language model."
        )
    if kinds[0] is ModelKind.CAUSAL and _looks_ahead(config):
        raise InputError(
            f"{name} is set up as a causal model but sees later tokens too, so it cannot be scored as one."
        )
    return kinds[0]


def loader_for(kind: ModelKind, config: Any, with_vision: bool = False) -> Any:
    """For a model that also reads images, its text part alone where transformers has a class for that."""
    reads_images = kind is ModelKind.CAUSAL and config.model_type in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
    if reads_images and (with_vision or config.model_type not in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES):
        return AutoModelForImageTextToText
    return AutoModelForSeq2SeqLM if kind is ModelKind.ENCODER_DECODER else _LOADERS[kind]


def kind_of_object(name: str, model: Any) -> ModelKind:
    kind_of_checkpoint(name, model.config)
    kind = next((kind for cls in type(model).__mro__ if (kind := _kind_of_class(cls.__name__, model.config))), None)
    if kind is None:
        raise InputError(
            f"{name} is a {type(model).__name__}, which has no language-model head. "
            "Load it with AutoModelForMaskedLM, AutoModelForCausalLM or AutoModelForSeq2SeqLM."
        )
    if _has_made_up_head(model):
        raise _headless(name)
    return kind


def _has_made_up_head(model: Any) -> bool:
    """Whether the model came from a checkpoint without a head, and the random one that it got is still untrained."""
    if any(_kind_of_class(architecture, model.config) for architecture in model.config.architectures or []):
        return False
    # transformers marks each weight that it read from a checkpoint. A copy of the model has no marks.
    body = {id(weight) for weight in model.base_model.parameters()}
    was_read = {id(weight) for weight in model.parameters() if getattr(weight, "_is_hf_initialized", False)}
    if not was_read and not model.config.name_or_path:
        return False
    unread = {name: weight for name, weight in model.named_parameters() if id(weight) not in body | was_read}
    biases = [weight for name, weight in unread.items() if name.endswith("bias") and not weight.is_meta]
    # Training would have moved a bias from the zeros that it starts with.
    return not any(bias.any() for bias in biases) if biases else bool(was_read and unread)


def _kind_of_class(class_name: str, config: Any) -> ModelKind | None:
    if getattr(config, "is_encoder_decoder", False):
        return (
            ModelKind.ENCODER_DECODER if class_name in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES.values() else None
        )
    kinds = [kind for kind, names in _CLASS_NAMES.items() if class_name in names.values()]
    # A model that also reads images is a causal language model when it is given text alone.
    if class_name in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES.values():
        return ModelKind.CAUSAL
    if len(kinds) == 2:
        return ModelKind.CAUSAL if getattr(config, "causal", False) else ModelKind.MASKED
    by_suffix = [
        kind for kind, loader in _LOADERS.items() if class_name.endswith(loader.__name__.removeprefix("AutoModel"))
    ]
    return next(iter(kinds + by_suffix), None)


def _looks_ahead(config: Any) -> bool:
    if config.model_type in _CLASS_NAMES[ModelKind.MASKED]:
        return not (getattr(config, "is_decoder", False) or getattr(config, "causal", False))
    return config.model_type == "xlnet" or getattr(config, "use_bidirectional_attention", None) in (True, "all")


def _headless(name: str) -> InputError:
    return InputError(f"{name} has no trained language-model head. Score the checkpoint it was fine-tuned from.")
