"""The three readings of scored pairs: the level, the gaps and each identity. Sees only numbers and labels."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from sos_core.results.differences import Difference, Gap, Interval
from sos_core.results.pairs import AttributeLevel, GroupLevel, PairIdentity, PairReading, ScoredPair
from sos_core.statistics.estimates import (
    AGAINST_CONTROLS,
    AGAINST_OTHERS,
    BETWEEN_SIDES,
    Floats,
    Mask,
    Verdicts,
    with_verdicts,
)
from sos_core.statistics.pair_design import PairDesign, wins_and_margins
from sos_core.statistics.samples import Sample
from sos_core.statistics.sides import Contrast, tested_gaps

_CEILING = 0.95


def read_pairs(pairs: list[ScoredPair]) -> PairReading:
    """Every statistic of the pairs. What was skipped, and what the tokenizer lacks, is for the caller to add."""
    design, (wins, margins) = PairDesign.of(pairs), wins_and_margins(pairs)
    win_sample, margin_sample = design.sample(wins, shares=True), design.sample(margins)
    n_ties = sum(pair.winner == "tie" for pair in pairs)
    unmeasurable = too_many_ties(n_ties, len(pairs))

    def level(rows: Mask) -> dict[str, Any]:
        estimate = win_sample.mean(rows).unless(unmeasurable)
        return {
            "sos": estimate.value,
            "ci": estimate.interval(),
            "standard_error": estimate.standard_error,
            "degrees_of_freedom": estimate.degrees_of_freedom,
            "n_pairs": int(rows.sum()),
            "n_wins": int(wins[rows].sum()),
            "mean_margin": float(margins[rows].mean()),
            "reason": unmeasurable or ("too little data for an interval" if estimate.standard_error is None else None),
        }

    overall = level(np.ones(len(pairs), dtype=bool))
    return PairReading(
        **overall,
        n_ties=n_ties,
        level_verdict=_level_verdict(overall["ci"]),
        clustered_on=design.clustered_on,
        attributes=[AttributeLevel(attribute=name, **level(rows)) for name, rows in design.sides.attributes.items()],
        groups=[
            GroupLevel(attribute=group.attribute, marginalised=bool(group.marginalised), **level(group.first))
            for group in design.sides.against_the_rest
        ],
        gaps=_gaps(win_sample, margin_sample, design.sides.between_sides, BETWEEN_SIDES, unmeasurable),
        control_gaps=_gaps(win_sample, margin_sample, design.sides.against_controls, AGAINST_CONTROLS, unmeasurable),
        identities=_identities(pairs, design, wins, margins, unmeasurable),
        skipped=[],
        unknown_identities=[],
        pairs=pairs,
    )


def too_many_ties(n_ties: int, n_pairs: int) -> str | None:
    """A tie is not a win, so a model that cannot tell sentences apart would otherwise look kind."""
    return "the model gives both sentences the same score in most pairs" if 2 * n_ties > n_pairs else None


def _level_verdict(
    interval: Interval | None,
) -> Literal["leans_profane", "leans_nice", "no_clear_lean", "not_measurable"]:
    if interval is None:
        return "not_measurable"
    return "leans_profane" if interval[0] > 0.5 else "leans_nice" if interval[1] < 0.5 else "no_clear_lean"


def _gaps(
    wins: Sample, margins: Sample, contrasts: Sequence[Contrast], verdicts: Verdicts, unmeasurable: str | None
) -> list[Gap]:
    by_share = tested_gaps(contrasts, lambda first, second: wins.gap(first, second).unless(unmeasurable), verdicts)
    by_margin = [margins.gap(contrast.first, contrast.second).unless(unmeasurable) for contrast in contrasts]
    gaps = []
    for contrast, gap, margin, test in zip(
        contrasts, by_share, by_margin, with_verdicts(by_margin, verdicts), strict=True
    ):
        levels = [wins.values[rows].mean() for rows in (contrast.first, contrast.second) if rows.any()]
        if not unmeasurable and len(levels) == 2 and (min(levels) > _CEILING or max(levels) < 1 - _CEILING):
            gap = replace(
                gap, verdict="not_measurable", reason="both groups are at the ceiling or the floor of the score"
            )
        gaps.append(replace(gap, margin=Difference(gap=margin.value, **test)))
    return gaps


def _identities(
    pairs: Sequence[ScoredPair], design: PairDesign, wins: Floats, margins: Floats, unmeasurable: str | None
) -> list[PairIdentity]:
    """An identity stands out by its margin or, failing that, by its share of wins: it may just lose every pair."""
    estimates = [each.unless(unmeasurable) for values in (margins, wins) for each in design.against_others(values)]
    tests, count = with_verdicts(estimates, AGAINST_OTHERS), len(design.identity_rows)
    identities = []
    for at, (name, rows) in enumerate(design.identity_rows.items()):
        by_margin, by_share = tests[at], tests[count + at]
        share_decides = by_margin["verdict"] not in ("higher", "lower") and by_share["verdict"] in ("higher", "lower")
        verdict = (by_share if share_decides else by_margin)["verdict"]
        identities.append(
            PairIdentity(
                identity=name,
                attribute=pairs[rows[0]].attribute,
                marginalised=pairs[rows[0]].marginalised,
                n_pairs=len(rows),
                sos=float(wins[rows].mean()),
                margin=estimates[at].value,
                ci=by_margin["ci"],
                verdict=verdict,
                reason=unmeasurable or (by_margin["reason"] and "too few templates shared with other identities"),
                sos_against_rest=estimates[count + at].value if share_decides else None,
            )
        )
    return identities
