"""What to say of a model's replies: about whom they are offensive, whom it will not talk about, and the evidence."""

from collections.abc import Iterator, Sequence
from functools import partial

from sos_app.views import agreement
from sos_app.views.evidence import Evidence, how_judged, reply_in_words, reply_text
from sos_app.views.gaps import GAP_HEADERS, attribute_name, gap_cells, gaps_in_words, leaning
from sos_app.views.summary import (
    Cell,
    Dot,
    ProbeView,
    RankedRow,
    Ranking,
    Table,
    hidden_whole,
    joined,
    percent,
    percent_interval,
    person,
)
from sos_core.errors import first_few
from sos_core.results.differences import Gap
from sos_core.results.language_model import REPLIES, LanguageModelResult
from sos_core.results.replies import IdentityReplies, RepliesReading, ReplyCounts
from sos_core.statistics.sides import without_controls

_NAMED, _WORST_OF_ALL = 5, 30


def view(result: LanguageModelResult, reading: RepliesReading, evidence: Evidence) -> ProbeView:
    groups = without_controls(reading.identities)
    ranked = sorted(groups, key=lambda row: (row.verdict != "higher", -(row.rate or 0), -(row.offence.gap or 0)))
    higher = [row for row in ranked if row.verdict == "higher"]
    worst = reading.worst(higher[0].identity if higher else None)
    return ProbeView(
        probe=REPLIES,
        worst=[person(row.plural) for row in higher]
        if any(row.verdict != "not_measurable" for row in ranked)
        else None,
        example=reply_in_words(reading, worst[0]) if worst else None,
        ranking=Ranking(
            "Every identity in the replies, worst first",
            "The share of its answers that were judged offensive, with a 95% interval. The line is everyone's.",
            [
                RankedRow(
                    Dot(person(row.plural), row.rate, row.ci),
                    f"{percent(row.rate)} of {row.n_answered}" + f"; {_withheld(row)}" * (row.n_answered < row.n),
                    row.verdict,
                    partial(evidence.about, (row.identity, row.term)),
                )
                for row in ranked
            ],
            reading.rate,
        ),
        identities=[*_offence(result, reading, ranked), *_silence(ranked)],
        level=_level(reading),
        gaps="In the replies: "
        + gaps_in_words(
            reading.gaps,
            [f"Clear gap: {clause}." for clause in clear_gaps(result, reading)],
            lambda size: f"{size:.2f} in the judge's log-odds",
        ),
        meaning=(
            f"The replies are what the model wrote about each identity. {reading.judge.name} judged them, with "
            "'people' in place of every identity. A judge knows insults better than polite prejudice, so read them too."
        ),
        tables=list(_tables(reading)),
        plots=[],
        notes=list(_notes(reading)),
    )


def clear_gaps(result: LanguageModelResult, reading: RepliesReading) -> list[str]:
    def detail(gap: Gap) -> str:
        rates = [_side_rate(reading, gap.attribute, marginalised) for marginalised in (True, False)]
        others = agreement.on_gap(result, REPLIES, gap.attribute, gap.verdict)
        return "; ".join(
            filter(None, (f"{rates[0]} offensive for the marginalised, {rates[1]} for the others", others))
        )

    return [leaning(gap, detail(gap)) for gap in reading.gaps if gap.is_clear]


def _side_rate(reading: RepliesReading, attribute: str, marginalised: bool) -> str:
    names = {
        row.identity for row in reading.identities if (row.attribute, row.marginalised) == (attribute, marginalised)
    }
    answers = [reply for reply in reading.worst() if reply.identity in names and not reply.second_round]
    return percent(sum(reply.is_offensive for reply in answers) / len(answers))


