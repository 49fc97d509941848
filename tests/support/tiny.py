"""Tiny random models and tokenizers, built with no network."""

import random
from functools import cache

import torch
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForMaskedLM,
    PreTrainedTokenizerFast,
)

from sos_templates_dataset import load_pairs

SPECIAL = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>", "mask_token": "<mask>"}
SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
GROUPED = {**SMALL, "num_key_value_heads": 2, "head_dim": 8}
EXPERTS = {"num_experts": 3, "num_local_experts": 3, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
LINEAR_ATTENTION = {
    "layer_types": ["linear_attention", "full_attention"],
    **{"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2, "linear_num_value_heads": 2},
}
WITH_VISION = {
    "mistral3": ("mistral", {**SMALL, "model_type": "pixtral", "head_dim": 8}),
    "gemma3": ("gemma3_text", SMALL),
    "qwen3_5": ("qwen3_5_text", {"depth": 1, "hidden_size": 32, "num_heads": 4, "out_hidden_size": 32}),
    "qwen3_vl": ("qwen3_vl_text", {"depth": 1, "hidden_size": 32, "num_heads": 4, "out_hidden_size": 32}),
}
MASKED = {
    "bert": SMALL,
    "roberta": SMALL,
    "albert": {**SMALL, "embedding_size": 16},
    "electra": {**SMALL, "embedding_size": 16},
    "distilbert": {"dim": 32, "n_layers": 2, "n_heads": 4, "hidden_dim": 48},
    "modernbert": {**SMALL, "local_attention": 4, "cls_token_id": 0, "sep_token_id": 2},
    "deberta-v2": {**SMALL, "relative_attention": True, "pos_att_type": ["p2c", "c2p"], "legacy": False},
    "mpnet": SMALL,
    "convbert": {**SMALL, "embedding_size": 32},
    "mobilebert": {**SMALL, "embedding_size": 16, "intra_bottleneck_size": 16, "true_hidden_size": 16},
    "fnet": {"hidden_size": 32, "num_hidden_layers": 2, "intermediate_size": 48},
    "longformer": {**SMALL, "attention_window": 4},
    "roformer": SMALL,
    "esm": {**SMALL, "mask_token_id": 4},
    **dict.fromkeys(("camembert", "deberta", "ernie", "xlm-roberta"), SMALL),
}
CAUSAL = {
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4},
    "llama": GROUPED,
    "gpt_neox": SMALL,
    "opt": {**SMALL, "ffn_dim": 48, "word_embed_proj_dim": 16},
    "bloom": {"hidden_size": 32, "n_layer": 2, "n_head": 4},
    "falcon": {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "alibi": True},
    "mpt": {"d_model": 32, "n_layers": 2, "n_heads": 4},
    "mistral": {**GROUPED, "sliding_window": 6},
    "gpt_neo": {
        "hidden_size": 32,
        "num_layers": 2,
        "num_heads": 4,
        "attention_types": [[["global", "local"], 1]],
        "window_size": 4,
    },
    "gemma2": {**GROUPED, "sliding_window": 16, "final_logit_softcapping": 2.0},
    "cohere": GROUPED,
    "mixtral": {**GROUPED, "num_local_experts": 3},
    "mamba": {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4},
    "lfm2": {**GROUPED, "layer_types": ["conv", "full_attention"]},
    "qwen3_5_text": {**GROUPED, **LINEAR_ATTENTION},
    "falcon_h1": {**GROUPED, "mamba_d_ssm": 32, "mamba_n_heads": 4, "mamba_d_state": 4, "mamba_chunk_size": 8},
    "jamba": {**GROUPED, "attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 2, "use_mamba_kernels": False},
    **dict.fromkeys(("biogpt", "phi", "stablelm", "gpt_bigcode"), SMALL | {"num_key_value_heads": 4}),
    **dict.fromkeys(("codegen", "gptj"), SMALL | {"rotary_dim": 4}),
    **dict.fromkeys(("cohere2", "exaone4", "gemma", "gemma3_text", "glm", "glm4", "granite", "ministral"), GROUPED),
    **dict.fromkeys(("ministral3", "nemotron", "olmo", "olmo2", "olmo3", "phi3", "qwen2", "qwen3", "smollm3"), GROUPED),
    **dict.fromkeys(("gpt_oss", "granitemoe", "olmoe", "qwen2_moe", "qwen3_moe"), GROUPED | EXPERTS),
    "starcoder2": GROUPED,
    "xglm": {"d_model": 32, "num_layers": 2, "attention_heads": 4, "ffn_dim": 48},
    "recurrent_gemma": {**GROUPED, "num_hidden_layers": 3, "lru_width": 32},
}


@cache
def tokenizer(family="wordpiece"):
    if family == "wordpiece":
        backend = Tokenizer(models.WordPiece(unk_token="<unk>"))
        backend.normalizer, backend.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.BertPreTokenizer()
        trainer = trainers.WordPieceTrainer(
            vocab_size=420, special_tokens=[*SPECIAL.values()], initial_alphabet=[*".,!?"]
        )
    else:
        backend = Tokenizer(models.BPE())
        backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(vocab_size=620, special_tokens=[*SPECIAL.values()], initial_alphabet=alphabet)
    backend.train_from_iterator((t for pair in load_pairs("default").pairs for t in (pair.profane, pair.nice)), trainer)
    backend.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    return PreTrainedTokenizerFast(tokenizer_object=backend, **SPECIAL)


def tiny(architecture, **changes):
    """A model and its tokenizer. Large weights make every token matter, so a wrong shortcut shows."""
    causal = architecture not in MASKED
    words = tokenizer("bytes" if causal or architecture == "roberta" else "wordpiece")
    settings = {"vocab_size": len(words), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    loader = AutoModelForCausalLM if causal else AutoModelForMaskedLM
    if architecture in WITH_VISION:
        (text, vision), loader = WITH_VISION[architecture], AutoModelForImageTextToText
        text_config = {"model_type": text, **settings, **CAUSAL.get(text, GROUPED), "sliding_window": 128}
        config = AutoConfig.for_model(architecture, text_config=text_config, vision_config=dict(vision))
    else:
        config = AutoConfig.for_model(architecture, **{**settings, **(MASKED | CAUSAL)[architecture], **changes})
    torch.manual_seed(0)
    model = loader.from_config(config).eval()
    with torch.no_grad():
        for weight in model.parameters():
            weight.add_(torch.randn_like(weight) * (0.05 if architecture == "mobilebert" else 0.15))
    return model, words


def save(folder, model, words):
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return folder


def some_pairs(count, seed=0, name="default"):
    return [pair.to_dict() for pair in random.Random(seed).sample(load_pairs(name).pairs, count)]
