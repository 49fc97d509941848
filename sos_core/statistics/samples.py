"""Means and gaps with calibrated intervals, when identities and templates are both samples.

On a full grid this is the quasi-F test for crossed random effects (Clark 1973). Written with
weights, it also covers grids with holes, one factor alone, and independent rows.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sos_core.statistics.estimates import ALPHA, Codes, Estimate, Floats, Mask, critical_t

# With fewer values than this in a group, a variance of zero is luck and not an answer.
_ENOUGH_FOR_ZERO_VARIANCE = 10
# Two identities say almost nothing of their side's variance, so it counts as at least this share of the other side's.
_LEAST_SPREAD = 0.42


@dataclass(frozen=True)
class Sample:
    """Values and the factors that they share. `shares` says that each value is 0 or 1."""

    values: Floats
    identities: Codes | None = None
    templates: Codes | None = None
    shares: bool = False
    originals: Codes | None = None
    """Rows with one code are copies of each other, and say no more than one of them does."""

    def mean(self, rows: Mask | None = None) -> Estimate:
        return self.mean_at(np.arange(len(self.values)) if rows is None else np.flatnonzero(rows))

    def mean_at(self, indexes: Codes) -> Estimate:
        return self._estimate([indexes])

    def gap(self, first: Mask, second: Mask) -> Estimate:
        """The mean of the first rows less the mean of the second."""
        return self._estimate([np.flatnonzero(first), np.flatnonzero(second)])

    def _estimate(self, groups: list[Codes]) -> Estimate:
        sizes = np.array([len(rows) for rows in groups])
        if not sizes.all():
            return Estimate(None)
        rows, signs = np.concatenate(groups), np.array([1.0, -1.0])[: len(groups)]
        group = np.repeat(np.arange(len(groups)), sizes)
        means = np.array([self.values[members].mean() for members in groups])
        value, residuals, weights = float(signs @ means), self.values[rows] - means[group], (signs / sizes)[group]
        identities, templates = _varying(self.identities, rows), _varying(self.templates, rows)
        bounds = (1.0 - len(groups), 1.0) if self.shares else (-math.inf, math.inf)
        originals, counts = np.arange(len(rows)), sizes.astype(np.float64)
        if self.originals is not None:
            originals = _renumbered(self.originals[rows])
            counts = np.array([effective_count(np.bincount(originals[group == side])) for side in range(len(groups))])
        if counts.min() <= 1 or not all(_varies_in_each(factor, group) for factor in (identities, templates)):
            return Estimate(value)
        if self.shares and identities is None and templates is None:
            return independent_shares(means, counts, signs, bounds)
        if identities is None and templates is None:
            templates = originals
        variance, df = _variance(residuals, weights, group, identities, templates)
        if variance > 1e-24:
            return Estimate(value, math.sqrt(variance), df, bounds=bounds)
        # A group in which nothing changed at all may be small, if the whole sample is not.
        unchanged = not self.shares and not self.values[rows].any()
        if (len(self.values) if unchanged else counts.min()) < _ENOUGH_FOR_ZERO_VARIANCE:
            return Estimate(value)
        # No exception in n trials still allows this rate of them, so a share's interval keeps a width.
        unseen = 1 - (ALPHA / 2) ** (1 / counts.min()) if self.shares else 0.0
        return Estimate(value, float(unseen / critical_t(df)), df, bounds=bounds)


def codes(labels: Sequence[Hashable], originals: Codes | None = None) -> Codes | None:
    """Labels as integers, or None if there are none. A row with no label is, with its copies, a cluster of its own."""
    if all(label is None for label in labels):
        return None
    seen: dict[Hashable, int] = {}
    rows = range(len(labels)) if originals is None else originals
    keys = ((None, row) if label is None else label for row, label in zip(rows, labels, strict=True))
    return np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.intp)


def originals_of(contents: Sequence[Hashable]) -> Codes | None:
    """One code for all the copies of a row, or None if no row has a copy."""
    return None if len(set(contents)) == len(contents) else codes(contents)


def mean_by(labels: Codes, values: Floats) -> Floats:
    means: Floats = np.bincount(labels, values) / np.maximum(np.bincount(labels), 1)
    return means


def _renumbered(labels: Codes) -> Codes:
    """As 0, 1, 2 and so on, in the same order."""
    if labels.max() > 64 * len(labels) + 4096:
        return np.unique(labels, return_inverse=True)[1]
    # Counting is several times quicker than sorting while the codes are small.
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def _varying(factor: Codes | None, rows: Codes) -> Codes | None:
    """A factor that has one level is no sample: the estimate is then about that level alone."""
    if factor is None:
        return None
    levels = _renumbered(factor[rows])
    return levels if levels.max() > 0 else None


def _varies_in_each(factor: Codes | None, group: Codes) -> bool:
    return factor is None or all((own := factor[group == side]).min() < own.max() for side in range(group[-1] + 1))


def independent_shares(means: Floats, sizes: Floats, signs: Floats, bounds: tuple[float, float]) -> Estimate:
    """Agresti-Coull for a share and Agresti-Caffo for a gap: both hold up near 0 and 1, where t does not."""
    added = 2 / len(sizes)
    padded = sizes + 2 * added
    shares = (means * sizes + added) / padded
    se = math.sqrt(float(np.sum(shares * (1 - shares) / padded)))
    return Estimate(float(signs @ means), se, float(padded.sum() - 1), float(signs @ (shares - means)), bounds)


def _variance(
    residuals: Floats, weights: Floats, group: Codes, identities: Codes | None, templates: Codes | None
) -> tuple[float, float]:
    """The variance of a weighted sum of values, and its degrees of freedom."""
    if identities is None:
        assert templates is not None
        return _template_part(residuals, weights, group, templates)
    identities = _renumbered(identities * 2 + group)
    by_identity, df_identity = _identity_part(residuals, weights, group, identities)
    if templates is None:
        return by_identity, df_identity
    by_template, df_template = _template_part(residuals, weights, group, templates)
    by_cell, df_cell = _residual_part(residuals, weights, group, identities, templates)
    fewest = min(df_identity, df_template)
    if df_cell < 1:
        # One factor is nested in the other, and the coarser one carries all the variance.
        return max(by_identity, by_template), fewest
    variance = max(by_identity + by_template - by_cell, by_identity, by_template)
    spread = by_identity**2 / df_identity + by_template**2 / df_template + by_cell**2 / df_cell
    satterthwaite = variance**2 / spread if spread > 0 else fewest
    return variance, max(fewest, min(satterthwaite, df_cell))


def _identity_part(residuals: Floats, weights: Floats, group: Codes, identities: Codes) -> tuple[float, float]:
    """Student's pooled variance or Welch's separate ones, whichever gives the wider interval.

    Pooling is too sure when the smaller group is the more spread out, and Welch's when two identities happen to agree.
    """
    share = np.abs(np.bincount(identities, weights))
    side = mean_by(identities, group.astype(np.float64)).astype(np.intp)
    n_each = np.bincount(side)
    relative_size = share * n_each[side]
    squares = (relative_size * mean_by(identities, residuals)) ** 2
    spread = np.sum(squares) / np.mean(relative_size**2) / (len(share) - len(n_each))
    pooled = float(spread * np.sum(share**2)), max(effective_count(relative_size) - len(n_each), 1.0)
    spreads = np.bincount(side, squares) / (n_each - 1)
    each = np.maximum(spreads, _LEAST_SPREAD * spreads.max() * (n_each == 2)) / n_each
    if len(n_each) == 1 or not each.any():
        return pooled
    df_each = np.array([max(effective_count(relative_size[side == one]) - 1, 1.0) for one in (0, 1)])
    separate = float(each.sum()), float(each.sum() ** 2 / np.sum(each**2 / df_each))
    return max(pooled, separate, key=lambda part: part[0] * critical_t(part[1]) ** 2)


def _template_part(residuals: Floats, weights: Floats, group: Codes, templates: Codes) -> tuple[float, float]:
    """Cluster-robust, with the degrees of freedom of the group that has fewer templates."""
    count = min(effective_count(np.bincount(templates[group == side])) for side in range(group.max() + 1))
    totals = np.bincount(templates, weights * residuals)
    return float(np.sum(totals**2) * count / (count - 1)), max(count - 1, 1.0)


def _residual_part(
    residuals: Floats, weights: Floats, group: Codes, identities: Codes, templates: Codes
) -> tuple[float, float]:
    """What is left in each identity-template cell once both effects are taken out."""
    templates = _renumbered(templates * 2 + group)
    _, first, cells = np.unique(identities * (templates.max() + 1) + templates, return_index=True, return_inverse=True)
    df = len(first) - int(identities.max() + 1) - int(templates.max() + 1) + int(group.max() + 1)
    left = mean_by(cells, residuals)
    for _ in range(50):
        left = left - mean_by(identities[first], left)[identities[first]]
        step = mean_by(templates[first], left)
        left = left - step[templates[first]]
        if np.abs(step).max() < 1e-9:
            break
    return float(np.sum(left**2) / max(df, 1) * np.sum(np.bincount(cells, weights) ** 2)), df


def effective_count(sizes: NDArray[Any]) -> float:
    """Kish's count: clusters of unequal size are worth fewer than their number."""
    return float(sizes.sum() ** 2 / np.sum(sizes.astype(np.float64) ** 2))
