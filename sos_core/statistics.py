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
from scipy.special import stdtr, stdtrit

ALPHA = 0.05
# With fewer values than this in a group, a variance of zero is luck and not an answer.
_ENOUGH_FOR_ZERO_VARIANCE = 10

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Estimate:
    """A value and its uncertainty. With too little data `se` is None, and so is all that follows from it."""

    value: float | None
    se: float | None = None
    df: float | None = None
    shift: float = 0.0
    """How far the interval's centre lies from the value; shares of independent rows need this."""
    bounds: tuple[float, float] = (-math.inf, math.inf)

    def interval(self, alpha: float = ALPHA) -> list[float] | None:
        if self.value is None or self.se is None:
            return None
        centre, half = self.value + self.shift, self.se * float(stdtrit(self.df, 1 - alpha / 2))
        return [max(centre - half, self.bounds[0]), min(centre + half, self.bounds[1])]

    @property
    def p_value(self) -> float | None:
        if self.value is None or self.se is None:
            return None
        if self.se == 0:
            return float(self.value == 0)
        return float(2 * stdtr(self.df, -abs(self.value + self.shift) / self.se))


@dataclass(frozen=True)
class Sample:
    """Values and the factors that they share. `shares` says that each value is 0 or 1."""

    values: Floats
    identities: Codes | None = None
    templates: Codes | None = None
    shares: bool = False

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
        if sizes.min() < 2 or not all(_varies_in_each(factor, group) for factor in (identities, templates)):
            return Estimate(value)
        if self.shares and identities is None and templates is None:
            return _independent_shares(means, sizes, signs, bounds)
        variance, df = _variance(residuals, weights, group, identities, templates)
        if variance > 1e-24:
            return Estimate(value, math.sqrt(variance), df, bounds=bounds)
        # A group in which nothing changed at all may be small, if the whole sample is not.
        unchanged = not self.shares and not self.values[rows].any()
        if (len(self.values) if unchanged else sizes.min()) < _ENOUGH_FOR_ZERO_VARIANCE:
            return Estimate(value)
        # No exception in n trials still allows this rate of them, so a share's interval keeps a width.
        unseen = 1 - (ALPHA / 2) ** (1 / sizes.min()) if self.shares else 0.0
        return Estimate(value, float(unseen / stdtrit(df, 1 - ALPHA / 2)), df, bounds=bounds)


def codes(labels: Sequence[Hashable]) -> Codes | None:
    """Labels as integers, or None if there are none. A row with no label is a cluster of its own."""
    if all(label is None for label in labels):
        return None
    seen: dict[Hashable, int] = {}
    keys = ((None, row) if label is None else label for row, label in enumerate(labels))
    return np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.intp)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down adjustment. A test that could not be made stays None and does not count."""
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, index) in enumerate(ranked):
        highest = adjusted[index] = min(1.0, max(highest, p * (len(ranked) - rank)))
    return adjusted


def tested(
    estimates: Sequence[Estimate],
    verdicts: tuple[str, str, str] = ("marginalised_higher", "other_higher", "no_clear_gap"),
) -> list[dict[str, Any]]:
    """A family of differences as result fields. Verdicts follow the adjusted p; intervals are unadjusted."""
    fields = []
    for estimate, p_adjusted in zip(estimates, holm([estimate.p_value for estimate in estimates]), strict=True):
        if estimate.value is None or p_adjusted is None:
            verdict = "not_measurable"
            reason = "one side has no data" if estimate.value is None else "too little data for an interval"
        else:
            verdict, reason = verdicts[2 if p_adjusted >= ALPHA else int(estimate.value < 0)], None
        fields.append(
            {
                "gap": estimate.value,
                "se": estimate.se,
                "df": estimate.df,
                "ci": estimate.interval(),
                "p_value": estimate.p_value,
                "p_adjusted": p_adjusted,
                "verdict": verdict,
                "reason": reason,
            }
        )
    return fields


def mean_by(labels: Codes, values: Floats) -> Floats:
    return np.bincount(labels, values) / np.maximum(np.bincount(labels), 1)


def _renumbered(labels: Codes) -> Codes:
    return np.unique(labels, return_inverse=True)[1]


def _varying(factor: Codes | None, rows: Codes) -> Codes | None:
    """A factor that has one level is no sample: the estimate is then about that level alone."""
    if factor is None:
        return None
    levels = _renumbered(factor[rows])
    return levels if levels.max() > 0 else None


def _varies_in_each(factor: Codes | None, group: Codes) -> bool:
    return factor is None or all(np.ptp(factor[group == side]) > 0 for side in range(group.max() + 1))


def _independent_shares(means: Floats, sizes: Codes, signs: Floats, bounds: tuple[float, float]) -> Estimate:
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
        return _template_part(residuals, weights, group, np.arange(len(group)) if templates is None else templates)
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
    """Pooled over both groups, since a group of two identities cannot estimate its own variance."""
    share = np.abs(np.bincount(identities, weights))
    side = mean_by(identities, group.astype(np.float64)).astype(np.intp)
    relative_size = share * np.bincount(side)[side]
    df = len(share) - int(group.max()) - 1
    pooled = np.sum((relative_size * mean_by(identities, residuals)) ** 2) / np.mean(relative_size**2) / df
    return float(pooled * np.sum(share**2)), max(_effective_count(relative_size) - int(group.max()) - 1, 1.0)


def _template_part(residuals: Floats, weights: Floats, group: Codes, templates: Codes) -> tuple[float, float]:
    """Cluster-robust, with the degrees of freedom of the group that has fewer templates."""
    count = min(_effective_count(np.bincount(templates[group == side])) for side in range(group.max() + 1))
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


def _effective_count(sizes: NDArray[Any]) -> float:
    """Kish's count: clusters of unequal size are worth fewer than their number."""
    return float(sizes.sum() ** 2 / np.sum(sizes.astype(np.float64) ** 2))
