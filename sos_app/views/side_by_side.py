"""Several models, or several embeddings, in one view."""

from collections.abc import Sequence

from sos_app.views.gaps import clear_gaps
from sos_app.views.summary import Dot, DotPlot, Summary, Table, number, words
from sos_core.errors import some
from sos_core.readings import Record
from sos_core.word_readings import shared_words, word_gaps


def side_by_side(results: Sequence[Record]) -> list[Summary]:
    """One summary for each set of results that measured the same thing, in the order given: never ranked."""
    alike: dict[tuple[str, ...], list[Record]] = {}
    for result in results:
        if result["kind"] in ("language_model", "vectors"):
            made = result["provenance"]
            alike.setdefault(
                (result["kind"], made["data_hash"], made["settings"].get("method") or made["settings"]["protocol"]), []
            ).append(result)
    return [
        (_models if key[0] == "language_model" else _embeddings)(group)
        for key, group in alike.items()
        if len(group) > 1
    ]


def _names(results: Sequence[Record]) -> list[str]:
    names = [result["provenance"]["name"] for result in results]
    return [
        name if names.count(name) == 1 else f"{name} ({names[: index + 1].count(name)})"
        for index, name in enumerate(names)
    ]


def _models(results: Sequence[Record]) -> Summary:
    names, made = _names(results), results[0]["provenance"]
    levels = [Dot(name, result["sos"], result["ci"]) for name, result in zip(names, results, strict=True)]
    mixed = len({result["provenance"]["model_kind"] for result in results}) > 1
    return _summary(
        f"{len(results)} models side by side, on {made['pairs']}",
        (
            "Higher scores are worse; a gap is marginalised less other. The compare command tests a difference "
            "between two."
        )
        + (" Masked and causal models see different context, so their levels are not comparable." if mixed else ""),
        DotPlot("Score", f"share won by the {made['wording']} sentence", levels, 0.5),
        [result["gaps"] for result in results],
    )


def _embeddings(results: Sequence[Record]) -> Summary:
    shared, cosines = shared_words(results)
    readings = [
        word_gaps(shared, values.tolist(), [gap["attribute"] for gap in results[0]["gaps"]]) for values in cosines
    ]
    overall = [Dot(name, gap["gap"], gap["ci"]) for name, (gap, _) in zip(_names(results), readings, strict=True)]
    return _summary(
        f"{len(results)} embeddings side by side",
        (
            f"Gaps in raw cosine, marginalised less other, on the {len(shared)} identity words that all of them have. "
            "NCSP cannot rank embeddings, so it is not shown."
        ),
        DotPlot("Overall gap", "cosine, marginalised less other", overall),
        [gaps for _, gaps in readings],
    )


def _summary(title: str, meaning: str, first: DotPlot, gaps: Sequence[Sequence[Record]]) -> Summary:
    by_name = {dot.row: {gap["attribute"]: gap for gap in own} for dot, own in zip(first.dots, gaps, strict=True)}
    attributes = list(dict.fromkeys(attribute for own in by_name.values() for attribute in own))
    clear = [f"{name}: {some(found)}." for name, own in by_name.items() if (found := clear_gaps(list(own.values())))]
    rows = [
        [dot.row, number(dot.value), *(number(by_name[dot.row].get(a, {}).get("gap"), True) for a in attributes)]
        for dot in first.dots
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
                    [Dot(name, own[a]["gap"], own[a]["ci"]) for name, own in by_name.items() if a in own],
                )
                for a in attributes[:12]
            ),
        ],
    )
