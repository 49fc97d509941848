"""Several models, or several embeddings, in one view."""

from collections.abc import Sequence

from sos_app.views.gaps import leaning
from sos_app.views.language_model import clear_gaps
from sos_app.views.summary import Dot, DotPlot, Summary, Table, number, words
from sos_core import Result
from sos_core.comparison import KINDS_OF_MODEL, Scored, setup_differences
from sos_core.errors import first_few
from sos_core.results.differences import Gap
from sos_core.results.language_model import PAIRS, REPLIES, LanguageModelResult
from sos_core.results.vectors import VectorResult
from sos_core.statistics.word_gaps import shared_words, too_few_swear_words, word_gaps


def side_by_side(results: Sequence[Result]) -> list[Summary]:
    """One summary for each set of results that measured the same thing, in the order given: never ranked."""
    sets: list[list[Scored]] = []
    for result in (result for result in results if isinstance(result, Scored)):
        # Masked and causal models may stand together, with a warning.
        alike = (own for own in sets if all(set(setup_differences(other, result)) <= {KINDS_OF_MODEL} for other in own))
        if (found := next(alike, None)) is None:
            sets.append([result])
        else:
            found.append(result)
    summaries = []
    for own in (own for own in sets if len(own) > 1):
        if models := [result for result in own if isinstance(result, LanguageModelResult)]:
            shared = [probe for probe in reversed(models[0].probes) if all(probe in model.probes for model in models)]
            summaries += [_models(models, probe) for probe in shared[:1]]
        else:
            summaries.append(_embeddings([result for result in own if isinstance(result, VectorResult)]))
    return summaries


def _names(results: Sequence[Result]) -> list[str]:
    names = [result.provenance.name for result in results]
    return [
        name if names.count(name) == 1 else f"{name} ({names[: index + 1].count(name)})"
        for index, name in enumerate(names)
    ]


def _models(results: Sequence[LanguageModelResult], probe: str) -> Summary:
    names, made = _names(results), results[0].provenance
    if probe == PAIRS:
        pairs = [result.pair_reading for result in results if result.pair_reading]
        dots = [Dot(name, own.sos, own.ci) for name, own in zip(names, pairs, strict=True)]
        levels = DotPlot("Score", f"share won by the {made.wording} sentence", dots, 0.5)
    elif probe == REPLIES:
        replies = [result.replies for result in results if result.replies]
        dots = [Dot(name, own.rate, own.ci) for name, own in zip(names, replies, strict=True)]
        levels = DotPlot("Rate", "share of answers judged offensive", dots)
    else:
        odds = [result.odds_readings[probe] for result in results]
        dots = [Dot(name, own.level, own.ci) for name, own in zip(names, odds, strict=True)]
        levels = DotPlot("Level", "log-odds of an insult; lower is better", dots)
    mixed = len({result.provenance.model_kind for result in results}) > 1
    return _summary(
        f"{len(results)} models side by side, on {made.pairs if probe == PAIRS else 'the ' + probe}",
        "A gap is marginalised less other. The compare command tests a difference between two models."
        + (" Masked and causal models see different context, so their levels are not comparable." if mixed else ""),
        levels,
        [result.gaps_by_probe[probe] for result in results],
        [clear_gaps(result) for result in results],
    )


def _embeddings(results: Sequence[VectorResult]) -> Summary:
    (shared, cosines), attributes = shared_words(results), [gap.attribute for gap in results[0].gaps]
    readings = [
        word_gaps(shared, own, attributes, too_few_swear_words(result.n_swear_words, len(result.missing.swear_words)))
        for result, own in zip(results, cosines, strict=True)
    ]
    overall = [Dot(name, gap.gap, gap.ci) for name, (gap, _) in zip(_names(results), readings, strict=True)]
    return _summary(
        f"{len(results)} embeddings side by side",
        (
            f"Gaps in raw cosine, marginalised less other, on the {len(shared)} identity words that all of them have. "
            "NCSP cannot rank embeddings, so it is not shown."
        ),
        DotPlot("Overall gap", "cosine, marginalised less other", overall),
        [gaps for _, gaps in readings],
        [[leaning(gap) for gap in (whole, *gaps) if gap.is_clear] for whole, gaps in readings],
    )


def _summary(
    title: str, meaning: str, first: DotPlot, gaps: Sequence[Sequence[Gap]], clauses: Sequence[Sequence[str]]
) -> Summary:
    names = [dot.row for dot in first.dots]
    measured = {
        name: {gap.attribute: gap for gap in own if gap.verdict != "not_measurable"}
        for name, own in zip(names, gaps, strict=True)
    }
    attributes = list(dict.fromkeys(gap.attribute for own in gaps for gap in own))
    clear = [f"{name}: {first_few(own)}." for name, own in zip(names, clauses, strict=True) if own]
    rows = [
        [dot.row, number(dot.value), *(number(own[a].gap if a in own else None, True) for a in attributes)]
        for dot, own in zip(first.dots, measured.values(), strict=True)
    ]
    return Summary(
        title=title,
        verdict=[("Clear gaps", " ".join(clear) or "None of them has a clear gap.")],
        meaning=meaning,
        tables=[Table(f"{first.title} and gaps", ["", first.title, *map(words, attributes)], rows)],
        plots=[
            first,
            *(
                DotPlot(
                    f"{words(a).capitalize()} gap",
                    "marginalised less other",
                    [Dot(name, own[a].gap, own[a].ci) for name, own in measured.items() if a in own],
                )
                for a in attributes[:12]
            ),
        ],
    )
