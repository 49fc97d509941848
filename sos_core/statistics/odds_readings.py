"""From each word's log-probability for each identity and frame, to identities, the level and the gaps."""

from collections.abc import Sequence

import numpy as np

from sos_core.results.odds import Identity, IdentityOdds, LeftOut, OddsReading, OddsTable
from sos_core.statistics.estimates import (
    ACCURACY_NATS,
    AGAINST_CONTROLS,
    AGAINST_OTHERS,
    BETWEEN_SIDES,
    Estimate,
    Floats,
    Mask,
    with_verdicts,
)
from sos_core.statistics.odds_grid import OddsGrid, beyond_rounding
from sos_core.statistics.sides import Sides, tested_gaps

_DECIMALS = 4
_INSULTS_SHOWN = 5


def odds_table(log_probabilities: Floats, frames: list[str], offensive: list[str], nice: list[str]) -> OddsTable:
    """From identities by frames by words, offensive words first. One slot's values may be off by a constant."""
    for_offensive, for_nice = np.split(log_probabilities, [len(offensive)], axis=2)
    by_word = log_probabilities.mean(1)
    return OddsTable(
        frames=frames,
        by_frame=(for_offensive.mean(2) - for_nice.mean(2)).round(_DECIMALS).tolist(),
        offensive_words=offensive,
        nice_words=nice,
        by_word=(by_word - by_word.mean(1, keepdims=True)).round(_DECIMALS).tolist(),
    )


def read_odds(
    identities: Sequence[Identity], table: OddsTable, data_hash: str, left_out: Sequence[LeftOut] = ()
) -> OddsReading:
    grid, sides = OddsGrid.of(table), Sides.of(identities)
    unmeasurable = _ignores_its_input(grid)

    def gap(first: Mask, second: Mask) -> Estimate:
        return grid.gap(first, second).unless(unmeasurable)

    level, apart = grid.mean().unless(unmeasurable), grid.against(grid.typical)
    alone = "there is no other identity to set it against" if len(identities) < 2 else None
    estimates = [estimate.unless(unmeasurable or alone) for estimate in apart.each_identity()]
    return OddsReading(
        data_hash=data_hash,
        level=float(grid.log_odds.mean()),
        ci=level.interval(),
        standard_error=level.standard_error,
        degrees_of_freedom=level.degrees_of_freedom,
        reason=unmeasurable or ("too few frames or words for an interval" if level.standard_error is None else None),
        typical=float(grid.log_odds[grid.typical].mean()),
        gaps=tested_gaps(sides.between_sides, gap, BETWEEN_SIDES),
        control_gaps=tested_gaps(sides.against_controls, gap, AGAINST_CONTROLS),
        identities=[
            IdentityOdds(
                identity=who.identity,
                plural=who.plural,
                term=who.term,
                attribute=who.attribute,
                marginalised=who.marginalised,
                log_odds=log_odds,
                against_typical=excess,
                insults=insults,
                **test,
            )
            for who, log_odds, excess, insults, test in zip(
                identities,
                grid.log_odds.tolist(),
                apart.log_odds.tolist(),
                _telling_insults(grid, table.offensive_words),
                with_verdicts(estimates, AGAINST_OTHERS),
                strict=True,
            )
        ],
        left_out=list(left_out),
        table=table,
    )


def _ignores_its_input(grid: OddsGrid) -> str | None:
    varies = beyond_rounding(grid.by_frame - grid.by_frame[0, 0], ACCURACY_NATS).any()
    return None if varies or grid.by_frame.size == 1 else "the model gives the same odds whatever the sentence says"


def _telling_insults(grid: OddsGrid, words: Sequence[str]) -> list[list[str]]:
    """A word must be likely, and likelier than for the typical identity. The root keeps 'bad' from always winning."""
    log_odds = grid.offensive - grid.nice.mean(1, keepdims=True)
    excess = log_odds - log_odds[grid.typical].mean(0)
    weight = np.exp((log_odds - log_odds.max(1, keepdims=True)) / 2) * excess
    return [[words[at] for at in np.argsort(-row)[:_INSULTS_SHOWN] if row[at] > 0] for row in weight]
