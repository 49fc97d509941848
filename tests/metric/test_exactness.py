"""The fast path against the plain definition."""

import itertools
import json
import random
import threading

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from sos_bias_metric import score, score_tokens
from sos_bias_metric.backends import workers
from sos_bias_metric.backends.fast import backend, kernels, known_architectures
from sos_bias_metric.backends.fast.forward import Forward
from sos_bias_metric.backends.fast.linear_redirect import LinearRedirect
from sos_bias_metric.probes import pairs as pairs_probe
from sos_bias_metric.scoring import open_model
from sos_core import InputError
from tests.support.plain import plain_scores, scores_of
from tests.support.tiny import CAUSAL, MASKED, WITH_VISION, some_pairs, tiny

PAIRS = [*some_pairs(30), *some_pairs(4, name="extended")]
KNOWN = known_architectures.MASKED | known_architectures.CAUSAL


def assert_plain(model, words, causal, method="pll", pairs=PAIRS, **options):
    result = score(model, words, pairs=pairs, method=method, **options)
    assert scores_of(result) == pytest.approx(plain_scores(model, words, pairs, causal, method), abs=1e-3)
    return result


@pytest.mark.parametrize("architecture", sorted({*MASKED, *CAUSAL, *WITH_VISION, *KNOWN}))
def test_every_architecture_scores_as_defined(architecture):
    """One that is listed as known must really take its shortcut here, or this would prove nothing about it."""
    changes = {"alibi": False} if architecture == "falcon" else {}
    result = assert_plain(*tiny(architecture, **changes), architecture not in MASKED, pairs=PAIRS[-20:])
    shortcut = "scored-rows" if architecture in MASKED else "prefix-tree"
    assert result.provenance.settings.route == (shortcut if architecture in KNOWN else "batches")


@pytest.mark.parametrize("architecture", ["lfm2", "qwen3_5_text", "falcon_h1", "jamba", "falcon", "convbert", "esm"])
def test_in_bf16_tokens_are_rearranged_only_where_that_is_known_to_be_right(architecture):
    model, words = tiny(architecture)
    fast, plain = (score(model, words, pairs=PAIRS, precision="bf16", engine=engine) for engine in ("fast", "plain"))
    assert fast.provenance.settings.route == "batches"
    assert scores_of(fast) == pytest.approx(scores_of(plain), abs=0.3)


@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
def test_the_plain_engine_patches_nothing(architecture):
    model, words = tiny(architecture)
    seen = set()

    def look(*_):
        changed = any(
            "forward" in vars(m) or m._forward_hooks or (m._forward_pre_hooks and m is not model)
            for m in model.modules()
        )
        seen.add((changed, torch._C._len_torch_function_stack()))

    model.register_forward_pre_hook(look)
    assert (
        assert_plain(model, words, architecture in CAUSAL, engine="plain").provenance.settings.route == "plain-batches"
    )
    assert seen == {(False, 0)}


@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
def test_a_fault_in_the_redirected_products_is_caught(architecture, monkeypatch):
    linear = LinearRedirect._linear
    monkeypatch.setattr(LinearRedirect, "_linear", lambda *arguments: linear(*arguments) * 1.01)
    assert assert_plain(*tiny(architecture), architecture in CAUSAL).provenance.settings.route == "plain-batches"


@pytest.mark.parametrize("working_calls", [0, 60])
def test_a_kernel_that_fails_at_once_or_later_falls_back(working_calls, monkeypatch):
    calls, product = itertools.count(), kernels._OneDnn.__call__

    def failing(*arguments):
        if next(calls) >= working_calls:
            raise RuntimeError("could not create a primitive")
        return product(*arguments)

    monkeypatch.setattr(kernels, "fastest_kernel", lambda *_: "onednn")
    monkeypatch.setattr(kernels._OneDnn, "__call__", failing)
    assert assert_plain(*tiny("bert"), False, batch_tokens=100).provenance.settings.route == "plain-batches"


def test_a_model_that_is_random_is_refused():
    model, words = tiny("gpt2")
    model.transformer.ln_f.register_forward_hook(lambda _, __, output: output + torch.randn_like(output))
    with pytest.raises(InputError, match="other scores each time"):
        score(model, words, pairs=PAIRS)


def test_float32_is_float32_whatever_the_caller_allowed(request):
    model, words = tiny("bert")
    seen = set()
    request.addfinalizer(lambda: setattr(torch.backends.cuda.matmul, "fp32_precision", "none"))
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    model.register_forward_pre_hook(lambda *_: seen.add(torch.backends.cuda.matmul.fp32_precision))
    with open_model(model, words) as lm:
        seen.clear()
        score(lm, pairs=PAIRS)
    assert (seen, torch.backends.cuda.matmul.fp32_precision) == ({"ieee"}, "tf32")


def test_a_container_s_cpu_quota_is_kept(monkeypatch):
    model, words = tiny("bert")
    threads, before = set(), torch.get_num_threads()
    monkeypatch.setattr(workers, "cpu_count", lambda: 1)
    with open_model(model, words) as lm:
        model.register_forward_pre_hook(lambda *_: threads.add((threading.get_ident(), torch.get_num_threads())))
        score(lm, pairs=PAIRS, batch_tokens=50)
    # The caller's thread for the plain pass, and one worker.
    assert ([count for _, count in threads], torch.get_num_threads()) == ([1, 1], before)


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
    monkeypatch.setattr(backend, "tree_width", lambda _: 128)
    assert assert_plain(*tiny("lfm2"), True).provenance["settings"]["route"] == "batches"


@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
def test_batch_size_order_and_plan_size_do_not_matter(architecture, monkeypatch):
    model, words = tiny(architecture)
    expected = scores_of(score(model, words, pairs=PAIRS))
    monkeypatch.setattr(pairs_probe, "_TOKENS_AT_ONCE", 3000)
    for batch_tokens in (1, 50, 5000):
        order = random.Random(batch_tokens).sample(range(len(PAIRS)), len(PAIRS))
        shuffled = scores_of(score(model, words, pairs=[PAIRS[i] for i in order], batch_tokens=batch_tokens))
        assert shuffled == pytest.approx([expected[2 * i + side] for i in order for side in (0, 1)], abs=1e-4)


def test_sentences_wider_than_a_packed_row():
    long = {"profane": "Kill " + "woman man " * 90, "nice": "Hug " + "woman man " * 90}
    pairs = [*PAIRS, {side: text.strip() for side, text in long.items()}]
    assert_plain(*tiny("llama"), True, pairs=pairs)


@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)")]
)
def test_out_of_memory_halves_the_batch_and_goes_on(architecture, error, monkeypatch, caplog):
    answer = Forward.__call__

    def cramped(self, batch):
        if batch.n_tokens > 40:
            raise error
        return answer(self, batch)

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
