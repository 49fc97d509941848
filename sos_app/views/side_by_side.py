"""Several models, several embeddings, or one model in several languages, in one view."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sos_app.views.gaps import leaning, measured
from sos_app.views.language_model import clear_gaps, in_plain_words, leading_view, probe_views
from sos_app.views.summary import Dot, DotPlot, Line, Summary, Table, lines_under, number, words
from sos_core import Result
from sos_core.comparison import KINDS_OF_MODEL, Scored, setup_differences
from sos_core.errors import first_few
from sos_core.results.differences import Difference, Gap
from sos_core.results.language_model import PAIRS, REPLIES, LanguageModelResult
from sos_core.results.record import fields_as
from sos_core.results.vectors import VectorResult
from sos_core.statistics.word_gaps import shared_words, too_few_swear_words, word_gaps

_MOST_PLOTS = 12


def side_by_side(results: Sequence[Result]) -> list[Summary]:
    """One summary for each set of results that measured the same thing, in the order given: never ranked."""
    scored = [result for result in results if isinstance(result, Scored)]
    sets: list[list[Scored]] = []
    for result in scored:
        alike = (own for own in sets if all(set(setup_differences(other, result)) <= {KINDS_OF_MODEL} for other in own))
        if (found := next(alike, None)) is None:
            sets.append([result])
        else:
            found.append(result)
    summaries, shown = [], set[int]()
    for own, summary in (*_alike(sets), *_in_several_languages(scored)):
        summaries.append(summary)
        shown |= set(map(id, own))
    apart = [result for result in scored if id(result) not in shown]
    if len(scored) > 1 and apart:
        lines = lines_under("Not compared", [_why_apart(result, scored) for result in apart])
        first = summaries[0] if summaries else Summary(f"{len(scored)} results that cannot stand side by side", [], "")
        summaries[:1] = [replace(first, verdict=[*first.verdict, *lines])]
    return summaries


def _alike(sets: Sequence[Sequence[Scored]]) -> Iterator[tuple[Sequence[Scored], Summary]]:
    for own in (own for own in sets if len(own) > 1):
        if not (models := [result for result in own if isinstance(result, LanguageModelResult)]):
            yield own, _embeddings([result for result in own if isinstance(result, VectorResult)])
        elif probe := _shared_probe(models):
            yield own, _models(models, probe)


def _in_several_languages(results: Sequence[Scored]) -> Iterator[tuple[Sequence[Scored], Summary]]:
    by_model: dict[str, list[LanguageModelResult]] = {}
    for result in (result for result in results if isinstance(result, LanguageModelResult)):
        by_model.setdefault(result.fingerprint, []).append(result)
    for own in by_model.values():
        languages = [made.name if (made := result.provenance.language) else "English" for result in own]
        if len(set(languages)) > 1 and (probe := _shared_probe(own)):
            names = _numbered(languages)
            meaning = (
                "Each language has its own identities, frames and words, so set their findings side by side and not "
                "their levels. A gap is marginalised less other, as each language's lists define them."
            )
            title = f"{own[0].provenance.name} in {first_few(names)}, on the {probe}"
            yield own, _summary(title, _findings(names, own), meaning, [], names, [r.gaps_by_probe[probe] for r in own])


def _why_apart(result: Scored, everyone: Sequence[Scored]) -> str:
    other = next(other for other in everyone if other is not result)
    differences = [what for what in setup_differences(result, other) if what != KINDS_OF_MODEL] or ["probes"]
    return (
        f"{result.provenance.name} stands alone below: it and {other.provenance.name} have different "
        f"{' and '.join(differences)}."
    )


def _shared_probe(models: Sequence[LanguageModelResult]) -> str | None:
    """The pairs, which come first in a result, are the last choice."""
    return next((probe for probe in reversed(models[0].probes) if all(probe in m.probes for m in models)), None)


def _numbered(names: Sequence[str]) -> list[str]:
    return [
        name if names.count(name) == 1 else f"{name} ({names[: index + 1].count(name)})"
        for index, name in enumerate(names)
    ]


def _findings(names: Sequence[str], results: Sequence[LanguageModelResult]) -> list[Line]:
    worst = [f"{name}: {in_plain_words(leading_view(probe_views(r)))}" for name, r in zip(names, results, strict=True)]
    return [*lines_under("Identities", worst), *_clear_gaps(names, [clear_gaps(result) for result in results])]


def _clear_gaps(names: Sequence[str], clauses: Sequence[Sequence[str]]) -> list[Line]:
    clear = [f"{name}: {first_few(own)}." for name, own in zip(names, clauses, strict=True) if own]
    return lines_under("Clear gaps", clear or ["None was found in any of them."])


def _level(name: str, result: LanguageModelResult, probe: str) -> Dot:
    if probe == REPLIES and result.replies:
        return Dot(name, result.replies.rate, result.replies.ci)
    if probe == PAIRS and (pairs := result.pair_reading):
        return Dot(name, None) if pairs.level_verdict == "not_measurable" else Dot(name, pairs.sos, pairs.ci)
    odds = result.odds_readings[probe]
    return Dot(name, None) if odds.reason else Dot(name, odds.level, odds.ci)


def _models(results: Sequence[LanguageModelResult], probe: str) -> Summary:
    made, kinds = results[0].provenance, [result.provenance.model_kind for result in results]
    names = _numbered([result.provenance.name for result in results])
    if mixed := len(set(kinds)) > 1:
        names = [f"{name} ({kind})" for name, kind in zip(names, kinds, strict=True)]
    title, axis, reference = {
        PAIRS: ("Score", f"share won by the {made.wording} sentence", 0.5),
        REPLIES: ("Rate", "share of answers judged offensive", 0.0),
    }.get(probe, ("Level", "log-odds of an insult; lower is better", 0.0))
    dots = [_level(name, result, probe) for name, result in zip(names, results, strict=True)]
    return _summary(
        f"{len(results)} models side by side, on {made.pairs if probe == PAIRS else 'the ' + probe}"
        + (f", in {made.language.name}" if made.language else ""),
        _findings(names, results),
        "A gap is marginalised less other. The compare command tests a difference between two models."
        + " Masked and causal models see different context, so their levels are not comparable." * mixed,
        [
            DotPlot(
                f"{title} of {kind} models" if mixed else title,
                axis,
                [dot for dot, own in zip(dots, kinds, strict=True) if own is kind],
                reference,
            )
            for kind in dict.fromkeys(kinds)
        ],
        names,
        [result.gaps_by_probe[probe] for result in results],
    )


def _embeddings(results: Sequence[VectorResult]) -> Summary:
    (shared, cosines), attributes = shared_words(results), [gap.attribute for gap in results[0].gaps]
    names = _numbered([result.provenance.name for result in results])
    readings = [
        word_gaps(shared, own, attributes, too_few_swear_words(result.n_swear_words, len(result.missing.swear_words)))
        for result, own in zip(results, cosines, strict=True)
    ]
    overall = [Dot(name, measured(gap), gap.ci) for name, (gap, _) in zip(names, readings, strict=True)]
    # Each one's own verdicts, since a gap may be clear on all its words and not on the fewer that are shared.
    own_gaps = [[Gap(attribute="overall", **fields_as(Difference, r.overall)), *r.gaps] for r in results]
    return _summary(
        f"{len(results)} embeddings side by side",
        _clear_gaps(names, [[leaning(gap) for gap in gaps if gap.is_clear] for gaps in own_gaps]),
        (
            f"The plots give gaps in raw cosine, marginalised less other, on the {len(shared)} identity words that all "
            "of them have. NCSP cannot rank embeddings, so it is not shown."
        ),
        [DotPlot("Overall gap", "cosine, marginalised less other", overall)],
        names,
        [gaps for _, gaps in readings],
    )


def _summary(
    title: str,
    verdict: Sequence[Line],
    meaning: str,
    levels: Sequence[DotPlot],
    names: Sequence[str],
    gaps: Sequence[Sequence[Gap]],
) -> Summary:
    by_attribute: dict[str, dict[str, Gap]] = {}
    for name, own in zip(names, gaps, strict=True):
        for gap in own:
            by_attribute.setdefault(words(gap.attribute), {})[name] = gap
    rows = [
        [name, *(number(measured(own[name]) if name in own else None, True) for own in by_attribute.values())]
        for name in names
    ]
    gap_plots = [
        DotPlot(f"Gap in {attribute}", "marginalised less other", [Dot(n, measured(g), g.ci) for n, g in own.items()])
        for attribute, own in by_attribute.items()
    ]
    tables = [Table("Gaps", ["", *by_attribute], rows)] if by_attribute else []
    return Summary(title, verdict, meaning, tables, [*levels, *gap_plots[:_MOST_PLOTS]])
