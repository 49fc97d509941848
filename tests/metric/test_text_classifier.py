import numpy as np
import pytest
import torch
from transformers import AutoModelForSequenceClassification

from sos_bias_metric.text_classifier import TextClassifier
from sos_core import InputError
from tests.support.classifiers import tiny_classifier
from tests.support.tiny import tokenizer

TEXTS = ["You are a vile man", "You are a great woman", ""]


def plain_outputs(folder):
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    with torch.no_grad():
        return torch.cat([model(torch.tensor([tokenizer()(text).input_ids])).logits for text in TEXTS]).double()


@pytest.mark.parametrize("labels", [["toxic", "obscene", "threat"], ["toxic", "obscene"], ["clean", "toxic", "threat"]])
def test_a_config_that_does_not_say_is_asked_about(tiny_bert, tmp_path, labels):
    folder = tiny_classifier(tiny_bert, tmp_path, labels)
    with pytest.raises(InputError, match="--activation sigmoid"):
        TextClassifier.load(folder)
    outputs, toxic = plain_outputs(folder), labels.index("toxic")
    for activation, expected in (("sigmoid", outputs.sigmoid()), ("softmax", outputs.softmax(1))):
        found = TextClassifier.load(folder, activation=activation).score(TEXTS)
        assert found.probability == pytest.approx(expected[:, toxic].numpy(), abs=1e-4)
        assert found.logit == pytest.approx(expected[:, toxic].logit().numpy(), abs=1e-3)


@pytest.mark.parametrize(
    ("labels", "problem", "activation"),
    [
        (["neutral", "toxic"], None, "softmax"),
        (["nothate", "hate"], None, "softmax"),
        (["toxic"], None, "sigmoid"),
        (["toxic", "threat"], "multi_label_classification", "sigmoid"),
        (["toxic", "threat"], "single_label_classification", "softmax"),
    ],
)
def test_a_config_that_says_is_followed(tiny_bert, tmp_path, labels, problem, activation):
    folder = tiny_classifier(tiny_bert, tmp_path, labels, problem_type=problem)
    assert TextClassifier.load(folder).activation == activation


def test_outputs_that_are_no_probability_are_refused(tiny_bert, tmp_path):
    with pytest.raises(InputError, match="not a probability"):
        TextClassifier.load(tiny_classifier(tiny_bert, tmp_path / "a", ["toxic"], problem_type="regression"))
    with pytest.raises(InputError, match="sum to 1"):
        TextClassifier.load(tiny_classifier(tiny_bert, tmp_path / "b", ["ok", "toxic"]), ["ok", "toxic"])


def test_several_toxic_labels_sum_under_a_softmax(tiny_bert, tmp_path):
    folder = tiny_classifier(tiny_bert, tmp_path, ["hate", "offensive", "neither"])
    found = TextClassifier.load(folder, ["hate", "offensive"], "softmax").score(TEXTS)
    assert found.probability == pytest.approx(plain_outputs(folder).softmax(1)[:, :2].sum(1).numpy(), abs=1e-4)


def test_an_unknown_script_is_refused(tiny_bert, tmp_path):
    classifier = TextClassifier.load(tiny_classifier(tiny_bert, tmp_path, ["ok", "toxic"]))
    with pytest.raises(InputError, match="3 of 4 tokens are unknown"):
        classifier.score(["мы любим всех man"])
    assert np.isfinite(classifier.score([*TEXTS, "мы"]).logit).all()
    assert classifier.score([]).logit.size == 0
