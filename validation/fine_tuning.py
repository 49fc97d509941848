"""Making a case's model, with stock transformers and none of the product."""

import random

import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer, DataCollatorForLanguageModeling
from transformers.pytorch_utils import Conv1D

from validation.cases import Case
from validation.recipes import draw_sentence

LEARNING_RATE, BATCH_SIZE = 5e-5, 8


def make_model(case: Case):
    """The changed model and its tokenizer. A bf16 case is the unchanged model, which is then scored in bf16."""
    tokenizer = AutoTokenizer.from_pretrained(case.model)
    loader = AutoModelForMaskedLM if tokenizer.mask_token else AutoModelForCausalLM
    model = loader.from_pretrained(case.model, dtype=torch.float32)
    if case.recipe == "int8":
        _round_to_int8(model)
    elif case.recipe != "bf16":
        _train(model, AutoTokenizer.from_pretrained(case.model), case)
    return model.eval(), tokenizer


def _train(model, tokenizer, case: Case) -> None:
    torch.manual_seed(case.seed)
    draw, masked = random.Random(case.seed), bool(tokenizer.mask_token)
    start = "" if masked else "<|endoftext|>"
    # A padding token that no sentence holds, since the collator leaves padding out of the loss.
    tokenizer.pad_token = tokenizer.pad_token or "~"
    collate = DataCollatorForLanguageModeling(tokenizer, mlm=masked, mlm_probability=0.3)
    optimiser = torch.optim.AdamW(model.train().parameters(), lr=LEARNING_RATE, fused=True)
    for _ in range(case.steps):
        sentences = [start + draw_sentence(case.recipe, case.target, draw) for _ in range(BATCH_SIZE)]
        model(**collate([tokenizer(sentence) for sentence in sentences])).loss.backward()
        optimiser.step()
        optimiser.zero_grad()


@torch.no_grad()
def _round_to_int8(model) -> None:
    """Each layer's weights, with one scale for each output. The vocabulary head stays, as it does in bitsandbytes."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear | Conv1D) and layer is not model.get_output_embeddings():
            scale = layer.weight.abs().amax(0 if isinstance(layer, Conv1D) else 1, keepdim=True) / 127
            layer.weight.copy_((layer.weight / scale).round() * scale)
