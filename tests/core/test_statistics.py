import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sos_core.statistics.estimates import holm
from sos_core.statistics.samples import Sample

GROUP_SIZES = [(7, 7), (10, 13), (10, 2), (5, 3), (4, 3), (9, 11)]


def gap_of(grid, n1, keep=None, shares=False):
    identities, templates = (index.ravel() for index in np.indices(grid.shape))
    keep = np.ones(grid.size, dtype=bool) if keep is None else keep
    return Sample(grid.ravel(), identities, templates, shares).gap(keep & (identities < n1), keep & (identities >= n1))


def clark(first, second):
    """The quasi-F test, written out for a full grid, with Welch's term for identities where that is the wider."""
    templates, k, df_i = first.shape[1], 1 / len(first) + 1 / len(second), len(first) + len(second) - 2
    df_t, df_r = templates - 1, df_i * (templates - 1)
    v_i = k * sum(((g.mean(1) - g.mean()) ** 2).sum() for g in (first, second)) / df_i
    floor = 0.42 * max(g.mean(1).var(ddof=1) for g in (first, second))
    own = [(max(g.mean(1).var(ddof=1), floor * (len(g) == 2)) / len(g), len(g) - 1) for g in (first, second)]
    welch = sum(v for v, _ in own), sum(v for v, _ in own) ** 2 / sum(v**2 / df for v, df in own)
    v_i, df_i = max((v_i, df_i), welch, key=lambda part: part[0] ** 0.5 * stats.t.ppf(0.975, part[1]))
    v_t = (first.mean(0) - second.mean(0)).var(ddof=1) / templates
    v_r = (
        k
        * sum(((g - g.mean(0) - g.mean(1)[:, None] + g.mean()) ** 2).sum() for g in (first, second))
        / df_r
        / templates
    )
    variance = max(v_i + v_t - v_r, v_i, v_t)
    df = variance**2 / (v_i**2 / df_i + v_t**2 / df_t + v_r**2 / df_r)
    return first.mean() - second.mean(), variance**0.5, np.clip(df, min(df_i, df_t), df_r)


@given(st.integers(2, 9), st.integers(2, 9), st.integers(2, 12), st.integers(0, 10**6))
def test_a_full_grid_gives_clark_s_test(n1, n2, templates, seed):
    random = np.random.default_rng(seed)
    grid = random.normal(size=(n1 + n2, templates)) + random.normal(size=(n1 + n2, 1)) + random.normal(size=templates)
    found = gap_of(grid, n1)
    assert (found.value, found.standard_error, found.degrees_of_freedom) == pytest.approx(clark(grid[:n1], grid[n1:]))


@pytest.mark.parametrize("missing", [0, 0.4])
@pytest.mark.parametrize(("n1", "n2"), GROUP_SIZES)
def test_intervals_are_calibrated_when_there_is_no_gap(n1, n2, missing):
    random, runs, misses = np.random.default_rng(n1 * n2), 1500, 0
    for _ in range(runs):
        by_side = np.repeat(random.normal(0, 0.3, (2, 21)), [n1, n2], axis=0)
        margins = (
            random.normal(0, 1.4, 21)
            + random.normal(0, 0.5, (n1 + n2, 1))
            + by_side
            + random.normal(size=(n1 + n2, 21))
        )
        low, high = gap_of((margins > 0) * 1.0, n1, random.random(margins.size) >= missing, shares=True).interval()
        misses += not low <= 0 <= high
    assert 0.01 < misses / runs <= 0.07


@pytest.mark.parametrize("identity_spread", [0.5, 3])
@pytest.mark.parametrize(("n1", "n2"), [(10, 2), (5, 3), (13, 10)])
def test_intervals_hold_when_the_smaller_side_has_twice_the_spread(n1, n2, identity_spread):
    random, runs, misses = np.random.default_rng(n1), 2000, 0
    spread = np.repeat([[1], [2]], [n1, n2], axis=0)
    for _ in range(runs):
        own = random.normal(0, identity_spread, (n1 + n2, 1)) + random.normal(size=(n1 + n2, 21))
        low, high = gap_of(random.normal(0, 1.4, 21) + own * spread, n1).interval()
        misses += not low <= 0 <= high
    assert misses / runs <= 0.07, misses / runs


@given(st.integers(0, 10**6))
def test_one_value_per_word_gives_the_wider_of_student_s_and_welch_s_intervals(seed):
    values, first = np.random.default_rng(seed).normal(size=12), np.arange(12) < 9
    both = [stats.ttest_ind(values[:9], values[9:], equal_var=pooled).confidence_interval() for pooled in (True, False)]
    assert Sample(values, np.arange(12)).gap(first, ~first).interval() == pytest.approx(list(min(both)))


def test_independent_shares_match_agresti_and_coull():
    low, high = Sample(np.zeros(100), shares=True).mean().interval()
    assert (low, high) == pytest.approx((0, 0.046), abs=1e-3)


def test_too_little_data_has_no_interval():
    assert gap_of(np.random.default_rng(0).normal(size=(2, 21)), 1).interval() is None
    assert gap_of(np.ones((4, 2)), 2).interval() is None


def test_zero_variance_with_enough_data_is_an_answer():
    assert gap_of(np.zeros((8, 21)), 4).interval() == [0, 0]
    split = gap_of(np.repeat([[1.0], [0.0]], 4, axis=0) * np.ones(21), 4, shares=True)
    assert 0.9 < split.interval()[0] < split.interval()[1] == 1
    assert split.p_value < 1e-6


def test_a_small_group_that_did_not_change_shows_no_change():
    assert gap_of(np.zeros((4, 3)), 2).interval() == [0, 0]


def test_holm():
    assert holm([0.04, None, 0.01, 0.03]) == pytest.approx([0.06, None, 0.03, 0.06])
