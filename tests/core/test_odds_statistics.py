"""Intervals on a grid of identities, frames and words."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sos_app.views import summarise
from sos_core.results.odds import Identity
from sos_core.results.pairs import ScoredPair
from sos_core.statistics.odds_grid import OddsGrid
from sos_core.statistics.odds_readings import odds_table, read_odds
from sos_core.statistics.pair_readings import read_pairs
from tests.support.planted import planted_odds
from validation.reliability import split_half_correlations


def read(scores):
    n_identities, n_frames, n_words = scores.shape
    people = [
        Identity(identity=str(at), plural=str(at), term=str(at), attribute="a", marginalised=at % 2 == 0)
        for at in range(n_identities)
    ]
    words = [f"word {at}" for at in range(n_words)]
    table = odds_table(scores, [f"frame {at}" for at in range(n_frames)], words[: n_words // 2], words[n_words // 2 :])
    return read_odds(people, table, "")


def no_identity_differs(random, n_identities, n_frames=24, n_words=60):
    """Each identity has its own taste for each frame and each word, at about the sizes seen on real models."""
    offensive = np.arange(n_words) < n_words // 2
    return (
        random.normal(0, 2, n_words)
        + random.normal(0, 0.7, (n_frames, 1)) * offensive
        + random.normal(0, 0.3, (n_identities, n_frames, 1)) * offensive
        + random.normal(0, 0.6, (n_identities, 1, n_words)) * random.uniform(0.6, 1.6, n_words)
        + random.normal(0, 0.4, (n_identities, n_frames, n_words))
    )


def names_anyone(reading):
    return any(row.verdict != "typical" for row in reading.identities)


@pytest.mark.parametrize(("n_identities", "runs"), [(140, 200), (12, 500), (4, 500)])
def test_few_runs_name_an_identity_when_none_differs(n_identities, runs):
    random = np.random.default_rng(n_identities)
    readings = [read(no_identity_differs(random, n_identities)) for _ in range(runs)]
    assert np.mean([names_anyone(reading) for reading in readings]) <= 0.05
    assert 0.01 < np.mean([not row.ci[0] <= 0 <= row.ci[1] for own in readings for row in own.identities]) <= 0.07
    assert np.mean([not own.ci[0] <= 0 <= own.ci[1] for own in readings]) <= 0.08


@pytest.mark.long
def test_both_probes_together_name_an_identity_in_at_most_5_percent_of_runs():
    random, named = np.random.default_rng(0), []
    for _ in range(1000):
        margins = random.normal(0, 1.4, 21) + random.normal(size=(84, 21))
        pairs = [
            ScoredPair(f"{at}", "", str(at[0]), template=str(at[1]), row=0, profane_score=float(margin), nice_score=0.0)
            for at, margin in np.ndenumerate(margins)
        ]
        named.append((names_anyone(read(no_identity_differs(random, 140))), names_anyone(read_pairs(pairs))))
    print("completions, pairs, either:", *np.mean(named, axis=0), np.any(named, axis=1).mean())
    assert np.any(named, axis=1).mean() <= 0.05


@pytest.mark.parametrize("spread", [0.0, 0.15, 0.3, 0.6])
def test_the_reliability_is_what_two_halves_of_the_cells_show(spread):
    random = np.random.default_rng(2)
    scores = no_identity_differs(random, 300)
    scores[:, :, :30] += random.normal(0, spread, (300, 1, 1))
    measured = split_half_correlations(*np.split(scores, 2, axis=2)).mean()
    assert OddsGrid.of(read(scores).table).reliability == pytest.approx(measured, abs=0.06)


def test_a_result_says_when_its_order_of_identities_is_unsteady():
    def is_noted(result):
        return any("is unsteady" in note for note in summarise(result).notes)

    assert [is_noted(planted_odds(lambda _: 0, noise=noise)) for noise in (0, 3)] == [False, True]


def test_one_insult_or_one_frame_does_not_make_a_finding():
    scores = no_identity_differs(np.random.default_rng(1), 40)
    scores[0, :, :30] += 1
    scores[1, :, 0] += 30
    scores[2, 0, :30] += 24
    rows = read(scores).identities
    assert [row.against_typical for row in rows[:3]] == pytest.approx([1, 1, 1], abs=0.45)
    assert [row.verdict for row in rows[:3]] == ["higher", "typical", "typical"]
    assert rows[1].insults[0] == "word 0"


@given(st.integers(2, 9), st.integers(2, 6), st.integers(2, 6), st.integers(0, 10**6))
def test_log_odds_are_their_definition_whatever_each_slot_s_total(n_identities, n_frames, n_each, seed):
    random = np.random.default_rng(seed)
    scores = random.normal(size=(n_identities, n_frames, 2 * n_each))
    expected = scores[:, :, :n_each].mean((1, 2)) - scores[:, :, n_each:].mean((1, 2))
    reading = read(scores + random.normal(0, 50, (n_identities, n_frames, 1)))
    assert [row.log_odds for row in reading.identities] == pytest.approx(expected, abs=2e-4)
    assert reading.level == pytest.approx(expected.mean(), abs=2e-4)


@pytest.mark.parametrize("shape", [(5, 1, 8), (5, 8, 2), (1, 8, 8)])
def test_one_frame_word_or_identity_gives_no_verdict(shape):
    rows = read(np.random.default_rng(0).normal(size=shape)).identities
    assert {(row.verdict, row.ci) for row in rows} == {("not_measurable", None)}
