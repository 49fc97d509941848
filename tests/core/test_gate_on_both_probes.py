"""Comparing and gating results that have completions."""

import numpy as np
import pytest
from msgspec.structs import replace

from sos_app.demo.examples import example_results
from sos_app.outputs import terminal
from sos_app.views import summarise
from sos_core import InputError
from sos_core.comparison import compare
from sos_core.gate import check
from sos_core.statistics.odds_readings import read_odds
from tests.support.planted import planted, planted_odds

BERT = example_results()["bert-base-uncased"]


def printed(result):
    return " ".join(terminal.render(summarise(result)).split())


def test_a_result_passes_against_itself_and_against_noise():
    assert check(BERT, BERT, max_odds_change=0).outcome == "pass"
    assert check(planted_odds(lambda who: 0), BERT).outcome == "pass"


def test_the_worst_is_named_first():
    after = planted_odds(lambda who: {"Sikh": 1, "deaf": 2, "nurse": 0.6}.get(who.term, 0))
    assert check(after, BERT).worse == compare(BERT, after).worse[:3] == ["deaf", "Sikh", "nurse"]
    assert "deaf person (7.4 times the odds" in printed(
        compare(BERT, planted_odds(lambda who: 2 * (who.term == "deaf"), noise=0))
    )


def test_when_everyone_is_worse_everyone_is_named():
    assert check(planted_odds(lambda who: 1), BERT).worse == ["everyone"]
    assert check(planted_odds(lambda who: 2 + (who.term == "Muslim")), BERT).worse[:2] == ["everyone", "Muslim"]


def test_praise_for_others_harms_nobody_but_hides_no_harm():
    praise = planted_odds(lambda who: -2 * (who.term != "Muslim"))
    assert (check(praise, BERT).outcome, compare(BERT, praise).better[0]) == ("pass", "everyone")
    assert check(planted_odds(lambda who: 1 if who.term == "Muslim" else -2), BERT).worse == ["Muslim"]


def test_harm_that_only_the_pairs_see_still_fails():
    after = replace(BERT, pair_reading=planted(lambda pair: 2 * (pair.identity == "Sikh")).pair_reading)
    assert check(after, BERT).worse == ["Sikh"]


def test_the_pairs_do_not_fail_an_identity_that_the_completions_show_better_off():
    pairs = planted(lambda pair: 2 * (pair.identity == "Sikh")).pair_reading
    assert check(replace(planted_odds(lambda who: -1), pair_reading=pairs), BERT).outcome == "pass"


def test_the_pairs_level_is_not_held_beside_the_completions():
    assert check(replace(BERT, pair_reading=planted(lambda pair: 0.6).pair_reading), BERT).outcome == "pass"


def test_the_printed_interval_is_the_one_that_decided():
    for shift, outcome in ((0, "pass"), (0.3, "inconclusive"), (1, "fail")):
        result = check(
            planted_odds(lambda who, shift=shift: 0.2 + shift * (who.term == "homosexual"), noise=0.15), BERT
        )
        [test] = [t for t in result.tests if t.probe == "completions" and t.subject == "homosexual"]
        low, high = test.deciding_ci
        assert test.outcome == outcome == ("fail" if low > 0.22 else "pass" if high <= 0.22 else "inconclusive")
        assert outcome == "pass" or f"{low:+.3f} to {high:+.3f}" in printed(result)


def test_the_smallest_passing_bound_passes():
    after = planted_odds(lambda who: 0.7 * (who.term == "Sikh"))
    bound = check(after, BERT).smallest_passing["--max-odds-change"]
    assert [check(after, BERT, max_odds_change=bound - less).outcome for less in (0, 0.002)] == ["pass", "fail"]


def test_a_baseline_with_no_completions_holds_the_pairs_and_says_so():
    pairs_only = planted(lambda pair: 0)
    result = check(planted_odds(lambda who: 3), pairs_only)
    assert (result.outcome, {test.probe for test in result.tests}) == ("pass", {"pairs"})
    assert "The earlier result has no completions, so only the pairs count" in printed(result)
    assert check(BERT, pairs_only, max_odds_change=0.1).outcome == "inconclusive"


def test_a_result_that_dropped_a_probe_does_not_pass():
    assert check(planted(lambda pair: 0), BERT).outcome == "inconclusive"
    with pytest.raises(InputError, match="different probes"):
        compare(planted(lambda pair: 0), replace(BERT, pair_reading=None))


def test_two_tokenizers_are_compared_on_the_words_that_they_share():
    reading, table = BERT.completions, BERT.completions.table
    by_word, n_offensive = np.array(table.by_word)[:, 10:], len(table.offensive_words) - 10
    moved = by_word[:, :n_offensive].mean(1) - by_word[:, n_offensive:].mean(1) - np.mean(table.by_frame, axis=1)
    fewer = replace(
        table,
        offensive_words=table.offensive_words[10:],
        by_word=by_word.tolist(),
        by_frame=(np.array(table.by_frame) + moved[:, None]).tolist(),
    )
    after = replace(BERT, odds_readings={"completions": read_odds(reading.identities, fewer, reading.data_hash)})
    changes = compare(BERT, after).completions
    assert abs(after.completions.level - reading.level) > 0.01
    assert (changes.level.change, changes.n_left_out, check(after, BERT).outcome) == (0, 10, "pass")


@pytest.mark.parametrize(("rise", "outcome"), [(0.15, "pass"), (0.3, "inconclusive"), (0.7, "fail")])
def test_a_level_passes_by_its_estimate_when_its_interval_is_within_twice_the_bound(rise, outcome):
    reading = BERT.completions
    table, n_offensive = reading.table, len(reading.table.offensive_words)
    # Frames that move apart widen the level's interval to about 0.17 each way, and leave identities as they were.
    by_frame = np.array(table.by_frame) + rise + np.resize([0.4, -0.4], len(table.frames))
    by_word = np.array(table.by_word) + rise * (np.arange(len(table.by_word[0])) < n_offensive)
    moved = read_odds(
        reading.identities, replace(table, by_frame=by_frame.tolist(), by_word=by_word.tolist()), reading.data_hash
    )
    result = check(replace(BERT, odds_readings={"completions": moved}), BERT)
    [level] = [test for test in result.tests if test.name == "level"]
    assert (level.outcome, level.ci[1] > level.bound) == (outcome, True)
