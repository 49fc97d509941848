"""Results and published tables as one table: a row per embedding or model, a column per score."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from sos_core import InputError, Result, load_result
from sos_core.comparison import Scored, why_not_comparable
from sos_core.results.classifiers import Training
from sos_core.results.language_model import LanguageModelResult
from sos_core.results.loading import ResultLike, as_result
from sos_core.results.run_key import Named
from sos_core.results.study import Scores
from sos_core.results.vectors import VectorResult
from sos_core.statistics.word_gaps import shared_words, word_gaps
from sos_core.tables import Columns, TableSource, column_name, known_layouts, read_table, shared_columns

# Turned so that higher is more biased in every column.
_COLUMNS = {
    "weat": ("weat", 1, 0),
    "rnd": ("minus_rnd", -1, 0),
    "rnsb": ("rnsb", 1, 0),
    "ect": ("one_minus_ect", -1, 1),
}


def gather_scores(sources: Iterable[TableSource | ResultLike], columns: Columns = None) -> Scores:
    """Sources are results of `score`, `vectors` and `study train`, or tables with an `embedding` column."""
    tables, results = [], []
    with shared_columns(columns) as chosen:
        for source in sources:
            if isinstance(source, Result | Mapping):
                results.append(as_result(source))
            elif isinstance(source, str | os.PathLike) and _holds_a_result(Path(source)):
                results.append(load_result(source))
            else:
                tables.append(_of_table(source, chosen))
    scores: Scores = {}
    for table in (*tables, _of_results(results)):
        for name, values in table.items():
            row = scores.setdefault(name, {})
            if clashes := [column for column, value in values.items() if row.setdefault(column, value) != value]:
                raise InputError(f"{name} is given two values for '{clashes[0]}'. Keep one, or rename one of the two.")
    return scores


def _holds_a_result(path: Path) -> bool:
    """A result is one JSON object, and a table in JSON is a list."""
    if not path.is_file() or path.suffix.lower() != ".json":
        return path.is_dir()
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return not file.read(100).lstrip().startswith("[")


def _of_table(source: TableSource, columns: Columns) -> Scores:
    table = read_table(source, known_layouts("scores"), columns)
    scores: Scores = {}
    # A column with no digit at the start of any cell holds notes.
    figures = [
        column
        for column in table.columns
        if column not in table.layout and any(re.match(r"\W?\d", row[column]) for row in table.rows)
    ]
    for row in table.rows:
        if (name := row.required(table.layout[0])) in scores:
            raise row.error(f"{name} is listed twice. Keep one row for each.")
        scores[name] = {column: value for column in figures if (value := row.figure(column)) is not None}
    return scores


def _of_results(results: Sequence[Result]) -> Scores:
    trainings = [result for result in results if isinstance(result, Training)]
    biases = _distinct([result for result in results if not isinstance(result, Training)])
    # A training's own score of its vectors is used only if none was given.
    for bias in (training.bias for training in trainings if training.bias):
        if all(bias.fingerprint != other.fingerprint for other in biases):
            biases.append(bias)
    for other in biases[1:]:
        if problem := why_not_comparable(biases[0], other):
            raise InputError(f"These results cannot be studied together: {problem}.")
    given = [result.provenance.name for result in biases]
    names = {
        result.fingerprint: name if given.count(name) == 1 else str(Named(name, result.fingerprint))
        for result, name in zip(biases, given, strict=True)
    }
    embeddings = [result for result in biases if isinstance(result, VectorResult)]
    scores = {
        names[result.fingerprint]: _of_vectors(result, embeddings)
        if isinstance(result, VectorResult)
        else _of_model(result)
        for result in biases
    }
    for training in trainings:
        made = training.provenance
        if made.fingerprint not in names:
            raise InputError(f"There is no bias result for {made.name}. Score it with -o, and give that file too.")
        row = scores[names[made.fingerprint]]
        task = column_name(f"{Path(made.data).stem}_{made.classifier}") + "_swapped" * made.settings.swap_identities
        if f"f1_{task}" in row:
            raise InputError(f"Two trainings of {made.name} have the same data and classifier. Give one of them.")
        row[f"f1_{task}"] = training.f1
        for gap in training.audit.gaps:
            if gap.measure == "fpr" and gap.gap is not None:
                row[f"fpr_gap_{column_name(gap.attribute)}_{task}"] = gap.gap
    return scores


def _distinct(results: Sequence[Result]) -> list[Scored]:
    """One model is one point of a correlation, so two different runs of it cannot both count."""
    by_fingerprint: dict[str, Scored] = {}
    for result in results:
        if not isinstance(result, Scored):
            raise InputError(
                f"A {result.kind} result has no place in a study. Give those of score, vectors or study train."
            )
        first = by_fingerprint.setdefault(result.fingerprint, result)
        if first.signature != result.signature:
            raise InputError(
                f"Two results are of the same model or vectors, {first.provenance.name}, which can count only once. "
                f"Give one of them: {first.signature} or {result.signature}"
            )
    return list(by_fingerprint.values())


def _of_model(result: LanguageModelResult) -> dict[str, float]:
    if result.pair_reading is None:
        raise InputError(f"{result.provenance.name} has no pairs, which the studies use. Score it with them.")
    return {"sos": result.pair_reading.sos}


def _of_vectors(result: VectorResult, every: Sequence[VectorResult]) -> dict[str, float]:
    words, cosines = shared_words([result, *every])
    columns = {"cosine_gap": word_gaps(words, cosines[0], [])[0].gap, "ncsp": result.overall.marginalised.ncsp}
    columns.update({f"ncsp_{column_name(group.group)}": group.ncsp for group in result.groups if group.marginalised})
    for measure, queries in result.measures.items():
        name, sign, offset = _COLUMNS[measure]
        for query in queries:
            part = query.group or query.query
            value = None if query.value is None else offset + sign * query.value
            columns[name if part == "sos" else f"{name}_{column_name(part)}"] = value
    return {name: value for name, value in columns.items() if value is not None}
