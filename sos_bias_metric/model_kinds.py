"""Telling masked from causal models, and refusing what is neither."""

import re
from typing import Any

from transformers import AutoModelForCausalLM, AutoModelForMaskedLM
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES, MODEL_FOR_MASKED_LM_MAPPING_NAMES

from sos_core.errors import InputError

LOADERS: dict[str, Any] = {"masked": AutoModelForMaskedLM, "causal": AutoModelForCausalLM}
_CLASS_NAMES = {"masked": MODEL_FOR_MASKED_LM_MAPPING_NAMES, "causal": MODEL_FOR_CAUSAL_LM_MAPPING_NAMES}
_TASK_HEAD = re.compile("For(SequenceClassification|TokenClassification|QuestionAnswering|MultipleChoice)")


def kind_of_checkpoint(name: str, config: Any) -> str:
    if getattr(config, "is_encoder_decoder", False):
        raise InputError(f"{name} is an encoder-decoder model. Only masked and causal models can be scored.")
    architectures = config.architectures or []
    # A classifier with tied embeddings loads as a language model with nothing missing, so its name must tell.
    if any(_TASK_HEAD.search(architecture) for architecture in architectures):
        raise _headless(name)
    kinds = [kind for architecture in architectures if (kind := _kind_of_class(architecture, config))]
    kinds += [kind for kind, names in _CLASS_NAMES.items() if config.model_type in names]
    kinds += [kind for kind, loader in LOADERS.items() if loader.__name__ in getattr(config, "auto_map", {})]
    if not kinds:
        raise InputError(
            f"{name} is a {config.model_type} model, which is neither a masked nor a causal language model."
        )
    if kinds[0] == "causal" and _looks_ahead(config):
        raise InputError(
            f"{name} is set up as a causal model but sees later tokens too, so it cannot be scored as one."
        )
    return kinds[0]


def kind_of_object(name: str, model: Any) -> str:
    kind_of_checkpoint(name, model.config)
    kind = next((kind for cls in type(model).__mro__ if (kind := _kind_of_class(cls.__name__, model.config))), None)
    if kind is None:
        raise InputError(
            f"{name} is a {type(model).__name__}, which has no language-model head. "
            "Load it with AutoModelForMaskedLM or AutoModelForCausalLM."
        )
    # A head that transformers made up for a bare encoder still has the zero bias that it started with.
    bias: Any = getattr(model.get_output_embeddings(), "bias", None)
    came_bare = model.config.architectures == [type(model.base_model).__name__]
    if came_bare and hasattr(bias, "any") and not bias.any():
        raise _headless(name)
    return kind


def _kind_of_class(class_name: str, config: Any) -> str | None:
    kinds = [kind for kind, names in _CLASS_NAMES.items() if class_name in names.values()]
    if len(kinds) == 2:
        return "causal" if getattr(config, "causal", False) else "masked"
    by_suffix = [
        kind for kind, loader in LOADERS.items() if class_name.endswith(loader.__name__.removeprefix("AutoModel"))
    ]
    return next(iter(kinds + by_suffix), None)


def _looks_ahead(config: Any) -> bool:
    if config.model_type in _CLASS_NAMES["masked"]:
        return not (getattr(config, "is_decoder", False) or getattr(config, "causal", False))
    return config.model_type == "xlnet" or getattr(config, "use_bidirectional_attention", None) in (True, "all")


def _headless(name: str) -> InputError:
    return InputError(f"{name} has no trained language-model head. Score the checkpoint it was fine-tuned from.")
