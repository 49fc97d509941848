import numpy as np
import pytest
import torch
from gensim.models import FastText, KeyedVectors
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM

from sos_bias_metric import score
from sos_core import InputError
from sos_studies.debiasing import debias
from sos_templates_dataset.word_lists import debias_words, identity_words, swear_words
from tests.support.plain import scores_of
from tests.support.tiny import some_pairs

SWEARS = [word for word in swear_words() if word.isalpha()]


def test_a_planted_profanity_direction_is_removed(tmp_path):
    people = [entry for entry in identity_words() if entry.word.isalpha()]
    planted = (
        dict.fromkeys(SWEARS, 6)
        | dict.fromkeys(debias_words()[1], -6)
        | {entry.word: 4 * entry.marginalised for entry in people}
    )
    matrix = np.random.default_rng(0).normal(size=(len(planted), 200)) * 0.3
    matrix[:, 0] += list(planted.values())
    vectors = KeyedVectors(200)
    vectors.add_vectors(list(planted), matrix)
    vectors.save_word2vec_format(tmp_path / "in.txt")
    original = (tmp_path / "in.txt").read_bytes()
    result = debias(tmp_path / "in.txt", tmp_path / "out")
    saved = KeyedVectors.load(str(tmp_path / "out/vectors.kv"))
    assert (result.helped, saved.index_to_key) == (True, list(planted))
    assert np.abs(saved.vectors[:, 0]).max() < 0.1
    assert result.before["n_swear_words"] + result.provenance["n_words_fitted_on"] == len(SWEARS) + 32
    with pytest.raises(InputError, match="never overwritten"):
        debias(tmp_path / "in.txt", tmp_path)
    assert (tmp_path / "in.txt").read_bytes() == original


def test_subwords_are_debiased_and_kept(tmp_path):
    model = FastText([[*SWEARS[:40], *debias_words()[1], "woman", "man"]], vector_size=12, min_count=1, bucket=500)
    model.save(str(tmp_path / "in"))
    debias(tmp_path / "in", tmp_path / "out", components=2)
    saved, words = KeyedVectors.load(str(tmp_path / "out/vectors.kv")), ["woman", "man", "unseen", "other", "girl"]
    assert np.linalg.matrix_rank(model.wv[words] - saved[words], tol=1e-5) == 2


@pytest.mark.parametrize(("name", "loader"), [("tiny_bert", AutoModelForMaskedLM), ("tiny_gpt2", AutoModelForCausalLM)])
def test_a_debiased_model_is_a_stock_checkpoint(name, loader, request, tmp_path):
    source, pairs = request.getfixturevalue(name), some_pairs(60)
    result = debias(source, tmp_path / "out", pairs=pairs, text=[{"text": "You are a good doctor"}])
    before, after = loader.from_pretrained(source), loader.from_pretrained(tmp_path / "out")
    removed = before.get_input_embeddings().weight - after.get_input_embeddings().weight
    assert torch.linalg.matrix_rank(removed, atol=1e-4) == 1
    assert after.get_output_embeddings().weight is after.get_input_embeddings().weight
    assert scores_of(result.after) == pytest.approx(scores_of(score(tmp_path / "out", pairs=pairs)), abs=1e-4)
    assert result.costs[0]["before"] != result.costs[0]["after"]
