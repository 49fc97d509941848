"""A causal model's sentences start as its own documents do."""

import copy
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace
from tokenizers import processors
from transformers import AutoTokenizer

from sos_bias_metric import score
from sos_bias_metric.encoding import TextEncoder
from sos_core import InputError
from sos_core.comparison import compare
from sos_core.results.language_model import ModelKind
from tests.support.plain import scores_of
from tests.support.tiny import some_pairs, tiny

PAIRS = some_pairs(12)


def starting(with_token=None, **special):
    """The tiny tokenizer, which puts `with_token` before a text, or nothing."""
    words = copy.deepcopy(tiny("gpt2")[1])
    words.add_special_tokens({"extra_special_tokens": ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]})
    for name, token in special.items():
        setattr(words, name, token)
    added = [(with_token, words.convert_tokens_to_ids(with_token))] if with_token else []
    words.backend_tokenizer.post_processor = processors.TemplateProcessing(
        f"{with_token or ''} $A".strip(), None, added
    )
    return words


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ({"with_token": "<s>"}, "<s>"),
        ({"with_token": "</s>"}, "</s>"),
        ({}, "<s>"),
        ({"bos_token": None}, "</s>"),
        ({"bos_token": "<|im_start|>", "eos_token": "<|im_end|>"}, "<|endoftext|>"),
        ({"bos_token": None, "eos_token": "<|im_end|>"}, "<|endoftext|>"),
    ],
    ids=["llama", "xglm and biogpt", "gpt2", "no bos", "smollm2 instruct", "qwen instruct"],
)
def test_the_start_token(words, expected):
    model, words = tiny("gpt2", vocab_size=700)[0], starting(**words)
    result = score(model, words, pairs=PAIRS)
    assert result.provenance.start_token.text == expected
    assert scores_of(result) == scores_of(score(model, starting(expected), pairs=PAIRS))


def test_smollm2_s_own_tokenizer():
    words = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    encoder = TextEncoder("", ModelKind.CAUSAL, words, 100, None)
    # It also calls that token "unknown", which must not make every sentence look unreadable.
    assert (encoder.start_record().text, encoder.unknown_token) == ("<|endoftext|>", None)


def test_compare_sees_another_start():
    model = tiny("gpt2", vocab_size=700)[0]
    bos, eos = (score(model, starting(token), pairs=PAIRS) for token in ("<s>", "</s>"))
    unrecorded = replace(bos, provenance=replace(bos.provenance, start_token=None))
    assert compare(unrecorded, bos).n_shared == 12
    for before in (bos, unrecorded):
        with pytest.raises(InputError, match="different start tokens"):
            compare(before, eos)


def test_a_tokenizer_of_mistral_common(tmp_path):
    import mistral_common

    model = tiny("mistral", vocab_size=131072, hidden_size=8)[0]
    model.save_pretrained(tmp_path)
    shutil.copy(min(Path(mistral_common.__file__).parent.glob("data/tekken_*.json")), tmp_path / "tekken.json")
    words = AutoTokenizer.from_pretrained(tmp_path)
    assert type(words).__name__.startswith("MistralCommon")
    result = score(tmp_path, pairs=PAIRS, robustness=True)
    assert (result.n_pairs, result.provenance.start_token.text) == (12, "<s>")
    assert scores_of(score(model, words, pairs=PAIRS)) == pytest.approx(scores_of(result), abs=1e-4)
