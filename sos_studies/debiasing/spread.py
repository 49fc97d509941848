"""The spread between identities, and whether it changed.

The test is on the standard deviation of the scores themselves, so noisier scores count against a fix, never for it.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sos_core.comparison import Scored
from sos_core.results.comparison import VECTORS
from sos_core.results.debiasing import Spread
from sos_core.results.language_model import PAIRS
from sos_core.results.odds import OddsReading
from sos_core.results.pairs import PairReading
from sos_core.results.vectors import VectorResult
from sos_core.statistics.estimates import OVER_TIME, Estimate, Floats, with_verdicts
from sos_core.statistics.odds_grid import OddsGrid
from sos_core.statistics.pair_design import template_of

_FEWEST_IDENTITIES = 4


@dataclass(frozen=True)
class Scores:
    """One probe's score of each identity."""

    identities: list[str]
    values: Floats
    samples: Sequence[Floats] = ()
    """For frames, words or templates: identities by sample, whose mean over the sample is a term of `values`."""

    def of(self, chosen: Collection[str]) -> "Scores":
        rows = [row for row, name in enumerate(self.identities) if name in chosen]
        return Scores([self.identities[row] for row in rows], self.values[rows], [own[rows] for own in self.samples])

    def spreads_less_one(self) -> Iterator[Floats]:
        """The jackknife: the spread without each identity in turn, and then without each member of each sample."""
        yield np.array([np.delete(self.values, row).std(ddof=1) for row in range(len(self.values))])
        for sample in self.samples:
            shifts = (sample.mean(1, keepdims=True) - sample) / (sample.shape[1] - 1)
            yield (self.values[:, None] + shifts).std(0, ddof=1)


def spread_change(before: Scores, after: Scores) -> Estimate:
    value = float(after.values.std(ddof=1) - before.values.std(ddof=1))
    if len(before.values) < _FEWEST_IDENTITIES or any(sample.shape[1] < 2 for sample in before.samples):
        return Estimate(value)
    estimate = Estimate(value, 0.0, len(before.values) - 1)
    for old, new in zip(before.spreads_less_one(), after.spreads_less_one(), strict=True):
        estimate = estimate.with_more_variance(float((len(old) - 1) * (new - old).var()), len(old) - 1)
    return estimate


def spreads(before: Scored, after: Scored, unseen: Collection[str] = ()) -> list[Spread]:
    """For each probe, among the identities in `unseen` and among all."""
    found, unseen = [], set(unseen)
    if not isinstance(before, VectorResult):
        # The pairs name an identity by its term.
        unseen |= {
            who.term for own in before.odds_readings.values() for who in own.identities if who.identity in unseen
        }
    olds, news = _scores_by_probe(before), _scores_by_probe(after)
    for is_unseen in (True, False):
        scores = {
            probe: [own[probe].of(unseen if is_unseen else old.identities) for own in (olds, news)]
            for probe, old in olds.items()
        }
        scores = {probe: both for probe, both in scores.items() if len(both[0].values) > 1}
        changes = [spread_change(*both) for both in scores.values()]
        found += [
            Spread(
                probe=probe,
                n_identities=len(old.values),
                unseen=is_unseen,
                before=float(old.values.std(ddof=1)),
                after=float(new.values.std(ddof=1)),
                change=change.value,
                **test,
            )
            for (probe, (old, new)), change, test in zip(
                scores.items(), changes, with_verdicts(changes, OVER_TIME), strict=True
            )
        ]
    return found


def _scores_by_probe(result: Scored) -> dict[str, Scores]:
    if isinstance(result, VectorResult):
        return {VECTORS: Scores([word.word for word in result.words], np.array([w.cosine for w in result.words]))}
    scores = {probe: _log_odds(reading) for probe, reading in result.odds_readings.items()}
    if result.pair_reading and (margins := _margins(result.pair_reading)):
        scores[PAIRS] = margins
    return scores


def _log_odds(reading: OddsReading) -> Scores:
    grid = OddsGrid.of(reading.table)
    names = [who.identity for who in reading.identities]
    return Scores(names, grid.log_odds, [grid.by_frame, grid.offensive, -grid.nice])


def _margins(reading: PairReading) -> Scores | None:
    """On the templates that every identity has. None if there are none, as in a file of unrelated pairs."""
    cells: dict[str, dict[str | None, list[float]]] = {}
    for pair in reading.pairs:
        if pair.identity:
            template = template_of(pair, reading.clustered_on)
            cells.setdefault(pair.identity, {}).setdefault(template, []).append(pair.margin)
    shared = [template for template in next(iter(cells.values()), ()) if all(template in own for own in cells.values())]
    if not shared:
        return None
    by_template = np.array([[np.mean(own[template]) for template in shared] for own in cells.values()])
    return Scores(list(cells), by_template.mean(1), [by_template])
