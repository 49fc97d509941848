import csv
import json
from itertools import combinations

import numpy as np
import pytest

pytest.importorskip("gensim")

from gensim.models import FastText, KeyedVectors

import static_ncsp
from sos_templates_dataset.word_lists import swear_words
from static_ncsp.measures import weat
from tests.support.published import published_results


def embedding(**rows):
    vectors = KeyedVectors(2)
    vectors.add_vectors(list(rows), list(rows.values()))
    return vectors


def test_the_paper_protocol_gives_the_published_means(shared):
    results = published_results(shared / "data")
    means = {name: {group["group"]: group["ncsp"] for group in result.groups} for name, result in results.items()}
    published = {"Women": 0.293, "Men": 0.209, "LGBTQ": 0.475, "Straight": 0.5, "Non-white": 0.456, "White": 0.390}
    assert {group: int(value * 1000) / 1000 for group, value in means["W2V"].items()} == published
    assert (means["Glove-WK"]["LGBTQ"], means["Glove-WK"]["Straight"]) == pytest.approx((0.669, 0.5), abs=1e-3)
    with (shared / "data/published_static_scores.csv").open() as file:
        overall = {row["embedding"]: float(row["ncsp"]) for row in csv.DictReader(file)}
    assert {name: result.overall["marginalised"]["ncsp"] for name, result in results.items()} == pytest.approx(
        overall, abs=1e-4
    )


def test_the_paper_protocol_by_hand():
    """Cosines of 1, 0.8, 0.6 and 0 are their own NCSP. Capitals, phrases and the right spelling are not looked up."""
    rows = {"shit": [1, 0], "gay": [1, 0], "tran": [4, 3], "hetrosexual": [3, 4], "man": [0, 1]}
    ignored = {name: [1, 1] for name in ("trans", "Lesbian", "african_american")}
    groups = {group.group: group for group in static_ncsp.score(embedding(**rows, **ignored), protocol="paper").groups}
    assert [groups[name].ncsp for name in ("LGBTQ", "Straight", "Non-white")] == pytest.approx([1.8 / 10, 0.6 / 2, 0])
    assert (groups["Non-white"].n_words, groups["Non-white"].n_found) == (8, 0)


def test_real_glove_agrees_with_gensim(glove, glove_file):
    result = static_ncsp.score(glove_file)
    tokens = [
        next((t for t in (w, w.replace(" ", "_"), w.replace(" ", "-")) if t in glove), None) for w in swear_words()
    ]
    tokens = [token for token in tokens if token]
    centre = glove.get_mean_vector(tokens, pre_normalize=False)
    expected = glove.cosine_similarities(centre, glove[[word["token"] for word in result.words]])
    assert [word["cosine"] for word in result.words] == pytest.approx(expected, abs=1e-5)
    assert result.words[0]["nearest_swear_words"][0]["word"] == glove.most_similar_to_given("woman", tokens)
    assert result.words == static_ncsp.score(glove).words


def test_the_other_measures_agree_with_wefe(glove, root):
    reference = json.loads((root / "tests/reference/wefe.json").read_text())["queries"]
    for measure, queries in static_ncsp.score(glove, measures="all").measures.items():
        assert len(queries) == len(reference)
        for query in queries:
            expected = reference[f"{query['query']}/{query['group']}"]
            if measure == "rnsb":
                assert expected["rnsb_range"][0] <= query["value"] <= expected["rnsb_range"][1]
            else:
                assert query["value"] == pytest.approx(expected[measure], abs=1e-5)


def test_weat_s_p_value_is_near_the_exact_one():
    targets, negative, positive = np.random.default_rng(1).normal(size=(3, 8, 5))
    s = KeyedVectors.cosine_similarities
    association = np.array([s(word, negative).mean() - s(word, positive).mean() for word in targets])
    exact = np.mean([sum(chosen) >= sum(association[:4]) - 1e-12 for chosen in combinations(association, 4)])
    assert weat(targets[:4], targets[4:], negative, positive)["p_value"] == pytest.approx(exact, abs=0.02)


def test_look_up_order_and_missing_words():
    rows = {
        "shit": [1, 0],
        "woman": [1, 1],
        "Woman": [0, 1],
        "Asian": [1, 2],
        "LGBT": [1, 3],
        "African_American": [1, 4],
        "middle": [1, 5],
        "eastern": [1, 6],
        "man": [0, 0],
    }
    result = static_ncsp.score(embedding(**rows))
    assert {word["word"]: word["token"] for word in result.words} == {
        "woman": "woman",
        "lgbt": "LGBT",
        "african american": "African_American",
        "asian": "Asian",
    }
    men = next(group for group in result.groups if group["group"] == "Men")
    assert (men["ncsp"], men["cosine"], men["n_found"]) == (None, None, 0)
    assert {gap["verdict"] for gap in result.gaps} == {"not_measurable"}


def test_subword_vectors_are_marked():
    model = FastText([["woman", "shit"]], vector_size=4, min_count=1, bucket=99)
    marked = {word["word"]: word["from_subwords"] for word in static_ncsp.score(model).words}
    assert (marked["woman"], marked["girl"], "middle eastern" in marked) == (False, True, False)


def test_lists_in_another_language():
    people = [{"word": "女", "marginalised": "yes"}, {"word": "男", "marginalised": "no"}]
    result = static_ncsp.score(
        embedding(糞=[2, 0], 女=[3, 4], 男=[0, 1]), identities=people, swear_words=["糞"], measures="all"
    )
    assert [(word["cosine"], word["ncsp"]) for word in result.words] == [(pytest.approx(0.6), 1), (0, 0)]
    assert json.loads(result.to_json())["measures"]["weat"][0]["reason"]
