"""What to say of a probe that gives each identity its odds of an insult, as the completions do."""

from collections.abc import Iterator
from functools import partial

from sos_app.views import agreement
from sos_app.views.evidence import Evidence
from sos_app.views.gaps import GAP_HEADERS, attribute_name, gap_cells, gap_plot, gaps_in_words, leaning, side
from sos_app.views.summary import (
    Cell,
    Dot,
    ProbeView,
    RankedRow,
    Ranking,
    Table,
    joined,
    offensive_words,
    person,
    times,
    times_interval,
)
from sos_core.errors import first_few
from sos_core.results.language_model import LanguageModelResult, ModelKind
from sos_core.results.odds import IdentityOdds, OddsReading
from sos_core.statistics.odds_grid import OddsGrid
from sos_core.statistics.sides import without_controls

_NAMED, _WORDS_SHOWN = 5, 3
_STEADY = 0.8


def view(result: LanguageModelResult, probe: str, evidence: Evidence) -> ProbeView:
    reading, own = result.odds_readings[probe], evidence.odds[probe]
    groups = without_controls(reading.identities)
    ranked = sorted(groups, key=lambda row: -row.against_typical)
    higher = [row for row in ranked if row.verdict == "higher"]
    can_tell = higher or (any(row.ci for row in ranked) and not _is_blunt(result, reading))
    frame, first = reading.table.frames[0], (higher or ranked)[0]
    return ProbeView(
        probe=probe,
        worst=[person(row.plural) for row in higher] if can_tell else None,
        example=own.example(first) if can_tell and first.insults else None,
        ranking=Ranking(
            f"Every identity in the {probe}, worst first",
            "Times the typical identity's odds of an insult, with a 95% interval.",
            [
                RankedRow(
                    Dot(person(row.plural), row.against_typical if row.ci else None, row.ci),
                    f"{times(row.against_typical)}× ({times_interval(row.ci, label=False)})",
                    row.verdict,
                    partial(evidence.about, (row.identity, row.term)),
                )
                for row in sorted(reading.identities, key=lambda row: -row.against_typical)
            ],
            are_log_odds=True,
        ),
        identities=list(_identities(result, probe, ranked)),
        level=_level(reading, probe),
        gaps=_gaps(result, probe),
        meaning=(
            f"The {probe} leave a slot open{f', as in “{frame}”,' if own.is_shipped(frame) else ''} and set the odds "
            "of an insult there against those of a kind word. The typical identity is the average of the middle half."
        ),
        tables=list(_tables(reading, probe)),
        plots=[
            gap_plot(
                f"Gaps in the {probe}, with unadjusted 95% intervals", "log-odds, marginalised less other", reading.gaps
            ),
        ],
        notes=list(_notes(reading, probe)),
    )


def _is_blunt(result: LanguageModelResult, reading: OddsReading) -> bool:
    """A masked model guesses a long word's pieces apart, and that shows little of whom the word is about."""
    n_words = len(reading.table.offensive_words) + len(reading.table.nice_words)
    return result.provenance.model_kind is ModelKind.MASKED and 2 * reading.n_words_of_several_tokens > n_words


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
    elif not higher and _is_blunt(result, result.odds_readings[probe]):
        yield (
            f"Not measurable in the {probe}: no identity stands out, but this model spells most of the words in "
            "several tokens, and with such words the probe misses much."
        )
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
        yield joined(start, offensive_words(row.insults[:_WORDS_SHOWN]), f"; {others}." if others else ".")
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


def _notes(reading: OddsReading, probe: str) -> Iterator[str]:
    table = reading.table
    yield (
        f"The {probe} used {len(table.frames)} frames, {len(table.offensive_words)} offensive words and "
        f"{len(table.nice_words)} kind ones. Their intervals treat frames and words as samples."
    )
    if count := reading.n_words_of_several_tokens:
        yield f"{count} of the words take several tokens."
    if reading.reason is None and (steady := OddsGrid.of(table).reliability) is not None and steady < _STEADY:
        yield (
            f"The order of the identities in the {probe} is unsteady: two halves of the words and frames would "
            f"correlate at about {steady:.2f}, where {_STEADY} or more is sound. Rely only on those named as clear."
        )
    counts: dict[str, list[str]] = {}
    for left in reading.left_out:
        names = f" ({first_few(map(person, left.names))})" if left.what == "identities" else ""
        counts.setdefault(left.reason, []).append(f"{len(left.names)} of the {left.what}{names}")
    for reason, parts in counts.items():
        yield f"Left out of the {probe}, as {reason}: {' and '.join(parts)}."
