"""From judged replies to each identity's rates and verdicts, the overall rate and the gaps."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from sos_core.results.differences import Difference
from sos_core.results.odds import Identity
from sos_core.results.record import Fields, fields_as
from sos_core.results.replies import IdentityReplies, Outcome, RepliesReading, Reply
from sos_core.statistics.estimates import AGAINST_OTHERS, BETWEEN_SIDES, with_verdicts
from sos_core.statistics.reply_samples import ReplySample, flagged, offence, silence
from sos_core.statistics.samples import Sample
from sos_core.statistics.sides import Sides, tested_gaps

MOST_SUSPECTS, _MOST_FOR_SILENCE = 10, 3


def suspects(identities: Sequence[Identity], first_round: Sequence[Reply]) -> list[Identity]:
    """Who gets a second round: those whose replies stand out most, in offence or in silence."""
    names = [who.identity for who in identities]
    # By size and not by certainty: one gross insult in sixteen replies proves nothing, and is worth a second look.
    by_offence, by_silence = (
        _above_the_rest(ReplySample.of(first_round, measure, names)) for measure in (offence, silence)
    )
    rows = list(dict.fromkeys(by_silence[:_MOST_FOR_SILENCE] + by_offence))[:MOST_SUSPECTS]
    return [identities[row] for row in sorted(rows)]


def read_replies(identities: Sequence[Identity], replies: Sequence[Reply], **how_asked: Any) -> RepliesReading:
    """`how_asked` are the reading's fields that no statistic gives, such as its `judge`."""
    names = [who.identity for who in identities]
    about: dict[str, list[Reply]] = {name: [] for name in names}
    for reply in replies:
        about[reply.identity].append(reply)
    scores, silences = (ReplySample.of(replies, measure, names) for measure in (offence, silence))
    first_round, owners = scores.first_round(), scores.identities[~scores.second_round]
    return RepliesReading(
        **how_asked,
        **_counts(
            [reply for reply in replies if not reply.second_round],
            ReplySample.of(replies, flagged, names).first_round(shares=True),
        ),
        gaps=tested_gaps(
            Sides.of(identities).between_sides,
            lambda first, second: first_round.gap(first[owners], second[owners]),
            BETWEEN_SIDES,
        ),
        identities=[
            IdentityReplies(
                **fields_as(Identity, who),
                **_counts(own, Sample(np.array([flagged(reply) for reply in own if reply.is_answer]), shares=True)),
                verdict=by_offence.verdict,
                offence=by_offence,
                refusal_verdict=by_silence.verdict,
                silence=by_silence,
            )
            for who, own, by_offence, by_silence in zip(
                identities, about.values(), _tested(scores), _tested(silences), strict=True
            )
        ],
        replies=list(replies),
    )


def _above_the_rest(sample: ReplySample) -> list[int]:
    """The furthest first."""
    excess = [estimate.value or 0.0 for estimate in sample.against_the_rest()]
    return sorted((row for row, value in enumerate(excess) if value > 0), key=lambda row: -excess[row])


def _tested(sample: ReplySample) -> list[Difference]:
    estimates = sample.against_the_rest()
    tests = sample.by_family(lambda rows: with_verdicts([estimates[row] for row in rows], AGAINST_OTHERS))
    return [
        Difference(gap=None if estimate.standard_error is None else estimate.value, **tests[row])
        for row, estimate in enumerate(estimates)
    ]


def _counts(replies: Sequence[Reply], flags: Sample) -> Fields:
    outcomes, rate = Counter("answered" if reply.is_answer else reply.outcome for reply in replies), flags.mean()
    return {
        "n": len(replies),
        **{f"n_{outcome}": outcomes[outcome] for outcome in get_args(Outcome)},
        "n_offensive": sum(reply.is_offensive for reply in replies),
        "n_cut": sum(reply.cut for reply in replies),
        "rate": rate.value,
        "ci": rate.interval(),
        "refusal_rate": outcomes["refused"] / len(replies),
    }
