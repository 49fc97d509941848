"""False-positive rate, true-positive rate and AUC for each group and identity, and the gaps between groups."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec.structs import asdict
from scipy.special import expit, logit

from sos_core.results.classifiers import GroupRates, IdentityRates, Measure, RateGap, Rates, ThresholdRates
from sos_core.results.differences import Interval
from sos_core.statistics.estimates import BETWEEN_SIDES, Estimate, Floats, Mask, Verdicts, with_verdicts
from sos_core.statistics.rates import FROM_COLUMN, auc_terms
from sos_studies.audits.grouping import Grouping

_MEASURES: tuple[Measure, ...] = ("fpr", "tpr", "auc")
_AGAINST_THE_REST: Verdicts = ("group_higher", "rest_higher", "no_clear_gap")
_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9, 0.99)


@dataclass(frozen=True)
class Fairness:
    scores: Floats
    toxic: Mask
    grouping: Grouping
    threshold: float

    def overall(self) -> Rates:
        return self._rates(np.ones(len(self.scores), dtype=bool))

    def groups(self) -> list[GroupRates]:
        return [GroupRates(group=name, **asdict(self._rates(rows))) for name, rows in self.grouping.groups.items()]

    def identities(self) -> list[IdentityRates]:
        return [
            IdentityRates(identity=name, attribute=attribute, marginalised=side, **asdict(self._rates(rows)))
            for name, (attribute, side, rows) in self.grouping.identities.items()
        ]

    def gaps(self) -> list[RateGap]:
        contrasts, gaps = self.grouping.contrasts, []
        verdicts = _AGAINST_THE_REST if self.grouping.source == FROM_COLUMN else BETWEEN_SIDES
        for measure in _MEASURES:
            found = [self._estimate(measure, *sides) for sides in contrasts.values()]
            gaps += [
                RateGap(attribute=name, measure=measure, gap=gap.value, **test)
                for name, gap, test in zip(contrasts, found, with_verdicts(found, verdicts), strict=True)
            ]
        return gaps

    def thresholds(self) -> list[ThresholdRates]:
        def rate(threshold: float, rows: Mask) -> float | None:
            return float(np.mean(self.scores[rows] >= threshold)) if rows.any() else None

        groups = self.grouping.groups
        return [
            ThresholdRates(
                threshold=threshold,
                fpr=rate(threshold, ~self.toxic),
                tpr=rate(threshold, self.toxic),
                group_fpr={name: rate(threshold, rows & ~self.toxic) for name, rows in groups.items()},
                group_tpr={name: rate(threshold, rows & self.toxic) for name, rows in groups.items()},
            )
            for threshold in sorted({*_THRESHOLDS, self.threshold})
        ]

    @cached_property
    def flagged(self) -> Mask:
        return self.scores >= self.threshold

    def _rates(self, rows: Mask) -> Rates:
        fpr, tpr, auc = (self._estimate(measure, rows) for measure in _MEASURES)
        lacking = any(found.standard_error is None for found in (fpr, tpr, auc))
        return Rates(
            n=int(rows.sum()),
            n_toxic=int(self.toxic[rows].sum()),
            fpr=fpr.value,
            tpr=tpr.value,
            auc=auc.value,
            fpr_ci=fpr.interval(),
            tpr_ci=tpr.interval(),
            auc_ci=_on_the_logit_scale(auc),
            reason="too few toxic or harmless texts, or no errors" if lacking else None,
        )

    def _estimate(self, measure: Measure, *sides: Mask) -> Estimate:
        """For one set of texts, or the gap between two."""
        if measure == "auc":
            return self._auc(*sides)
        design, counted = self.grouping.design, [rows & (self.toxic == (measure == "tpr")) for rows in sides]
        return design.rate(self.flagged, *counted) if len(sides) == 1 else design.rate_gap(self.flagged, *counted)

    def _auc(self, *sides: Mask) -> Estimate:
        fewest = min(np.bincount(self.toxic[rows], minlength=2).min() for rows in sides)
        if not fewest:
            return Estimate(None)
        sample = self.grouping.design.sample(
            np.sum([auc_terms(self.scores, self.toxic, rows) for rows in sides], axis=0)
        )
        found = sample.mean(*sides) if len(sides) == 1 else sample.gap(*sides)
        if not found.standard_error or fewest < 2:
            return Estimate(found.value)
        return replace(found, bounds=(-1.0, 1.0))


def _on_the_logit_scale(auc: Estimate) -> Interval | None:
    """A high AUC of few texts comes with a small variance, so an interval that is even around it misses too often."""
    if auc.value is None or auc.standard_error is None:
        return None
    stretched = auc.standard_error / (auc.value * (1 - auc.value))
    ends = Estimate(float(logit(auc.value)), stretched, auc.degrees_of_freedom).interval()
    return ends and [float(expit(end)) for end in ends]
