"""Intervals for a classifier's rates, held to known populations."""

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import ttest_1samp

from sos_core.statistics.rates import TextDesign

TEMPLATES, GROUPS = np.divmod(np.arange(40 * 7), 7)
ALL = np.ones(len(TEMPLATES), dtype=bool)


def latent(draw):
    """Of variance 1, most of which a template's texts share."""
    return 0.8**0.5 * draw.normal(size=40)[TEMPLATES] + 0.2**0.5 * draw.normal(size=len(TEMPLATES))


def share_missed(estimates, truth):
    return np.mean([not low <= truth <= high for low, high in (found.interval() for found in estimates)])


@pytest.mark.parametrize("mean", [-2, 0])
def test_a_rate_of_templated_texts_is_covered_only_when_clustered(mean):
    draw = np.random.default_rng(0)
    trials = [latent(draw) + mean > 0 for _ in range(400)]
    assert share_missed([TextDesign(TEMPLATES).rate(flagged, ALL) for flagged in trials], ndtr(mean)) < 0.075
    assert share_missed([TextDesign().rate(flagged, ALL) for flagged in trials], ndtr(mean)) > 0.15


@pytest.mark.parametrize(("mean", "excess"), [(-2, 0), (-2, 0.7), (0, 0), (0, 0.7)])
def test_a_gap_between_groups_that_share_templates_is_covered(mean, excess):
    draw, first = np.random.default_rng(0), GROUPS == 0
    gaps = [TextDesign(TEMPLATES).rate_gap(latent(draw) + mean + excess * first > 0, first, ~first) for _ in range(300)]
    assert share_missed(gaps, ndtr(mean + excess) - ndtr(mean)) < 0.08


def test_a_change_is_the_t_test_on_the_templates_means():
    moves = np.sign(latent(np.random.default_rng(0)).round())
    expected = ttest_1samp(moves.reshape(40, 7).mean(1), 0).confidence_interval()
    assert TextDesign(TEMPLATES).rate_change(moves, ALL).interval() == pytest.approx(list(expected))


@pytest.mark.parametrize("n", [5, 20, 200])
def test_no_change_in_a_few_texts_does_not_prove_that_there_is_none(n):
    assert TextDesign().rate_change(np.zeros(n), np.ones(n, dtype=bool)).interval()[1] >= 1 - 0.05 ** (1 / n) - 1e-3
