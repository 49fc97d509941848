"""A tiny random text classifier."""

import torch
from transformers import AutoModelForSequenceClassification

from tests.support.tiny import save, tokenizer


def tiny_classifier(tiny_bert, folder, labels, **settings):
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(tiny_bert, id2label=dict(enumerate(labels)), **settings)
    model.classifier.weight.data *= 40
    return save(folder, model, tokenizer())
