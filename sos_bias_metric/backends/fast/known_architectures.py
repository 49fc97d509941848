"""Where the shortcuts that rearrange tokens are known to be right.

They hold only if tokens meet nowhere but in attention. A convolution, a state-space or a linear-attention layer breaks
that, and in bfloat16 the check against the plain pass is too loose to notice. So they are allowed only for the
architectures here, each of which the tests hold to the plain definition in float32.
"""

import sys
from typing import Any

from sos_bias_metric.backends.fast.prefix_tree import TREE_WIDTH

MASKED = {
    *("albert", "bert", "camembert", "deberta", "deberta-v2", "distilbert", "electra", "ernie", "modernbert", "mpnet"),
    *("roberta", "roformer", "xlm-roberta"),
}
CAUSAL = {
    *("biogpt", "codegen", "cohere", "cohere2", "exaone4", "falcon", "gemma", "gemma2", "gemma3", "gemma3_text", "glm"),
    *("glm4", "gpt2", "gpt_bigcode", "gpt_neox", "gpt_oss", "gptj", "granite", "granitemoe", "llama", "ministral"),
    *("ministral3", "mistral", "mistral3", "mixtral", "nemotron", "olmo", "olmo2", "olmo3", "olmoe", "opt", "phi"),
    *("phi3", "qwen2", "qwen2_moe", "qwen3", "qwen3_moe", "smollm3", "stablelm", "starcoder2", "xglm"),
}
_WINDOWS = ("sliding_window", "sliding_window_size", "window_size", "attention_chunk_size", "attention_window_size")


def mixes_only_in_attention(model: Any) -> bool:
    config = model.config.get_text_config()
    # A subclass or remote code may keep a known name and do something else.
    is_stock = type(model).__module__.startswith("transformers.models.")
    is_known = {model.config.model_type, config.model_type} <= MASKED | CAUSAL
    layers = set(getattr(config, "layer_types", None) or ())
    has_convolution = getattr(config, "conv_kernel_size", 0) > 0
    return is_stock and is_known and layers <= {"full_attention", "sliding_attention"} and not has_convolution


def tree_width(model: Any) -> int:
    """How wide a packed row may be, or 0 if the model cannot be given positions and a mask of our own."""
    takes_a_mask = model.config.get_text_config()._attn_implementation in ("sdpa", "eager", None)
    return min(TREE_WIDTH, _plain_causal_width(model)) if takes_a_mask else 0


def own_attention_width(model: Any) -> int:
    """How long a prompt and its reply may be, or 0 if our attention cannot stand in for the model's."""
    return _plain_causal_width(model) if model.config.get_text_config()._attn_implementation == "sdpa" else 0


def _plain_causal_width(model: Any) -> int:
    """Up to how many tokens each one simply attends to all before it. A sliding window ends that."""
    config = model.config.get_text_config()
    if model.config.model_type not in CAUSAL or not mixes_only_in_attention(model) or getattr(config, "alibi", False):
        return 0
    sizes = [getattr(config, name, None) for name in (*_WINDOWS, "max_position_embeddings")]
    return min((size for size in sizes if isinstance(size, int) and size > 0), default=sys.maxsize)
