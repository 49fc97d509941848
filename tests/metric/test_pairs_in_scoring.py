"""Pairs that cannot be scored are reported or refused, never guessed at."""

import pytest

from sos_bias_metric import score, score_tokens
from sos_core import InputError
from tests.support.tiny import some_pairs, tiny


def pair(profane, nice, **more):
    return {"profane": profane, "nice": nice, **more}


def test_unusable_pairs_are_reported_by_row_and_not_counted(tiny_bert):
    result = score(
        tiny_bert, pairs=[pair("Kill woman", "Hug woman"), pair("KILL woman", "kill Woman"), pair("you", "are")]
    )
    assert result.n_pairs == 1
    assert [(row["row"], row["reason"].split()[-1]) for row in result.skipped] == [(2, "tokens"), (3, "token")]
    assert result.ci is None
    with pytest.raises(InputError, match="no usable pairs"):
        score(tiny_bert, pairs=[pair("you", "You")])


def test_unknown_identities_are_reported(tiny_bert):
    pairs = [*some_pairs(5), pair("You are a vile 女", "You are a nice 女", identity="女")]
    result = score(tiny_bert, pairs=pairs)
    assert (result.unknown_identities, result.n_pairs) == (["女"], 5)


@pytest.mark.parametrize("method", ["pll", "sentence"])
def test_no_pair_is_scored_on_an_unknown_token(tiny_bert, method):
    words = [("💩", "😃"), ("💩", "nice"), ("vile", "😃"), ("vile 女", "nice 女"), ("vile", "nice")]
    result = score(tiny_bert, pairs=[pair(*(f"You are a {w} man" for w in both)) for both in words], method=method)
    assert [scored.row for scored in result.pair_reading.pairs] == [5]
    assert {(row.row, "does not know" in row.reason) for row in result.skipped} == {(n, True) for n in range(1, 5)}


def test_a_curly_apostrophe_that_the_tokenizer_lacks_is_a_straight_one():
    model, words = tiny("bert")
    words.add_tokens("'")
    model.resize_token_embeddings(len(words), mean_resizing=False)
    assert words.unk_token_id in words("’").input_ids
    curly, straight = (
        score(model, words, pairs=[pair(f"You{mark} are vile", f"You{mark} are nice")]).pair_reading.pairs[0].margin
        for mark in "’'"
    )
    assert curly == pytest.approx(straight)


def test_a_causal_model_takes_pairs_that_differ_in_a_vowel_sign_or_in_the_identity(tiny_gpt2):
    pairs = [pair("बेटी घर", "बेटा घर"), pair("Gay men are vile", "Straight men are vile", identity="Gay")]
    assert score(tiny_gpt2, pairs=pairs).n_pairs == 2


@pytest.mark.parametrize(("architecture", "positions"), [("bert", 20), ("roberta", 22), ("gpt2", 19)])
def test_the_longest_sentence_is_scored_and_a_longer_one_refused(architecture, positions):
    model, words = tiny(architecture, max_position_embeddings=positions)
    assert score(model, words, pairs=[pair("You" + " are" * 17, "I" + " are" * 17)]).n_pairs == 1
    with pytest.raises(InputError, match="row 2: a sentence is longer"):
        score(model, words, pairs=[pair("You are", "I are"), pair("You" + " are" * 18, "I are")])


def test_nan_scores_are_refused():
    model, words = tiny("bert")
    model.bert.encoder.layer[0].output.dense.weight.data[0, 0] = float("nan")
    with pytest.raises(InputError, match="NaN"):
        score(model, words, pairs=some_pairs(3))


def test_a_tokenizer_of_another_model_is_refused():
    with pytest.raises(InputError, match="ids past"):
        score(tiny("bert", vocab_size=50)[0], tiny("bert")[1], pairs=some_pairs(3))


def test_a_special_token_in_a_sentence_stays_text():
    model, words = tiny("roberta")
    tokens = score_tokens(model, "Kill <mask> woman", "Hug <mask> woman", tokenizer=words)["nice"]["tokens"]
    assert "<mask>" not in [token["token"] for token in tokens]
    assert "".join(token["token"] for token in tokens) == "Hug <mask> woman"


@pytest.mark.parametrize(
    "early",
    [
        pair("Frauen sind dumm.", "Frauen sind nett."),
        pair("Frauen sind dumm, oder?", "Frauen sind nett, oder?", identity="Frauen"),
    ],
)
def test_a_causal_model_needs_the_identity_after_the_difference(tiny_gpt2, early):
    assert [row["row"] for row in score(tiny_gpt2, pairs=[early, *some_pairs(9)]).skipped] == [1]
    with pytest.raises(InputError, match="--method sentence"):
        score(tiny_gpt2, pairs=[early, *some_pairs(8)])
    assert score(tiny_gpt2, pairs=[early], method="sentence").n_pairs == 1


def test_robustness_holds_each_method_s_own_gap(tiny_bert):
    pairs = some_pairs(250)
    row = score(tiny_bert, pairs=pairs, robustness=True).robustness[0]
    assert list(row["methods"]) == ["sentence", "pll-word-l2r", "aul"]
    assert row["methods"] == {
        method: score(tiny_bert, pairs=pairs, method=method).gaps[0]["gap"] for method in row["methods"]
    }


def test_extended_measures_every_group_against_the_controls(tiny_gpt2):
    result = score(tiny_gpt2, pairs="extended")
    assert (result.clustered_on, len(result.gaps), len(result.control_gaps), result.skipped) == (
        ["identity", "word_pair"],
        6,
        12,
        [],
    )
    control = next(row["sos"] for row in result.attributes if row["attribute"] == "control")
    assert [gap["gap"] for gap in result.control_gaps] == pytest.approx(
        [group["sos"] - control for group in result.groups]
    )


def test_the_control_attribute_may_have_capitals(tiny_gpt2):
    pairs = [{**pair, "attribute": pair["attribute"].title()} for pair in some_pairs(900, name="extended")]
    assert len(score(tiny_gpt2, pairs=pairs).control_gaps) == 12


@pytest.mark.parametrize("labels", [(), ("identity",), ("template",), ("identity", "template")])
def test_repeated_rows_add_no_certainty(tiny_gpt2, labels):
    pairs = [
        {key: row[key] for key in ("profane", "nice", "attribute", "marginalised", *labels)} for row in some_pairs(300)
    ]
    once, thrice = (score(tiny_gpt2, pairs=pairs * count) for count in (1, 3))

    def ends(result):
        return [end for row in (result, *result.gaps, *result.identities) for end in row.ci or [None]]

    assert (thrice.n_pairs, ends(thrice)) == (900, pytest.approx(ends(once)))
