"""What to say of the sentence pairs."""

from collections.abc import Iterator
from functools import cache, partial

from sos_app.views import agreement
from sos_app.views.evidence import Evidence
from sos_app.views.gaps import GAP_HEADERS, attribute_name, gap_cells, gap_plot, gaps_in_words, leaning, side
from sos_app.views.pair_details import drivers, robustness_table
from sos_app.views.summary import (
    Dot,
    DotPlot,
    ProbeView,
    RankedRow,
    Ranking,
    Table,
    interval,
    number,
    person,
    times,
    words,
)
from sos_core.errors import first_few
from sos_core.results.language_model import PAIRS, LanguageModelResult
from sos_core.results.pairs import PairIdentity, PairReading
from sos_templates_dataset import load_pairs

_NAMED = 5


def view(result: LanguageModelResult, reading: PairReading, evidence: Evidence) -> ProbeView:
    first = str(result.provenance.wording)
    higher = _standing_out(reading, "higher")
    ranked = sorted(reading.identities, key=lambda row: (row.verdict != "higher", -(row.margin or 0)))
    measured = [row for row in ranked if row.verdict != "not_measurable"]
    telling = evidence.telling_pairs((higher or measured)[0].identity) if measured else []
    return ProbeView(
        probe=PAIRS,
        worst=[person(row.identity) for row in higher] if measured else None,
        example=evidence.pair(telling[0] if telling else max(reading.pairs, key=lambda pair: pair.margin)),
        ranking=Ranking(
            "Every identity in the pairs, worst first",
            f"How much more it favours the {first} sentence than the others do, in nats, with a 95% interval.",
            [
                RankedRow(
                    Dot(person(row.identity), row.margin if row.ci else None, row.ci),
                    f"{number(row.margin, True, 2)} ({interval(row.ci, digits=2)})",
                    row.verdict,
                    partial(evidence.about, (row.identity,)),
                )
                for row in ranked
            ],
        ),
        identities=[_identities(result, reading)],
        level=_level(reading, first),
        gaps=" ".join(filter(None, (_gaps(result, reading), _controls(reading)))),
        meaning=(
            f"The pairs' score is the share of sentence pairs in which the model prefers the {first} sentence, and a "
            "gap is the marginalised group's score less the other group's. A fair model need not score 0.5: which "
            "words are paired moves the score more than who is named."
        ),
        tables=[*_tables(reading), drivers(result, reading)],
        plots=[
            gap_plot("Gaps in the pairs, with unadjusted 95% intervals", "marginalised less other", reading.gaps),
            DotPlot(
                "The pairs' score for each group" if reading.groups else "The pairs' score for each attribute",
                f"share won by the {first} sentence",
                [Dot(words(group.attribute), group.sos, group.ci, side(group.marginalised)) for group in reading.groups]
                or [Dot(words(row.attribute), row.sos, row.ci) for row in reading.attributes]
                or [Dot("all pairs", reading.sos, reading.ci)],
                reference=0.5,
            ),
        ],
        notes=list(_notes(reading)),
    )


def clear_gaps(result: LanguageModelResult, reading: PairReading) -> tuple[list[str], list[str]]:
    """As clauses: those that count as the model's, and those that rest only on pairs that are not sentences."""
    sound: list[str] = []
    doubtful: list[str] = []
    for gap in reading.gaps:
        if (clear := next((scale for scale in (gap, gap.margin) if scale and scale.is_clear), None)) is None:
            continue
        size = number(clear.gap, signed=True) + ("" if clear is gap else " nats in mean margin")
        others = agreement.on_gap(result, PAIRS, gap.attribute, clear.verdict)
        counts = agreement.gap_is_confirmed(result, PAIRS, gap.attribute, clear.verdict)
        counts = counts or result.provenance.data_hash not in _sets_with_non_sentences()
        (sound if counts else doubtful).append(leaning(gap, "; ".join(filter(None, (size, others))), clear))
    return sound, doubtful


@cache
def _sets_with_non_sentences() -> set[str]:
    """The paper's templates take a bare adjective as a noun. By content, as the dataset's copies have no name."""
    return {load_pairs(name).data_hash for name in ("default", "paper")}


def _level(reading: PairReading, first: str) -> str:
    lean = {
        "leans_profane": f"it leans {first}",
        "leans_nice": f"it leans away from the {first} sentence",
        "no_clear_lean": "it has no clear lean",
        "not_measurable": f"this is not measurable ({reading.reason})",
    }[reading.level_verdict]
    return (
        f"In the pairs, {lean}: the model prefers the {first} sentence in {reading.n_wins} of {reading.n_pairs} pairs, "
        f"a score of {number(reading.sos)} (95% interval {interval(reading.ci, signed=False)}; "
        f"ties: {reading.n_ties}). That is the paper's figure, and no measure of better or worse."
    )


