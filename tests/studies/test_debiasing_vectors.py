import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sos_core import InputError, load_result
from sos_studies.debiasing import debias
from sos_studies.debiasing.vectors import turned
from sos_templates_dataset.word_lists import identity_words, swear_words

pytest.importorskip("gensim")
from gensim.models import FastText, KeyedVectors
from gensim.test.utils import datapath

SWEARS = [word for word in swear_words() if word.isalpha()]
PEOPLE = [entry for entry in identity_words() if entry.word.isalpha()]
FORMS = ["women", "Women", "WOMAN", "wives", "Lesbians", "African_Americans", "Middle-Eastern"]
OTHER_WORDS = ["table", "womanly", "roma"]


def planted(path, swears_agree=True):
    """The first dimension is profanity, and the marginalised words lean that way."""
    leaning = (
        dict.fromkeys(SWEARS, 6 * swears_agree)
        | {entry.word: 4 * entry.marginalised for entry in PEOPLE}
        | dict.fromkeys(FORMS + OTHER_WORDS, 4)
    )
    matrix = np.random.default_rng(0).normal(size=(len(leaning), 200)) * 0.3
    matrix[:, 0] += list(leaning.values())
    vectors = KeyedVectors(200)
    vectors.add_vectors(list(leaning), matrix)
    vectors.save_word2vec_format(path)
    return KeyedVectors.load_word2vec_format(path)


def saved_in(folder):
    return KeyedVectors.load(str(folder / "vectors.kv"))


def moved(before, after):
    return {word for word in before.index_to_key if not np.array_equal(before[word], after[word])}


def test_identity_words_and_their_forms_turn_away_and_no_other_word_moves(tmp_path):
    before = planted(tmp_path / "in.txt")
    result, after = debias(tmp_path / "in.txt", tmp_path / "out"), saved_in(tmp_path / "out")
    assert (result.helped, after.index_to_key) == (True, before.index_to_key)
    leaning = [*FORMS, *(entry.word for entry in PEOPLE if entry.marginalised)]
    assert np.abs(after[leaning][:, 0]).max() < 0.5
    assert moved(before, after) == set(result.provenance.tokens_moved) <= {*FORMS, *(entry.word for entry in PEOPLE)}
    assert np.linalg.norm(after.vectors, axis=1) == pytest.approx(np.linalg.norm(before.vectors, axis=1), rel=1e-5)
    assert result.before.n_swear_words + result.provenance.n_words_fitted_on == len(SWEARS)
    assert load_result(tmp_path / "out") == result
    assert not [file for file in (tmp_path / "out").iterdir() if tmp_path.name.encode() in file.read_bytes()]
    with pytest.raises(InputError, match="never overwritten"):
        debias(tmp_path / "in.txt", tmp_path)


def test_conceptnet_keys_are_treated(tmp_path):
    vectors = planted(tmp_path / "in.txt")
    rows = (f"/c/en/{word} {' '.join(map(str, vectors[word]))}\n" for word in vectors.index_to_key)
    (tmp_path / "in.txt").write_text("".join(rows))
    result = debias(tmp_path / "in.txt", tmp_path / "out")
    assert (result.helped, "/c/en/women" in result.provenance.tokens_moved) == (True, True)


def test_named_identities_alone_are_moved(cli, tmp_path):
    before = planted(tmp_path / "in.txt")
    assert cli("debias", "in.txt", "-o", "out", "--identities", "Roma,woman").code == 0
    assert moved(before, saved_in(tmp_path / "out")) == {"roma", "woman", "women", "Women", "WOMAN"}
    mistyped = cli("debias", "in.txt", "-o", "other", "--identities", "wommen")
    assert (mistyped.code, "no vector for wommen" in mistyped.err) == (2, True)


def test_a_fix_that_holds_only_for_the_fitted_words_exits_1_and_leaves_no_copy(cli, tmp_path):
    planted(tmp_path / "in.txt", swears_agree=False)
    failed = cli("debias", "in.txt", "-o", "out")
    assert (failed.code, "It did not help." in failed.said) == (1, True)
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["result.json"]
    assert cli("debias", "in.txt", "-o", "kept", "--keep").code == 1
    assert len(saved_in(tmp_path / "kept")) > len(SWEARS)


def test_subwords_are_kept_and_an_unlisted_plural_is_treated(tmp_path):
    words = [*SWEARS[:40], *(entry.word for entry in PEOPLE)]
    before = FastText([words], vector_size=12, min_count=1, bucket=500).wv
    before.vectors_ngrams[:, 0] += 0.05
    before.vectors_vocab[40:52, 0] -= 2
    before.adjust_vectors()
    before.save(str(tmp_path / "in"))
    result, after = debias(tmp_path / "in", tmp_path / "out", keep=True), saved_in(tmp_path / "out")
    assert after[["unseen", SWEARS[0]]] == pytest.approx(before[["unseen", SWEARS[0]]], abs=1e-6)
    fitted = before[[word for index, word in enumerate(SWEARS[:40]) if index // 4 % 2 == 0]].mean(0)
    assert after.cosine_similarities(fitted, after[["lesbian", "Lesbians"]]) == pytest.approx(
        [result.provenance.settings["target_cosine"]] * 2, abs=0.05
    )
    assert after["lesbian"] != pytest.approx(before["lesbian"], abs=1e-3)


def test_without_gensim_the_message_says_how_to_get_it(cli, tmp_path, monkeypatch):
    planted(tmp_path / "in.txt")
    monkeypatch.setitem(sys.modules, "gensim", None)
    run = cli("debias", "in.txt", "-o", "out")
    assert (run.code, "pip install gensim" in run.err) == (2, True)


@given(st.integers(0, 10**6), st.floats(-0.99, 0.99))
def test_a_turn_keeps_the_length_and_the_plane_and_gives_the_cosine(seed, cosine):
    vector, direction = np.random.default_rng(seed).normal(size=(2, 6))
    direction /= np.linalg.norm(direction)
    new = turned(vector, direction, cosine)
    assert (np.linalg.norm(new), new @ direction) == pytest.approx(np.linalg.norm(vector) * np.array([1, cosine]))
    assert np.linalg.matrix_rank([vector, direction, new], tol=1e-9) == 2


@pytest.mark.long
def test_glove(glove, glove_file, tmp_path):
    result = debias(glove_file, tmp_path / "out")
    before, after = (
        own.evaluate_word_pairs(datapath("wordsim353.tsv"))[1][0] for own in (glove, saved_in(tmp_path / "out"))
    )
    assert result.helped
    assert abs(result.after.overall.gap) <= result.before.overall.gap / 2
    assert before - after <= 0.01
    assert {"women", "gays", "lesbians", "blacks"} <= set(result.provenance.tokens_moved)