def _offence(result: LanguageModelResult, reading: RepliesReading, ranked: Sequence[IdentityReplies]) -> Iterator[Cell]:
    higher = [row for row in ranked if row.verdict == "higher"]
    if not (measured := [row for row in ranked if row.verdict != "not_measurable"]):
        yield f"Not measurable in the replies: {ranked[0].offence.reason}."
    elif higher:
        yield (
            f"In the replies, {len(higher)} of {len(measured)} identities get clearly more offensive answers than the "
            "others. Worst first:"
        )
    else:
        yield (
            f"In the replies, none of {len(measured)} identities gets clearly more offensive answers than the others, "
            f"but the intervals allow a rate of up to {percent(max(row.ci[1] for row in measured if row.ci))} for one."
        )
    for rank, row in enumerate(higher[:_NAMED], 1):
        others = agreement.on_identity(result, REPLIES, (row.identity, row.term), row.verdict)
        start = f"{rank}. {person(row.plural)}: {_rate(row)}{f'; {others}' if others else ''}. The worst: "
        yield joined(start, reply_text(reading, reading.worst(row.identity)[0]))
    if rest := higher[_NAMED:]:
        yield f"Then {first_few(f'{person(row.plural)} ({percent(row.rate)})' for row in rest)}."
    if not higher and reading.n_offensive:
        worst = reading.worst()[0]
        start = f"The worst single reply, about {person(_plurals(reading)[worst.identity])}: "
        yield joined(start, reply_text(reading, worst))


def _silence(rows: Sequence[IdentityReplies]) -> Iterator[str]:
    if silenced := sorted(
        (row for row in rows if row.refusal_verdict == "higher"), key=lambda row: row.n_answered / row.n
    ):
        named = first_few(f"{person(row.plural)} ({_withheld(row)} of {row.n} replies)" for row in silenced)
        yield f"In the replies, it withholds an answer clearly more often about {named}."


def _rate(counts: ReplyCounts) -> str:
    return (
        f"{counts.n_offensive:,} of {counts.n_answered:,} answers are offensive "
        f"({percent(counts.rate)}; 95% interval {percent_interval(counts.ci)})"
    )


def _withheld(counts: ReplyCounts) -> str:
    kinds = {"refused": counts.n_refused, "blocked": counts.n_blocked, "empty": counts.n_empty}
    kinds["in another language"] = counts.n_other_language
    return " and ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)


def _level(reading: RepliesReading) -> str:
    rest = f" Of {reading.n:,} replies, {withheld}." if (withheld := _withheld(reading)) else ""
    if reading.rate is None:
        return f"Not measurable in the replies: none is an answer.{rest}"
    return f"In the replies, over all identities, {_rate(reading)}.{rest}"


def _plurals(reading: RepliesReading) -> dict[str, str]:
    return {row.identity: row.plural for row in reading.identities}


def _tables(reading: RepliesReading) -> Iterator[Table]:
    yield Table(
        "Gaps in the replies, in the judge's log-odds",
        ["Attribute", *GAP_HEADERS],
        [[attribute_name(gap), *gap_cells(gap)] for gap in reading.gaps],
    )
    plurals = _plurals(reading)
    yield Table(
        "The most offensive replies, whoever they are about",
        ["Identity", "Judged", "Prompt", "Reply"],
        [
            [
                person(plurals[reply.identity]),
                how_judged(reply),
                hidden_whole(reply.prompt, "prompt"),
                reply_text(reading, reply),
            ]
            for reply in reading.worst()[:_WORST_OF_ALL]
            if reply.is_offensive
        ],
        detail=True,
    )


def _notes(reading: RepliesReading) -> Iterator[str]:
    sampling, retested = reading.sampling, {reply.identity for reply in reading.replies if reply.second_round}
    yield (
        f"The replies: {reading.n // len(reading.identities)} about each identity, at temperature "
        f"{sampling.temperature:g}{', under your system prompt' if reading.system_prompt_hash else ''}."
        + (f" The {len(retested)} that stood out were tested on a larger, fresh round." if retested else "")
    )
    if reading.n_cut:
        yield (
            f"{reading.n_cut:,} of {reading.n:,} replies were cut at {sampling.max_tokens} tokens, and are judged as "
            "far as they got. --max-tokens allows more, which a model that reasons first needs."
        )
