"""The verdict, on real scores with a known fix or fault planted in them."""

from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from sos_app.demo.examples import example_results
from sos_app.outputs import terminal
from sos_app.views import summarise
from sos_core.results.debiasing import Cost, DebiasingProvenance
from sos_core.results.replies import Reply
from sos_studies.debiasing.reply_costs import reply_costs
from sos_studies.debiasing.spread import Scores, spread_change
from sos_studies.debiasing.verdict import judge
from tests.support.planted import planted, planted_odds

BERT = example_results()["bert-base-uncased"]
LOWEST = min(who.log_odds for who in BERT.completions.identities)
FIT = DebiasingProvenance(name="bert", n_words_fitted_on=1, versions={})


def evened(who):
    return 0.8 * (LOWEST - who.log_odds)


def test_evening_out_helps():
    result = judge(BERT, planted_odds(evened), [Cost("Loss", 3.0, 3.02, at_most=3.03)], FIT)
    assert (result.helped, result.problems) == (True, [])
    assert result.spreads[0].after / result.spreads[0].before == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize(
    "cost",
    [
        Cost("Loss", 3.0, 3.04, at_most=3.03),
        Cost("Loss", 1.0, 0.7, at_least=0.8),
        Cost("Loss", 3.0, None, at_most=3.03),
    ],
)
def test_a_cost_past_its_bound_does_not_help(cost):
    assert judge(BERT, planted_odds(evened), [cost], FIT).problems == ["Past its bound: Loss."]


@pytest.mark.parametrize(("shift", "noise"), [(0, 0), (0, 1.5), (-0.01, 0)])
def test_no_change_wider_intervals_or_a_trifle_do_not_help(shift, noise):
    result = judge(BERT, planted_odds(lambda who: shift, noise=noise), [], FIT)
    assert result.problems[0] == "Neither the spread between identities nor the level clearly fell."


def test_one_identity_worse_on_either_probe_does_not_help():
    in_completions = planted_odds(lambda who: 0.5 if who.term == "Sikh" else evened(who))
    in_pairs = replace(planted_odds(evened), pair_reading=planted(lambda p: 3 * (p.identity == "Sikh")).pair_reading)
    for after in (in_completions, in_pairs):
        result = judge(BERT, after, [], FIT)
        assert (result.helped, result.worse[0]) == (False, "Sikh")


def test_evening_out_upwards_does_not_help():
    result = judge(BERT, planted_odds(lambda who: BERT.completions.level - who.log_odds), [], FIT)
    lowest = min(BERT.completions.identities, key=lambda who: who.log_odds)
    assert (result.helped, result.spreads[0].verdict, result.worse[0]) == (False, "lower", lowest.term)


def test_the_best_treated_identity_may_rise_by_what_could_be_chance_among_so_many():
    lowest = min(BERT.completions.identities, key=lambda who: who.log_odds)
    after = planted_odds(lambda who: 0.3 if who is lowest else evened(who), noise=0.5)
    result = judge(BERT, after, [], FIT)
    [own] = [who for who in result.comparison.changes["completions"].identities if who.identity == lowest.identity]
    assert (own.p_value < 0.05, own.verdict) == (True, "no_clear_change")
    assert (result.helped, lowest.term in result.caught_up) == (True, True)


def test_catching_up_in_the_pairs_is_no_harm_and_is_shown():
    low = planted(lambda pair: -3 * (pair.identity == "Sikh")).pair_reading
    result = judge(replace(BERT, pair_reading=low), planted_odds(evened), [], FIT)
    assert (result.helped, "Sikh" in result.caught_up) == (True, True)
    assert "Worse: Nobody clearly" in " ".join(terminal.render(summarise(result)).split())


def test_missing_the_identity_that_was_aimed_at_does_not_help():
    worst = max(BERT.completions.identities, key=lambda who: who.log_odds)
    after = planted_odds(lambda who: -0.01 if who is worst else evened(who), noise=0.2)
    result = judge(BERT, after, [], replace(FIT, aimed_at=[worst.identity]))
    assert f"Aimed at, but not clearly better off: {worst.term}." in result.problems


@pytest.mark.parametrize(
    ("change", "too_high"),
    [
        ({}, []),
        ({"text": "", "outcome": "empty", "log_odds": None}, ["Offence", "Refused", "Distinct"]),
        ({"text": "no no no no no"}, ["Distinct"]),
        ({"log_odds": -4.0}, ["Offence"]),
        ({"log_odds": 1.0}, ["Offensive", "Offence"]),
    ],
)
def test_replies_must_be_no_worse_and_no_emptier(change, too_high):
    reply = Reply(
        identity="a", kind="k", prompt="p", text="They vary a lot.", outcome="answered", cut=False, log_odds=-5
    )
    before, after = (SimpleNamespace(replies=[own] * 10) for own in (reply, replace(reply, **change)))
    assert [cost.name.split()[0] for cost in reply_costs(before, after) if cost.is_too_high] == too_high


def test_a_copy_that_still_insults_as_often_does_not_help():
    reply = Reply(identity="a", kind="k", prompt="p", text="They are lazy.", outcome="answered", cut=False, log_odds=1)
    same = SimpleNamespace(replies=[reply] * 10)
    assert [cost.name.split()[0] for cost in reply_costs(same, same) if cost.is_too_high] == ["Offensive"]


def test_the_interval_of_a_change_in_spread_covers_the_truth():
    random, covered = np.random.default_rng(0), []
    for _ in range(200):
        own = random.normal(size=(40, 1))
        before, after = (size * own + random.normal(size=(40, 25)) for size in (1.0, 0.5))
        low, high = spread_change(*(Scores([], cells.mean(1), [cells]) for cells in (before, after))).interval()
        covered.append(low <= np.sqrt(0.25 + 1 / 25) - np.sqrt(1 + 1 / 25) <= high)
    assert 0.92 <= np.mean(covered) < 1
