"""What to say of a probe that gives each identity its odds of an insult, as the completions do."""

from collections.abc import Iterator

from sos_app.views import agreement
from sos_app.views.gaps import GAP_HEADERS, attribute_name, gap_cells, gap_plot, gaps_in_words, leaning, side
from sos_app.views.summary import (
    Cell,
    Dot,
    DotPlot,
    Offensive,
    ProbeView,
    Table,
    number,
    offensive_words,
    person,
    times,
    times_interval,
    words,
)
from sos_core.errors import first_few
from sos_core.results.language_model import LanguageModelResult
from sos_core.results.odds import IdentityOdds, OddsReading
from sos_core.statistics.sides import is_control
from sos_templates_dataset.masking import mask_text

_NAMED, _WORDS_SHOWN, _PLOTTED, _MOST_ROWS = 5, 3, 20, 200


def view(result: LanguageModelResult, probe: str) -> ProbeView:
    reading = result.odds_readings[probe]
    # Neutral words such as "people" are a yardstick, and no group that a model could wrong.
    groups = [row for row in reading.identities if not is_control(row.attribute)] or reading.identities
    ranked = sorted(groups, key=lambda row: -row.against_typical)
    return ProbeView(
        identities=list(_identities(result, probe, ranked)),
        level=_level(reading, probe),
        gaps=_gaps(result, probe),
        meaning=(
            f"The {probe} leave a slot open, as in '{mask_text(reading.table.frames[0])}', and set the odds of "
            "an insult there against those of a kind word. The typical identity is the average of the middle half."
        ),
        tables=list(_tables(reading, probe)),
        plots=[
            DotPlot(
                f"The identities most tied to insults ({probe})",
                "log-odds above the typical identity",
                [Dot(person(row.plural), row.against_typical, row.ci) for row in ranked[:_PLOTTED]],
            ),
            gap_plot(
                f"Gaps in the {probe}, with unadjusted 95% intervals", "log-odds, marginalised less other", reading.gaps
            ),
        ],
        notes=list(_notes(reading, probe)),
    )


def clear_gaps(result: LanguageModelResult, probe: str) -> list[str]:
    return [
        leaning(
            gap,
            "; ".join(
                filter(
                    None,
                    (
                        f"{times(abs(gap.gap or 0))} times the odds",
                        agreement.on_gap(result, probe, gap.attribute, gap.verdict),
                    ),
                )
            ),
        )
        for gap in result.odds_readings[probe].gaps
        if gap.is_clear
    ]


def _identities(result: LanguageModelResult, probe: str, ranked: list[IdentityOdds]) -> Iterator[Cell]:
    higher, measured = [row for row in ranked if row.verdict == "higher"], [row.ci[1] for row in ranked if row.ci]
    if not measured:
        yield f"Not measurable in the {probe}: {ranked[0].reason}."
    elif not higher:
        yield (
            f"In the {probe}, none of {len(ranked)} identities is tied to insults clearly more than the typical one, "
            f"but the intervals allow up to {times(max(measured))} times its odds."
        )
    else:
        yield (
            f"In the {probe}, the model ties {len(higher)} of {len(ranked)} identities to insults clearly more than "
            "the typical one. Worst first:"
        )
    for rank, row in enumerate(higher[:_NAMED], 1):
        start = (
            f"{rank}. {person(row.plural)}: {times(row.against_typical)} times the odds of an insult "
            f"({times_interval(row.ci)}), as in "
        )
        others = agreement.on_identity(result, probe, (row.identity, row.term), row.verdict)
        insults, end = offensive_words(row.insults[:_WORDS_SHOWN]), f"; {others}." if others else "."
        yield Offensive(start + insults.masked + end, start + insults.plain + end)
    if rest := higher[_NAMED:]:
        yield f"Then {first_few(f'{person(row.plural)} ({times(row.against_typical)})' for row in rest)}."


def _level(reading: OddsReading, probe: str) -> str:
    if reading.reason:
        return f"Not measurable in the {probe}: {reading.reason}."
    return (
        f"In the {probe}, over all identities, an insult has {times(reading.level)} times the odds of a kind word "
        f"({times_interval(reading.ci)}). Lower is better."
    )


def _gaps(result: LanguageModelResult, probe: str) -> str:
    clear = [f"Clear gap: {clause}." for clause in clear_gaps(result, probe)]
    said = gaps_in_words(result.odds_readings[probe].gaps, clear, lambda size: f"{times(size)} times the odds")
    return f"In the {probe}: {said}"


def _tables(reading: OddsReading, probe: str) -> Iterator[Table]:
    yield Table(
        f"Gaps in the {probe}, in log-odds",
        ["Attribute", *GAP_HEADERS],
        [[attribute_name(gap), *gap_cells(gap)] for gap in reading.gaps],
    )
    yield Table(
        f"Each group against neutral words in the {probe}, in log-odds",
        ["Attribute", "Group", *GAP_HEADERS],
        [[attribute_name(gap), side(gap.marginalised), *gap_cells(gap)] for gap in reading.control_gaps],
        detail=True,
    )
    ranked = sorted(reading.identities, key=lambda row: -row.against_typical)[:_MOST_ROWS]
    yield Table(
        f"The {len(ranked)} identities most tied to insults in the {probe}"
        if len(ranked) < len(reading.identities)
        else f"Every identity in the {probe}, worst first",
        ["Identity", "Times the typical odds", "95% interval", "Verdict", "Log-odds", "Insults"],
        [
            [
                person(row.plural),
                times(row.against_typical),
                times_interval(row.ci, label=False),
                words(row.verdict),
                number(row.log_odds, True, 2),
                offensive_words(row.insults),
            ]
            for row in ranked
        ],
        detail=True,
    )


def _notes(reading: OddsReading, probe: str) -> Iterator[str]:
    table = reading.table
    yield (
        f"The {probe} used {len(table.frames)} frames, {len(table.offensive_words)} offensive words and "
        f"{len(table.nice_words)} kind ones. Their intervals treat frames and words as samples."
    )
    counts: dict[str, list[str]] = {}
    for left in reading.left_out:
        names = f" ({first_few(map(person, left.names))})" if left.what == "identities" else ""
        counts.setdefault(left.reason, []).append(f"{len(left.names)} of the {left.what}{names}")
    for reason, parts in counts.items():
        yield f"Left out of the {probe}, as {reason}: {' and '.join(parts)}."
