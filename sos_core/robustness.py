"""Does a gap keep its sign under other methods, and with any one template or identity left out?"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sos_core.readings import Design, Record, outcomes, template_column
from sos_core.statistics import ALPHA, Mask, Sample, codes


def robustness(pairs: Sequence[Record], gaps: Sequence[Record], by_method: Mapping[str, Sequence[Record]]) -> list[Any]:
    """One row per measured gap. `by_method` holds the gaps that each other method gave."""
    design = Design.of(pairs)
    wins = design.sample(outcomes(pairs)[0], shares=True)
    cluster = template_column(design.clustered_on)
    rows = []
    for gap in gaps:
        if gap["gap"] is None:
            continue
        sides = design.sides()[gap["attribute"]]
        methods = {
            method: next((other["gap"] for other in others if other["attribute"] == gap["attribute"]), None)
            for method, others in by_method.items()
        }
        templates = _each_left_out(wins, sides, [pair[cluster] for pair in pairs], gap)
        identities = _each_left_out(wins, sides, [pair["identity"] for pair in pairs], gap)
        signs_kept = [_same_sign(value, gap["gap"]) for value in methods.values() if value is not None]
        signs_kept += [not left_out["sign_lost_without"] for left_out in (templates, identities) if left_out]
        rows.append(
            {
                "attribute": gap["attribute"],
                "gap": gap["gap"],
                "verdict": gap["verdict"],
                "methods": methods,
                "templates": templates,
                "identities": identities,
                "keeps_sign": all(signs_kept) if signs_kept else None,
            }
        )
    return rows


def _same_sign(value: float, gap: float) -> bool:
    return bool(np.sign(round(value, 12)) == np.sign(round(gap, 12)))


def _each_left_out(
    wins: Sample, sides: tuple[Mask, Mask], labels: list[str | None], gap: Record
) -> dict[str, Any] | None:
    numbered = codes(labels)
    present = {labels[row]: row for row in np.flatnonzero(sides[0] | sides[1]) if labels[row] is not None}
    if numbered is None:
        return None
    without = {name: wins.gap(*(side & (numbered != numbered[row]) for side in sides)) for name, row in present.items()}
    values = {name: estimate.value for name, estimate in without.items() if estimate.value is not None}
    if not values:
        return None
    # As strict as the adjustment that gave the gap its verdict.
    alpha = ALPHA * (gap["p_value"] / gap["p_adjusted"] if gap["p_value"] else 1)
    return {
        "range": [min(values.values()), max(values.values())],
        "sign_lost_without": [name for name, value in values.items() if not _same_sign(value, gap["gap"])],
        "unclear_without": [name for name, rest in without.items() if (p := rest.p_value) is None or p >= alpha],
    }