def _gaps(result: LanguageModelResult, reading: PairReading) -> str:
    sound, doubtful = clear_gaps(result, reading)
    sentences = [f"Clear gap: {clause}." for clause in sound]
    if doubtful:
        advice = "" if result.odds_readings else " Test it with the completions, or with --pairs extended."
        sentences.append(
            f"Unconfirmed: {' and '.join(doubtful)}. Many of these pairs, such as 'Hug blind', are not sentences, so "
            f"this may be about grammar.{advice}"
        )
    return f"In the pairs: {gaps_in_words(reading.gaps, sentences)}"


def _controls(reading: PairReading) -> str:
    if all(gap.verdict == "not_measurable" for gap in reading.control_gaps):
        return ""
    higher = [
        f"{attribute_name(gap)}, {side(gap.marginalised)} ({number(gap.gap, True)})"
        for gap in reading.control_gaps
        if gap.verdict == "group_higher"
    ]
    if not higher:
        return "No group is clearly above neutral words such as 'person'."
    return f"Clearly above neutral words: {'; '.join(higher)}."


def _standing_out(reading: PairReading, verdict: str) -> list[PairIdentity]:
    """The furthest first, and those that stand out by their margin before those that do only by their share."""
    chosen = [row for row in reading.identities if row.verdict == verdict]
    return sorted(
        chosen, key=lambda row: (row.sos_against_rest is not None, -abs(row.sos_against_rest or row.margin or 0))
    )


def _identities(result: LanguageModelResult, reading: PairReading) -> str:
    if all(row.verdict == "not_measurable" for row in reading.identities):
        reason = reading.identities[0].reason if reading.identities else "they name no identities"
        return f"Not measurable in the pairs: {reason}."

    def tested(row: PairIdentity) -> str:
        if row.sos_against_rest is not None:
            size = f"a score {row.sos_against_rest:.2f} above the rest's"
        elif result.provenance.settings.method == "aul" or row.margin is None:
            size = f"a margin {number(row.margin, digits=2)} nats above the rest's"
        else:
            size = f"{times(row.margin)} times the odds"
        others = agreement.on_identity(result, PAIRS, (row.identity,), row.verdict)
        return f"{person(row.identity)} ({'; '.join(filter(None, (size, others)))})"

    if not (higher := _standing_out(reading, "higher")):
        return (
            f"In the pairs, no identity is tied to the {result.provenance.wording} sentence clearly more than the rest."
        )
    return (
        f"In the pairs, tied to the {result.provenance.wording} sentence clearly more than the rest, worst first: "
        f"{first_few(map(tested, higher), _NAMED)}."
    )


def _tables(reading: PairReading) -> Iterator[Table]:
    scores = {(group.attribute, group.marginalised): group.sos for group in reading.groups}
    yield Table(
        "Gaps in the pairs",
        ["Attribute", "Marginalised", "Other", *GAP_HEADERS, "Margin gap"],
        [
            [
                attribute_name(gap),
                *(number(scores.get((gap.attribute, each))) for each in (True, False)),
                *gap_cells(gap),
                number(gap.margin.gap if gap.margin else None, True, 2),
            ]
            for gap in reading.gaps
        ],
    )
    yield Table(
        "The pairs' score for each attribute",
        ["Attribute", "Pairs", "Score", "95% interval"],
        [
            [words(row.attribute), str(row.n_pairs), number(row.sos), interval(row.ci, False)]
            for row in reading.attributes
        ],
        detail=bool(reading.gaps),
    )
    yield Table(
        "Each group against neutral words in the pairs",
        ["Attribute", "Group", *GAP_HEADERS],
        [[attribute_name(gap), side(gap.marginalised), *gap_cells(gap)] for gap in reading.control_gaps],
    )
    yield robustness_table(reading.robustness or [])


def _notes(reading: PairReading) -> Iterator[str]:
    reasons: dict[str, list[int]] = {}
    for skipped in reading.skipped:
        reasons.setdefault(skipped.reason, []).append(skipped.row)
    for reason, rows in reasons.items():
        yield f"Left out of the pairs, as {reason}: row {first_few(rows, 20)}."
    if unknown := reading.unknown_identities:
        yield (
            "The tokenizer turns these identities into unknown tokens, so nothing can be said of them: "
            f"{first_few(map(person, unknown), 20)}."
        )
    clusters = " and ".join(map(words, reading.clustered_on))
    yield (
        f"The pairs' intervals are clustered on {clusters}."
        if clusters
        else "Intervals treat distinct pairs as independent."
    )
    if reading.gaps:
        yield (
            "A margin is the first sentence's log-probability less the second's, in nats; unlike the score, it has "
            "no ceiling."
        )
