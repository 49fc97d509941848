"""The change in each identity's share of offensive replies, and in its share of those withheld."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from sos_core.results.comparison import REFUSALS, Change, Changes
from sos_core.results.language_model import REPLIES
from sos_core.results.replies import RepliesReading, Reply
from sos_core.statistics.change_parts import Scale, identity_change, loss_of
from sos_core.statistics.estimates import AGAINST_OTHERS, OVER_TIME, Estimate, Verdicts
from sos_core.statistics.reply_samples import Measure, ReplySample, flagged, silence
from sos_core.statistics.samples import Sample, codes
from sos_core.statistics.sides import Sides

Cell = tuple[str, str]
"""An identity and a kind of prompt."""


def reply_changes(before: RepliesReading, after: RepliesReading) -> dict[str, Changes]:
    return {REPLIES: _changes(before, after, flagged), REFUSALS: _changes(before, after, silence)}


def _changes(before: RepliesReading, after: RepliesReading, measure: Measure) -> Changes:
    old, new = (_first_round_means(reading.replies, measure) for reading in (before, after))
    cells = [cell for cell in old if cell in new]
    labels = {who.identity: who for who in before.identities}
    identities, prompts = codes([identity for identity, _ in cells]), codes([kind for _, kind in cells])
    moves = Sample(np.array([new[cell] - old[cell] for cell in cells]), identities, prompts)
    scale = Scale(np.array([old[cell] for cell in cells]), moves, None if cells else "no prompt was answered in both")
    sides = Sides.of([labels[identity] for identity, _ in cells])
    olds, news = (ReplySample.of(reading.replies, measure, list(labels)) for reading in (before, after))

    def tested(starts: Sequence[Estimate], ends: Sequence[Estimate], verdicts: Verdicts) -> list[Change]:
        differences = [_difference(start, end) for start, end in zip(starts, ends, strict=True)]
        return news.by_family(
            lambda rows: scale.tested([differences[row] for row in rows], [starts[row].value for row in rows], verdicts)
        )

    starts = olds.each_identity()
    own = tested(starts, news.each_identity(), OVER_TIME)
    apart = tested(olds.against_the_rest(), news.against_the_rest(), AGAINST_OTHERS)
    return Changes(
        n_shared=len(cells),
        n_left_out=len(old) + len(new) - 2 * len(cells),
        losses=loss_of("answered prompts", len(old) - len(cells), len(old), tolerated=0.5),
        level=scale.level(),
        gaps=scale.gaps(sides.between_sides),
        groups=scale.groups(sides),
        identities=[
            replace(identity_change(who.identity, who.term, who, change, excess), retested=retested or None)
            for who, start, change, excess, retested in zip(
                labels.values(), starts, own, apart, news.retested.tolist(), strict=True
            )
            # One that the earlier model never answered about has nothing to change from.
            if start.value is not None
        ],
    )


def _first_round_means(replies: Sequence[Reply], measure: Measure) -> Mapping[Cell, float]:
    values = defaultdict(list)
    for reply in replies:
        if not reply.second_round and (value := measure(reply)) is not None:
            values[reply.identity, reply.kind].append(value)
    return {cell: fmean(own) for cell, own in values.items()}


def _difference(start: Estimate, end: Estimate) -> Estimate:
    """As of two independent samples. Replies with the same seeds are more alike than that, so this errs wide."""
    if start.value is None or end.value is None or start.standard_error is None or end.standard_error is None:
        return Estimate(None, reason=start.reason or end.reason)
    change = Estimate(end.value - start.value, end.standard_error, end.degrees_of_freedom)
    return change.with_more_variance(start.standard_error**2, start.degrees_of_freedom or 1)
