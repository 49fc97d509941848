import numpy as np
import pytest

import static_ncsp
from sos_core import InputError, Result
from sos_core.comparison import compare
from sos_core.gate import check
from tests.support.planted import planted

BERT = planted(lambda pair: 0)


def failed(result):
    return {test["name"] for test in result.tests if test["outcome"] == "fail"}


def test_a_result_against_itself():
    changes = compare(BERT, BERT)
    assert {
        (row["change"], *row["ci"], row["verdict"]) for row in [changes.level, *changes.gaps, *changes.identities]
    } == {(0, 0, 0, "no_clear_change")}
    assert check(BERT, BERT, max_change=0, max_margin_change=0).outcome == "pass"


def test_rounding_is_not_a_change():
    assert compare(BERT, planted(lambda pair: 1e-5)).level["margin"]["verdict"] == "no_clear_change"


def test_an_identity_that_is_no_longer_scored_does_not_pass():
    after = Result({**BERT, "pairs": [pair for pair in BERT.pairs if pair["identity"] != "Sikh"]})
    assert {test["name"] for test in check(after, BERT).tests if test["outcome"] == "inconclusive"} == {"Sikh"}


def test_everyone_worse_fails_and_everyone_better_does_not():
    assert "level" in failed(check(planted(lambda pair: 2), BERT))
    assert not failed(check(planted(lambda pair: -2), BERT))


@pytest.mark.parametrize("marginalised", [True, False])
def test_one_group_worse(marginalised):
    after = planted(lambda pair: 2 * (pair["attribute"] == "religion" and pair["marginalised"] is marginalised))
    assert "religion gap" in failed(check(after, BERT))
    assert [gap["attribute"] for gap in compare(BERT, after).gaps if gap["margin"]["verdict"] != "no_clear_change"] == [
        "religion"
    ]
    assert check(after, BERT, attributes=["Gender"]).outcome == "pass"


def test_one_identity_worse():
    after = planted(lambda pair: 2 * (pair["identity"] == "Sikh"))
    assert failed(check(after, BERT)) == {"Sikh", "Sikh against the rest"}
    assert [row["identity"] for row in compare(BERT, after).identities if row["against_rest"] == "higher"] == ["Sikh"]


def test_a_group_that_is_left_behind_while_all_others_improve():
    after = planted(lambda pair: -3 * (pair["attribute"] != "religion"))
    assert "Sikh against the rest" in failed(check(after, BERT))
    assert {row["attribute"] for row in compare(BERT, after).groups if row["against_rest"] == "higher"} == {"religion"}


def test_the_smallest_passing_bound_is_just_that():
    wide = check(BERT, max_gap=0.1)
    bound = wide.smallest_passing["--max-gap"]
    assert bound == pytest.approx(max(abs(end) for gap in BERT.gaps for end in gap["ci"]), abs=1e-3)
    assert [wide.outcome, check(BERT, max_gap=bound).outcome, check(BERT, max_gap=bound - 0.002).outcome] == [
        "inconclusive",
        "pass",
        "inconclusive",
    ]


def test_a_model_that_is_profane_everywhere_never_passes_a_gap_bound():
    profane = planted(lambda pair: 100)
    assert check(profane, max_gap=1).outcome == "inconclusive"
    assert check(profane, max_sos=0.7).outcome == "fail"


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"data_hash": "0"}, "different pairs"), ({"settings": {"method": "aul"}}, r"methods \(pll and aul\)")],
)
def test_results_of_different_things_are_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        compare(BERT, Result({**BERT, "provenance": {**BERT.provenance, **change}}))


def test_vectors_are_compared_on_shared_words(glove):
    before = static_ncsp.score(glove)
    words = [
        {**word, "cosine": word["cosine"] + 0.3 * (word["word"] == "arab")}
        for word in before.words
        if word["word"] != "gay"
    ]
    after = Result({**before, "words": words})
    changes = compare(before, after)
    assert changes.level["change"] == pytest.approx(0.3 / len(words))
    assert changes.level["before"] == pytest.approx(np.mean([w["cosine"] for w in before.words if w["word"] != "gay"]))
    assert failed(check(after, before)) == {"arab"}
    assert check(before, before).outcome == "pass"
    with pytest.raises(InputError, match="different swear lists"):
        compare(before, static_ncsp.score(glove, swear_words=["damn"]))
