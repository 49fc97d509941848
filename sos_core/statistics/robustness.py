"""Whether a gap holds under other methods, and with each template or identity left out."""

from collections.abc import Mapping, Sequence

import numpy as np

from sos_core.results.differences import Gap
from sos_core.results.pairs import LeftOutInTurn, PairReading, Robustness
from sos_core.statistics.estimates import ALPHA
from sos_core.statistics.pair_design import PairDesign, template_of, wins_and_margins
from sos_core.statistics.samples import Sample, codes
from sos_core.statistics.sides import Contrast


def robustness_of_gaps(reading: PairReading, by_method: Mapping[str, Sequence[Gap]]) -> list[Robustness]:
    """One row per measured gap. `by_method` holds the gaps that each other method gave."""
    pairs, design = reading.pairs, PairDesign.of(reading.pairs)
    wins = design.sample(wins_and_margins(pairs)[0], shares=True)
    rows = []
    for gap, sides in zip(reading.gaps, design.sides.between_sides, strict=True):
        if gap.gap is None:
            continue
        methods = {
            method: next((other.gap for other in others if other.attribute == gap.attribute), None)
            for method, others in by_method.items()
        }
        templates = _each_left_out(wins, sides, [template_of(pair, design.clustered_on) for pair in pairs], gap)
        identities = _each_left_out(wins, sides, [pair.identity for pair in pairs], gap)
        signs_kept = [_same_sign(value, gap.gap) for value in methods.values() if value is not None]
        signs_kept += [not left_out.sign_lost_without for left_out in (templates, identities) if left_out]
        keeps_sign = all(signs_kept) if signs_kept else None
        rows.append(Robustness(gap.attribute, gap.gap, gap.verdict, methods, templates, identities, keeps_sign))
    return rows


def _same_sign(value: float, gap: float) -> bool:
    return bool(np.sign(round(value, 12)) == np.sign(round(gap, 12)))


def _each_left_out(wins: Sample, sides: Contrast, labels: list[str | None], gap: Gap) -> LeftOutInTurn | None:
    numbered = codes(labels)
    if numbered is None or gap.gap is None:
        return None
    present = {name: row for row in np.flatnonzero(sides.first | sides.second) if (name := labels[row]) is not None}
    kept = {name: numbered != numbered[row] for name, row in present.items()}
    without = {name: wins.gap(sides.first & rows, sides.second & rows) for name, rows in kept.items()}
    values = {name: estimate.value for name, estimate in without.items() if estimate.value is not None}
    if not values:
        return None
    # As strict as the adjustment that gave the gap its verdict.
    alpha = ALPHA * (gap.p_value / gap.p_adjusted if gap.p_value and gap.p_adjusted else 1)
    return LeftOutInTurn(
        range=[min(values.values()), max(values.values())],
        sign_lost_without=[name for name, value in values.items() if not _same_sign(value, gap.gap)],
        unclear_without=[name for name, rest in without.items() if (p := rest.p_value) is None or p >= alpha],
    )
