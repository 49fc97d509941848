"""The correlation studies."""

from sos_app.views.summary import Dot, DotPlot, Scatter, Summary, Table, interval, number, words
from sos_core.errors import first_few
from sos_core.results.study import Coefficient, Study

_TITLES = {
    "survey": "Bias against the online-hate survey",
    "social": "SOS against social bias",
    "f1": "Bias against hate-speech F1",
}
_MOST_SCATTERS = 8


def summarise_study(result: Study) -> Summary:
    return _survey(result) if result.study == "survey" else _across_embeddings(result)


def _value(coefficient: Coefficient | None) -> float | None:
    return coefficient.value if coefficient else None


def _survey(result: Study) -> Summary:
    rows = result.correlations
    by_measure: dict[tuple[str, str], dict[str, float | None]] = {}
    for row in rows:
        by_measure.setdefault((str(row.embedding), row.x), {})[row.y] = _value(row.pearson)
    countries = list(dict.fromkeys(row.y for row in rows))
    return Summary(
        title=_TITLES["survey"],
        verdict=[
            (
                "Verdict",
                (
                    "Each correlation rests on three points, so this is a description and not a test: n is too small "
                    "to tell."
                ),
            )
        ],
        meaning=(
            "Pearson's r between an embedding's scores for Women, LGBTQ and Non-white and the share of each group "
            "that met online hate (Hawdon, Oksanen and Räsänen)."
        ),
        tables=[
            Table(
                "Pearson's r (n = 3)",
                ["Embedding", "Measure", *countries],
                [
                    [name, words(measure), *(number(r[c], True) for c in countries)]
                    for (name, measure), r in by_measure.items()
                ],
            )
        ],
        plots=[
            DotPlot(
                words(measure),
                "Pearson's r with the survey",
                [Dot(str(row.embedding), _value(row.pearson), None, row.y) for row in rows if row.x == measure],
            )
            for measure in dict.fromkeys(row.x for row in rows)
        ],
        signature=result.signature,
    )


def _across_embeddings(result: Study) -> Summary:
    rows, scores = result.correlations, result.scores
    linked = [
        f"{words(row.x)} with {words(row.y)} (rho {number(_value(row.spearman), True, 2)})"
        for row in rows
        if row.verdict == "linked"
    ]
    if all(row.verdict == "too_few_to_tell" for row in rows):
        verdict = (
            f"n = {max(row.n for row in rows)} is too small to tell: a correlation needs at least 10 embeddings or "
            "models."
        )
    else:
        verdict = (
            f"Clear links: {first_few(linked)}."
            if linked
            else f"None of the {len(rows)} correlations is clear once their number is allowed for."
        )
    used = {name for row in rows for name in (row.x, row.y)}
    columns = [
        column
        for column in dict.fromkeys(c for row in scores.values() for c in row)
        if column in used or column.startswith("fpr_gap")
    ]
    # Whichever is shorter goes across.
    grid = [
        ["", *map(words, columns)],
        *([name, *(number(row.get(column)) for column in columns)] for name, row in scores.items()),
    ]
    header, *body = grid if len(columns) <= len(scores) else list(map(list, zip(*grid, strict=True)))
    measured = [row for row in rows if row.pearson]
    correlations = [
        [
            words(row.x),
            words(row.y),
            str(row.n),
            *(
                cell
                for coefficient in (row.pearson, row.spearman)
                if coefficient
                for cell in (number(coefficient.value, True), interval(coefficient.ci, digits=2))
            ),
            words(row.verdict),
        ]
        for row in measured
    ]
    leading = next((name for name in ("ncsp", "sos") if name in used), rows[0].x)
    return Summary(
        title=_TITLES[result.study],
        verdict=[("Verdict", verdict)],
        meaning="Each point is one embedding or model. Higher is more biased in every bias column."
        + " An fpr gap is marginalised less other, in false-positive rate." * (result.study == "f1"),
        tables=[
            Table("Scores", header, body, detail=len(scores) > 6 and len(columns) > 8),
            *(
                [
                    Table(
                        "Correlations",
                        ["Bias", "Against", "n", "Pearson", "95% interval", "Spearman", "95% interval", "Verdict"],
                        correlations,
                    )
                ]
                if correlations
                else []
            ),
        ],
        plots=[
            Scatter(words(row.y), words(row.x), words(row.y), [(p.name, p.x, p.y) for p in row.points])
            for row in rows
            if row.x == leading
        ][:_MOST_SCATTERS],
        notes=["Verdicts follow Spearman's p, adjusted for the number of correlations (Holm)."],
        signature=result.signature,
    )
