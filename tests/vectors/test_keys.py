"""A listed word is found however its source spells its keys."""

import json

import numpy as np
import pytest

pytest.importorskip("gensim")

from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st

import static_ncsp
from sos_core import InputError
from tests.support.vectors import read

PEOPLE = [{"word": "Frau", "marginalised": "yes"}, {"word": "Kind", "marginalised": "no"}]
CONCEPTNET = {
    "/c/af/woman": [9, 1],
    "/c/de/frau": [3, 4],
    "/c/de/kind": [0, 1],
    "/c/de/mist": [2, 0],
    "/c/en/african_american": [4, 3],
    "/c/en/kind": [1, 1],
    "/c/en/mist": [1, 2],
    "/c/en/non_binary": [5, 12],
    "/c/en/shit": [1, 0],
    "/c/en/woman": [3, 4],
    "/c/en/womanly": [1, 9],
}


def embedding(rows):
    vectors = KeyedVectors(2)
    vectors.add_vectors(list(rows), np.array(list(rows.values()), dtype=np.float32))
    return vectors


def cosines(result):
    return {word.word: word.cosine for word in result.words}


@pytest.fixture(params=["text", "binary", "saved", "object"])
def conceptnet(request, tmp_path):
    vectors, path = embedding(CONCEPTNET), str(tmp_path / "numberbatch")
    if request.param == "saved":
        vectors.save(path)
    else:
        vectors.save_word2vec_format(path, binary=request.param == "binary")
    return vectors if request.param == "object" else path


def test_conceptnet_is_read_in_english(conceptnet):
    expected = {"woman": 0.6, "african american": 0.8, "non-binary": 5 / 13}
    assert cosines(static_ncsp.score(conceptnet)) == pytest.approx(expected)


def test_lists_of_one_s_own_must_name_conceptnet_s_language(conceptnet):
    with pytest.raises(InputError, match="--key-prefix /c/de/"):
        static_ncsp.score(conceptnet, identities=PEOPLE, swear_words=["Mist"])
    result = static_ncsp.score(conceptnet, identities=PEOPLE, swear_words=["Mist"], key_prefix="/c/de/")
    assert cosines(result) == pytest.approx({"Frau": 0.6, "Kind": 0})


def test_a_refusal_shows_how_keys_are_spelled(tmp_path):
    embedding({"en_shit": [1, 0], "en_woman": [3, 4]}).save_word2vec_format(str(tmp_path / "v"))
    with pytest.raises(InputError, match=r"last key is 'en_woman'.*--key-prefix"):
        static_ncsp.score(tmp_path / "v")
    assert cosines(static_ncsp.score(tmp_path / "v", key_prefix="en_")) == pytest.approx({"woman": 0.6})


def test_capitals_in_a_list_find_lower_case_keys_unless_the_source_has_the_capitals():
    listed = [{"word": word, "marginalised": "yes"} for word in ("Muslim", "LGBT", "African American", "Black")]
    rows = dict.fromkeys(["shit", "muslim", "lgbt", "african_american", "black", "Black"], (1, 2))
    result = static_ncsp.score(embedding(rows), identities=listed)
    assert [word.token for word in result.words] == ["muslim", "lgbt", "african_american", "Black"]


@given(st.lists(st.text("/cen_é", min_size=1, max_size=9), min_size=1, max_size=12, unique=True), st.data())
def test_rows_are_found_whatever_prefix_the_wanted_tokens_share(tmp_path_factory, endings, data):
    tokens = ["first", *(data.draw(st.sampled_from(["", "/c/en/", "shared"])) + ending for ending in endings)]
    rows = {token: float(number) for number, token in enumerate(tokens)}
    path = tmp_path_factory.getbasetemp() / "prefixed"
    path.write_text("\n".join(f"{token} {number}" for token, number in rows.items()), encoding="utf-8")
    wanted = data.draw(st.lists(st.sampled_from(tokens), min_size=1, max_size=3))
    assert {token: row[0] for token, row in read(path, wanted).items()} == {token: rows[token] for token in wanted}


def test_the_sample_cases(shared, cli):
    cases = shared / "cases/tables"
    assert "Found 9 of 9" in cli("vectors", cases / "vectors.txt", "--identities", cases / "ids_capitalised.csv").said
    assert "Not measurable" in cli("vectors", cases / "one_swear_word.txt").said
    assert cli("vectors", cases / "numberbatch.txt").code == 0


def test_columns_name_the_headers_of_each_list(cli, tmp_path):
    embedding({"mist": [2, 0], "frau": [3, 4], "kind": [0, 1]}).save_word2vec_format(str(tmp_path / "v"))
    (tmp_path / "people.csv").write_text("Wort,Minderheit\nFrau,yes\nKind,no\n")
    (tmp_path / "swears.csv").write_text("Nummer,Fluch\n1,Mist\n")
    command = ["vectors", "v", "--identities", "people.csv", "--swear-words", "swears.csv", "-o", "result.json"]
    assert cli(*command, "--columns", "word=Wort,marginalised=Minderheit,word=Fluch").code == 0
    words = json.loads((tmp_path / "result.json").read_text())["words"]
    assert [word["cosine"] for word in words] == pytest.approx([0.6, 0])
    assert "fits no table" in cli("vectors", "v", "--columns", "word=Wort").err
