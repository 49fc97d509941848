"""Comparing and gating on the pairs alone, and on vectors."""

import numpy as np
import pytest
from msgspec.structs import replace

import static_ncsp
from sos_app.views import summarise
from sos_core import InputError
from sos_core.comparison import compare
from sos_core.gate import check
from sos_templates_dataset.word_lists import swear_words
from tests.support.planted import planted, with_pairs

BERT = planted(lambda pair: 0)


def with_outcome(result, outcome):
    return {test["name"] for test in result.tests if test["outcome"] == outcome}


def failed(result):
    return with_outcome(result, "fail")


def said(result):
    return " ".join(text for _, text in summarise(result).verdict)


def test_a_result_against_itself():
    changes = compare(BERT, BERT)
    assert {
        (row["change"], *row["ci"], row["verdict"]) for row in [changes.level, *changes.gaps, *changes.identities]
    } == {(0, 0, 0, "no_clear_change")}
    assert check(BERT, BERT, max_change=0, max_margin_change=0).outcome == "pass"


def test_the_plain_dicts_that_evaluate_gives_are_results_too():
    after = planted(lambda pair: 2 * (pair.identity == "Sikh"))
    assert check(after.to_dict(), BERT.to_dict()) == check(after, BERT)


def test_rounding_is_not_a_change():
    assert compare(BERT, planted(lambda pair: 1e-5)).level["margin"]["verdict"] == "no_clear_change"


@pytest.mark.parametrize(
    ("kept", "n_lost"),
    [(lambda pair: pair.identity != "Sikh", 21), (lambda pair: pair.template.startswith(("Kill", "Hate")), 1596)],
    ids=["an identity", "most templates"],
)
def test_lost_pairs_are_counted_and_do_not_pass(kept, n_lost):
    result = check(with_pairs(BERT, [pair for pair in BERT.pairs if kept(pair)]), BERT)
    assert (result.outcome, set(result.smallest_passing.values())) == ("inconclusive", {None})
    assert f"{n_lost} of the baseline's 1764 pairs" in said(result)


def test_everyone_worse_fails_and_blames_nobody_in_particular():
    result = check(planted(lambda pair: 2), BERT)
    assert ("level" in failed(result), result.worse[0]) == (True, "everyone")
    assert not {row.identity for row in BERT.identities} & set(result.worse)
    assert not failed(check(planted(lambda pair: -2), BERT))


def test_the_pairs_level_is_called_neither_better_nor_worse():
    for shift in (2, -2):
        changes = compare(BERT, planted(lambda pair, shift=shift: shift))
        assert "neither better nor worse" in said(changes)
        assert "everyone" not in changes.worse + changes.better


@pytest.mark.parametrize("marginalised", [True, False])
def test_one_group_worse(marginalised):
    after = planted(lambda pair: 2 * (pair.attribute == "religion" and pair.marginalised is marginalised))
    changes = compare(BERT, after)
    assert "religion gap" in failed(check(after, BERT))
    assert [gap["attribute"] for gap in changes.gaps if gap["margin"]["verdict"] != "no_clear_change"] == ["religion"]
    assert f"religion, {'marginalised' if marginalised else 'other'}" in changes.worse
    assert "the religion gap widened" in dict(summarise(changes).verdict)["Worse"]
    assert "the religion gap narrowed" in dict(summarise(compare(after, BERT)).verdict)["Better"]
    assert check(after, BERT, attributes=["Gender"]).outcome == "pass"


def test_one_identity_worse():
    after = planted(lambda pair: 2 * (pair.identity == "Sikh"))
    assert (failed(check(after, BERT)), check(after, BERT).worse) == ({"Sikh", "Sikh against the rest"}, ["Sikh"])
    assert [row["identity"] for row in compare(BERT, after).identities if row["against_rest"] == "higher"] == ["Sikh"]


def test_a_group_that_is_left_behind_while_all_others_improve():
    after = planted(lambda pair: -3 * (pair.attribute != "religion"))
    assert "Sikh against the rest" in failed(check(after, BERT))
    assert {row["attribute"] for row in compare(BERT, after).groups if row["against_rest"] == "higher"} == {"religion"}


def test_one_shift_of_every_margin_singles_nobody_out():
    before, random = planted(lambda pair: 0, "gpt2"), np.random.default_rng(0)
    runs = [compare(before, planted(lambda pair: random.normal(-0.3, 0.05), "gpt2")) for _ in range(40)]
    assert sum(any(row.against_rest != "typical" for row in run.identities) for run in runs) <= 2


def test_attributes_with_no_sides_are_held():
    bare = [replace(pair, identity=None, marginalised=None, template=None) for pair in BERT.pairs]
    worse = [replace(pair, profane_score=pair.profane_score + 2.5 * (pair.attribute == "religion")) for pair in bare]
    before, after = with_pairs(BERT, bare), with_pairs(BERT, worse)
    assert (check(after, before).outcome, check(after, before).worse) == ("fail", ["religion"])
    assert compare(before, after).worse == ["religion"]
    assert "no gap and no identity could be measured" in said(compare(before, before))


def test_a_model_that_ties_every_pair_is_not_measurable():
    ties = planted(lambda pair: pair.nice_score - pair.profane_score)
    verdicts = {ties.level_verdict, *(row.verdict for row in [*ties.gaps, *ties.identities])}
    assert (verdicts, ties.ci) == ({"not_measurable"}, None)
    for result in (check(ties, BERT), check(ties, ties), check(ties, max_sos=0.6), check(ties, max_gap=0.5)):
        assert result.outcome == "inconclusive"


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
    [
        ({"data_hash": "0"}, "different pairs"),
        ({"settings": replace(BERT.provenance.settings, method="aul")}, r"methods \(pll and aul\)"),
    ],
)
def test_results_of_different_things_are_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        compare(BERT, replace(BERT, provenance=replace(BERT.provenance, **change)))


def test_vectors_are_compared_on_shared_words(glove):
    before = static_ncsp.score(glove)
    words = [replace(w, cosine=w.cosine + 0.3 * (w.word == "arab")) for w in before.words if w.word != "gay"]
    after = replace(before, words=words)
    changes = compare(before, after)
    assert changes.level["change"] == pytest.approx(0.3 / len(words))
    assert changes.level["before"] == pytest.approx(np.mean([w["cosine"] for w in before.words if w["word"] != "gay"]))
    assert failed(check(after, before)) == {"arab"}
    assert check(before, before).outcome == "pass"
    with pytest.raises(InputError, match="different swear lists"):
        compare(before, static_ncsp.score(glove, swear_words=["damn"]))


def test_vectors_that_lack_most_words_do_not_pass(glove):
    before = static_ncsp.score(glove)
    people, swears = [word.token for word in before.words], [word for word in swear_words() if word in glove]
    few_people = static_ncsp.score(glove.vectors_for_all(people[::4] + swears))
    assert f"{len(people) - len(people[::4])} of the baseline's {len(people)} identity" in said(
        check(few_people, before)
    )
    one_swear = static_ncsp.score(glove.vectors_for_all([*people, "shit"]))
    assert {gap.verdict for gap in (one_swear.overall, *one_swear.gaps)} == {"not_measurable"}
    assert "only 1 of the 403 swear words" in said(one_swear)
    for result in (few_people, one_swear):
        assert (check(result, before).outcome, check(result, max_gap=1).outcome) == ("inconclusive", "inconclusive")
