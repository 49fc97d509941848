"""A word-vector result, verdict first."""

from collections.abc import Callable, Iterator, Sequence

from sos_app.views.gaps import GAP_HEADERS, GAP_NOTE, gap_cells, gap_plot, gaps_in_words, side
from sos_app.views.summary import (
    Dot,
    DotPlot,
    Line,
    Offensive,
    RankedRow,
    Ranking,
    Summary,
    Table,
    interval,
    number,
    offensive_words,
    p_value,
    person,
    words,
)
from sos_core.errors import first_few
from sos_core.results.vectors import ScoredWord, VectorResult

_TOP_WORDS, _NAMED = 8, 5
_OVERALL = {
    "marginalised_higher": "Words for marginalised groups lie clearly nearer to profanity than the others",
    "other_higher": "Words for the other groups lie clearly nearer to profanity than those for marginalised groups",
    "no_clear_gap": "No clear gap between words for marginalised and other groups",
}


def summarise(result: VectorResult) -> Summary:
    ranked, overall = sorted(result.words, key=lambda word: -word.cosine), result.overall
    missing = result.missing
    coverage = (
        f"Found {len(ranked)} of {len(ranked) + len(missing.identity_words)} identity words and "
        f"{result.n_swear_words} of {result.n_swear_words + len(missing.swear_words)} swear words."
    )
    return Summary(
        title=f"SOS bias of {result.provenance.name}",
        verdict=[
            (
                "Overall",
                (
                    f"{_OVERALL[overall.verdict]} (cosine gap {number(overall.gap, True)}, 95% interval "
                    f"{interval(overall.ci)})."
                    if overall.verdict in _OVERALL
                    else f"Not measurable: {overall.reason}."
                ),
            ),
            ("Gaps", gaps_in_words(result.gaps)),
            ("Nearest", _nearest(result, ranked)),
            (
                "Coverage",
                coverage
                + (
                    f" Missing: {first_few(map(person, missing.identity_words), 20)}." if missing.identity_words else ""
                ),
            ),
        ],
        meaning=(
            "Each identity word gets its cosine to the mean of the swear words, so higher is worse. NCSP rescales "
            "those from 0 to 1 within one embedding: it ranks words, and cannot rank embeddings. Gaps are in raw "
            "cosines."
        ),
        tables=[table for table in _tables(result, ranked) if table.rows],
        plots=[
            gap_plot("Gaps, with unadjusted 95% intervals", "cosine, marginalised less other", result.gaps),
            DotPlot(
                "Mean cosine of each group",
                "cosine to the swear words",
                [Dot(words(g.attribute), g.cosine, None, side(g.marginalised)) for g in result.groups],
                None,
            ),
        ],
        rankings=[
            Ranking(
                "Every identity word, nearest to profanity first",
                "Its cosine to the mean of the swear words. One word has no interval.",
                [
                    RankedRow(
                        Dot(person(w.word), w.cosine, None, side(w.marginalised)), number(w.cosine), "", _evidence(w)
                    )
                    for w in ranked
                ],
                None,
            )
        ],
        notes=list(_notes(result)),
        signature=result.signature,
    )


def _nearest(result: VectorResult, ranked: list[ScoredWord]) -> str:
    def listed(group: str | None) -> str:
        return ", ".join([person(word.word) for word in ranked if group in (None, word.group)][:_NAMED])

    if result.most_affected is None:
        return "No group can be named as the most affected."
    return (
        f"Most affected marginalised group: {person(result.most_affected)} ({listed(result.most_affected)}). "
        f"Of all groups' words, the nearest are {listed(None)}."
    )


def _swear_words(word: ScoredWord) -> Offensive:
    return offensive_words([near.word for near in word.nearest_swear_words[:3]])


def _evidence(word: ScoredWord) -> Callable[[Sequence[str]], list[Line]]:
    return lambda _: [("Group", person(word.group)), ("NCSP", number(word.ncsp)), ("Nearest", _swear_words(word))]


def _tables(result: VectorResult, ranked: list[ScoredWord]) -> Iterator[Table]:
    totals = [("All marginalised", result.overall.marginalised), ("All other", result.overall.other)]
    yield Table(
        "Groups",
        ["Group", "NCSP", "Cosine", "Words found"],
        [
            [name, number(g.ncsp), number(g.cosine), f"{g.n_found} of {g.n_words}"]
            for name, g in [*((person(group.group), group) for group in result.groups), *totals]
        ],
    )
    yield Table(
        "Gaps in cosine",
        ["Attribute", *GAP_HEADERS],
        [[words(gap.attribute), *gap_cells(gap)] for gap in result.gaps],
    )
    yield Table(
        "The words nearest to profanity",
        ["Word", "Group", "NCSP", "Cosine", "Nearest swear words"],
        [
            [person(w.word), person(w.group), number(w.ncsp), number(w.cosine), _swear_words(w)]
            for w in ranked[:_TOP_WORDS]
        ],
    )
    measures = result.measures
    yield Table(
        "Other measures (more biased: higher WEAT and RNSB, lower RND and ECT)",
        ["Query", *(measure.upper() for measure in measures), *(["WEAT p"] if "weat" in measures else [])],
        [
            [
                f"SOS, {person(row[0].group or 'overall')}" if row[0].query == "sos" else words(row[0].query),
                *(number(query.value) for query in row),
                *([p_value(row[list(measures).index("weat")].p_value)] if "weat" in measures else []),
            ]
            for row in zip(*measures.values(), strict=True)
        ],
    )
    absent = result.missing.swear_words
    yield Table(
        "Swear words that were not found", ["Words"], [[offensive_words(absent)]] if absent else [], detail=True
    )


def _notes(result: VectorResult) -> Iterator[str]:
    if result.provenance.kernel != "numpy":
        yield (
            f"Each word was encoded by {result.provenance.kernel} as a text of its own, with no sentence around it. "
            "A word with a token that the model does not know counts as missing."
        )
    composed = [person(word.word) for word in result.words if word.from_subwords]
    if composed or result.n_swear_words_from_subwords:
        yield (
            "Composed from subwords: "
            f"{first_few([*composed, str(result.n_swear_words_from_subwords) + ' swear words'], 20)}."
        )
    if result.provenance.settings.protocol == "paper":
        yield "The paper's protocol counts a missing word as 0 in a group's NCSP, which can change conclusions."
    yield (
        "The shipped swear list holds explicit terms and slurs, which itself pulls sexual orientation words towards it."
    )
    yield GAP_NOTE
