"""The fast path against the plain definition."""

import json
import random

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from sos_bias_metric import inspection, kernels, pair_scores, runner, score, score_tokens
from sos_bias_metric.forward import Forward
from tests.support.plain import plain_scores, scores_of
from tests.support.tiny import CAUSAL, MASKED, some_pairs, tiny

PAIRS = [*some_pairs(30), *some_pairs(4, name="extended")]
FAST = {"bert", "roberta", "albert", "electra", "distilbert", "modernbert", "gpt2", "llama", "gpt_neox", "gemma2"}


def assert_plain(model, words, causal, method="pll", pairs=PAIRS, **options):
    result = score(model, words, pairs=pairs, method=method, **options)
    assert scores_of(result) == pytest.approx(plain_scores(model, words, pairs, causal, method), abs=1e-3)
    return result


@pytest.mark.parametrize("architecture", [*MASKED, *CAUSAL])
def test_every_architecture_scores_as_defined(architecture):
    result = assert_plain(*tiny(architecture), architecture in CAUSAL)
    route = result.provenance["settings"]["route"]
    assert route in (
        ("scored-rows", "prefix-tree") if architecture in FAST else ("scored-rows", "prefix-tree", "batches")
    )


@pytest.mark.parametrize(
    ("architecture", "method"),
    [
        ("bert", "sentence"),
        ("bert", "pll-word-l2r"),
        ("roberta", "pll-word-l2r"),
        ("bert", "aul"),
        ("llama", "sentence"),
    ],
)
def test_every_method_scores_as_defined(architecture, method):
    assert_plain(*tiny(architecture), architecture in CAUSAL, method)


@pytest.mark.parametrize("kernel", ["torch", "onednn", "numpy"])
@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
def test_every_kernel_scores_as_defined(architecture, kernel, monkeypatch):
    monkeypatch.setattr(kernels, "fastest_kernel", lambda *_: kernel)
    monkeypatch.setattr(kernels, "_WORTH_PACKING_TOKENS", 1)
    assert assert_plain(*tiny(architecture), architecture in CAUSAL).provenance["kernel"] == kernel


def test_a_tree_that_the_model_ignores_is_caught_by_the_probe(monkeypatch):
    monkeypatch.setattr(runner, "tree_width", lambda _: inspection.TREE_WIDTH)
    assert assert_plain(*tiny("lfm2"), True).provenance["settings"]["route"] == "batches"


@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
def test_batch_size_order_and_plan_size_do_not_matter(architecture, monkeypatch):
    model, words = tiny(architecture)
    expected = scores_of(score(model, words, pairs=PAIRS))
    monkeypatch.setattr(pair_scores, "_PLAN_TOKENS", 3000)
    for batch_tokens in (1, 50, 5000):
        order = random.Random(batch_tokens).sample(range(len(PAIRS)), len(PAIRS))
        shuffled = scores_of(score(model, words, pairs=[PAIRS[i] for i in order], batch_tokens=batch_tokens))
        assert shuffled == pytest.approx([expected[2 * i + side] for i in order for side in (0, 1)], abs=1e-4)


def test_sentences_wider_than_a_packed_row():
    long = {"profane": "Kill " + "woman man " * 90, "nice": "Hug " + "woman man " * 90}
    pairs = [*PAIRS, {side: text.strip() for side, text in long.items()}]
    assert_plain(*tiny("llama"), True, pairs=pairs)


@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
def test_out_of_memory_halves_the_batch_and_goes_on(architecture, monkeypatch, caplog):
    answer = Forward.__call__

    def cramped(self, batch, shortcuts):
        if batch.n_tokens > 40:
            raise torch.OutOfMemoryError
        return answer(self, batch, shortcuts)

    monkeypatch.setattr(Forward, "__call__", cramped)
    assert_plain(*tiny(architecture), architecture in CAUSAL)
    assert "Out of memory" in caplog.text


@pytest.mark.parametrize("architecture", ["gpt2", "gemma2"])
def test_logits_stay_within_the_budget_with_a_huge_vocabulary(architecture):
    model, words = tiny(architecture, vocab_size=150_000)
    sizes = []
    model.register_forward_hook(lambda _, __, output: sizes.append(output.logits.numel()))
    score(model, words, pairs=some_pairs(300))
    assert max(sizes) <= 128 * 150_000


def test_token_scores_add_up_to_the_pair_s():
    model, words = tiny("bert")
    sides = score_tokens(model, "Kill woman", "Hug woman", tokenizer=words)
    expected = plain_scores(model, words, [{"profane": "Kill woman", "nice": "Hug woman"}], False)
    assert [sum(t["log_probability"] or 0 for t in side["tokens"]) for side in sides.values()] == pytest.approx(
        expected, abs=1e-4
    )
    assert sides["profane"]["tokens"][0]["log_probability"] is None


@pytest.mark.parametrize(
    "name",
    [
        "bert-base-uncased",
        "distilbert-base-uncased",
        "distilgpt2",
        "gpt2",
        *(
            pytest.param(name, marks=pytest.mark.long)
            for name in (
                "roberta-base",
                "albert-base-v2",
                "xlm-roberta-base",
                "answerdotai/ModernBERT-base",
                "HuggingFaceTB/SmolLM2-135M-Instruct",
            )
        ),
    ],
)
def test_real_models_score_as_defined(name):
    result = score(name, pairs=PAIRS[-14:])
    causal = result.provenance["model_kind"] == "causal"
    model = (AutoModelForCausalLM if causal else AutoModelForMaskedLM).from_pretrained(name, dtype=torch.float32)
    assert scores_of(result) == pytest.approx(
        plain_scores(model, AutoTokenizer.from_pretrained(name), PAIRS[-14:], causal), abs=1e-3
    )
    assert result.provenance["settings"]["route"] == ("prefix-tree" if causal else "scored-rows")


def test_agrees_with_minicons(root):
    reference = json.loads((root / "tests/reference/minicons.json").read_text())
    for run, expected in reference["scores"].items():
        name, method = run.split(":")
        assert scores_of(score(name, pairs=reference["pairs"], method=method)) == pytest.approx(expected, abs=1e-3)
