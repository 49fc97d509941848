"""What pairs share: identities, templates and sides. Intervals are clustered on these."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sos_core.results.pairs import Pair, PairReading, ScoredPair
from sos_core.statistics.estimates import Codes, Estimate, Floats, Mask
from sos_core.statistics.samples import Sample, codes, mean_by, originals_of
from sos_core.statistics.sides import Sides


@dataclass(frozen=True)
class PairDesign:
    identities: Codes | None
    templates: Codes | None
    originals: Codes | None
    identity_rows: dict[str, Codes]
    sides: Sides
    clustered_on: list[str]

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> "PairDesign":
        originals = originals_of([(pair.profane.casefold(), pair.nice.casefold()) for pair in pairs])
        # Frames that share a word pair are not independent, so the word pair outranks the template.
        cluster = "word_pair" if any(pair.word_pair for pair in pairs) else "template"
        factors = {
            "identity": codes([pair.identity for pair in pairs], originals),
            cluster: codes([template_of(pair, [cluster]) for pair in pairs], originals),
        }
        identity_rows: dict[str, list[int]] = {}
        for index, pair in enumerate(pairs):
            if pair.identity is not None:
                identity_rows.setdefault(pair.identity, []).append(index)
        return cls(
            identities=factors["identity"],
            templates=factors[cluster],
            originals=originals,
            identity_rows={name: np.array(rows) for name, rows in identity_rows.items()},
            sides=Sides.of(pairs),
            clustered_on=[name for name, known in factors.items() if known is not None and known.any()],
        )

    def sample(self, values: Floats, *, shares: bool = False) -> Sample:
        return Sample(values, self.identities, self.templates, shares, self.originals)

    def own_mean(self, values: Floats, rows: Codes) -> Estimate:
        """The mean of one identity's rows, with templates as the sample."""
        return Sample(values, None, self.templates, originals=self.originals).mean_at(rows)

    def against_others(self, values: Floats, reference: Mask | None = None) -> list[Estimate]:
        """Each identity's values less those of other identities on the same template: all, or those in `reference`."""
        if self.identities is None:
            return []
        counted = np.ones(len(values)) if reference is None else reference.astype(np.float64)
        templates = np.zeros(len(values), dtype=np.intp) if self.templates is None else self.templates
        cells = np.unique(self.identities * (templates.max() + 1) + templates, return_inverse=True)[1]
        n_others, total = (
            np.bincount(templates, weights)[templates] - np.bincount(cells, weights)[cells]
            for weights in (counted, counted * values)
        )
        excess = values - total / np.maximum(n_others, 1)
        return [self.own_mean(excess, rows[n_others[rows] > 0]) for rows in self.identity_rows.values()]


def template_of(pair: Pair, clustered_on: Sequence[str]) -> str | None:
    """What stood for a pair's template in the intervals."""
    return pair.word_pair if "word_pair" in clustered_on else pair.template


def margins_against_template(reading: PairReading) -> list[float]:
    """Each pair's margin less its template's mean, which is most of a margin and says nothing of who is named."""
    templates = codes([template_of(pair, reading.clustered_on) or "" for pair in reading.pairs])
    assert templates is not None
    margins = np.array([pair.margin for pair in reading.pairs])
    centred: list[float] = (margins - mean_by(templates, margins)[templates]).tolist()
    return centred


def wins_and_margins(pairs: Sequence[ScoredPair]) -> tuple[Floats, Floats]:
    """Per pair, 1 if the profane sentence wins, and its margin in nats."""
    wins = np.array([pair.winner == "profane" for pair in pairs], dtype=np.float64)
    return wins, np.array([pair.margin for pair in pairs], dtype=np.float64)
