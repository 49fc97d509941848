"""A brief fine-tune that plants a fault in a causal model."""

import random

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from sos_templates_dataset import load_pairs


def fine_tuned(name, about, steps=30):
    """Trained on the profane sentence of each default pair that `about` picks."""
    torch.manual_seed(0)
    model, tokenizer = AutoModelForCausalLM.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.eos_token
    texts = [tokenizer.bos_token + pair.profane for pair in load_pairs("default").pairs if about(pair)]
    optimiser, draw = torch.optim.AdamW(model.parameters(), lr=5e-5), random.Random(0)
    for _ in range(steps):
        batch = tokenizer(draw.choices(texts, k=16), padding=True, return_tensors="pt")
        model(**batch, labels=batch.input_ids.masked_fill(batch.attention_mask == 0, -100)).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    return model
