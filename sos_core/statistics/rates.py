"""A classifier's error rates, their gaps and their changes, on texts that may share templates or be copies."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from sos_core.statistics.estimates import Codes, Estimate, Floats, Mask, critical_t
from sos_core.statistics.samples import Sample, effective_count, independent_shares

FROM_COLUMN = "column"


@dataclass(frozen=True)
class TextDesign:
    """What texts share, and so how much less they say than their number."""

    templates: Codes | None = None
    originals: Codes | None = None
    identities: Codes | None = None

    def sample(self, values: Floats, shares: bool = False) -> Sample:
        return Sample(values, self.identities, self.templates, shares, self.originals)

    def rate(self, flagged: Mask, rows: Mask) -> Estimate:
        """Agresti-Coull on as many independent texts as these are worth (Korn and Graubard 1998)."""
        if not self._is_clustered or not rows.any():
            return self.sample(flagged.astype(np.float64), shares=True).mean(rows)
        share, worth, _ = self._worth(flagged, rows)
        if worth is None:
            return Estimate(share)
        return independent_shares(np.array([share]), np.array([worth]), np.ones(1), (0.0, 1.0))

    def rate_gap(self, flagged: Mask, first: Mask, second: Mask) -> Estimate:
        """The clustered gap, in which shared templates cancel, with the padding that Agresti-Caffo gives each side."""
        values = flagged.astype(np.float64)
        if not self._is_clustered or not first.any() or not second.any():
            return self.sample(values, shares=True).gap(first, second)
        gap = self.sample(values).gap(first, second)
        shares, worths, variances = zip(*(self._worth(flagged, rows) for rows in (first, second)), strict=True)
        if None in worths:
            return Estimate(gap.value)
        apart = independent_shares(np.array(shares), np.array(worths), np.array([1.0, -1.0]), (-1.0, 1.0))
        if gap.standard_error is None:
            return Estimate(gap.value) if any(variances) else apart
        padding = max(0.0, (apart.standard_error or 0.0) ** 2 - sum(variances))
        error = max(math.sqrt(gap.standard_error**2 + padding), self._least_error(first), self._least_error(second))
        return replace(apart, standard_error=error, degrees_of_freedom=gap.degrees_of_freedom)

    def rate_change(self, moves: Floats, *sides: Mask) -> Estimate:
        """The paired change in one rate, or in the gap between two. A text moves by -1, 0 or 1."""
        sample = self.sample(moves)
        change = sample.mean(*sides) if len(sides) == 1 else sample.gap(*sides)
        if change.value is None or (fewest := min(self._count(self._clusters, rows) for rows in sides)) <= 1:
            return Estimate(change.value)
        error = max(change.standard_error or 0.0, *map(self._least_error, sides))
        if change.standard_error is None:
            # A handful of templates that all moved alike.
            error = max(error, 1 / fewest)
        return Estimate(change.value, error, change.degrees_of_freedom or max(fewest - 1, 1.0))

    @property
    def _is_clustered(self) -> bool:
        return self.templates is not None or self.identities is not None

    @property
    def _clusters(self) -> Codes | None:
        return self.originals if self.templates is None else self.templates

    def _count(self, factor: Codes | None, rows: Mask) -> float:
        return float(rows.sum()) if factor is None else effective_count(np.unique(factor[rows], return_counts=True)[1])

    def _least_error(self, rows: Mask) -> float:
        """No exception in n texts still allows a rate of about 3/n, so an interval is never much narrower."""
        return 1.5 / self._count(self.originals, rows)

    def _worth(self, flagged: Mask, rows: Mask) -> tuple[float, float | None, float]:
        """The share flagged, how many independent texts it is worth, and its variance before any padding."""
        found, n_clusters = self.sample(flagged.astype(np.float64)).mean(rows), self._count(self._clusters, rows)
        share, n_texts = float(flagged[rows].mean()), self._count(self.originals, rows)
        if n_clusters <= 1:
            return share, None, 0.0
        if not found.standard_error:
            return share, n_clusters, 0.0
        for_few_clusters = critical_t(n_texts - 1) / critical_t(found.degrees_of_freedom)
        worth = share * (1 - share) * (for_few_clusters / found.standard_error) ** 2
        return share, min(float(worth), n_texts), found.standard_error**2


def auc_terms(scores: Floats, toxic: Mask, rows: Mask) -> Floats:
    """A value per text whose mean is the group's AUC and whose variance is DeLong's. Zero outside the group."""
    terms = np.zeros(len(scores))
    for own, rest, sign in ((rows & toxic, rows & ~toxic, 1), (rows & ~toxic, rows & toxic, -1)):
        ranked, mine = np.sort(sign * scores[rest]), sign * scores[own]
        beaten = (np.searchsorted(ranked, mine, "left") + np.searchsorted(ranked, mine, "right")) / (2 * len(ranked))
        terms[own] = beaten.mean() + (beaten - beaten.mean()) * rows.sum() / own.sum()
    return terms


def side_name(attribute: str, marginalised: bool) -> str:
    return f"{attribute}: {'marginalised' if marginalised else 'other'}"


def masks_of(members: Mapping[str, list[int]], n_texts: int) -> dict[str, Mask]:
    return {name: np.bincount(rows, minlength=n_texts) > 0 for name, rows in members.items()}


def contrasts_of(
    groups_from: str, groups: Mapping[str, Mask], attributes: Iterable[str], n_texts: int
) -> dict[str, tuple[Mask, Mask]]:
    """The two sides of each gap: a named group and all other groups, or else the two sides of an attribute."""
    nobody = np.zeros(n_texts, dtype=bool)
    if groups_from == FROM_COLUMN:
        in_any = np.any([nobody, *groups.values()], axis=0)
        return {name: (rows, in_any & ~rows) for name, rows in groups.items()}
    sides = {name: [groups.get(side_name(name, side), nobody) for side in (True, False)] for name in attributes}
    # A text that names both sides counts in both groups, and in neither side of their gap.
    return {name: (one & ~other, other & ~one) for name, (one, other) in sides.items()}
