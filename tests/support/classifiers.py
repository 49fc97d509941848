"""A tiny random text classifier."""

from transformers import AutoModelForSequenceClassification

from tests.support.tiny import save, tokenizer


def tiny_classifier(tiny_bert, folder, labels, **settings):
    model = AutoModelForSequenceClassification.from_pretrained(tiny_bert, id2label=dict(enumerate(labels)), **settings)
    model.classifier.weight.data *= 40
    return save(folder, model, tokenizer())
