"""Results and published tables as one table: a row per embedding or model, a column per score."""

import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from sos_core import InputError, load_result
from sos_core.comparison import difference_in_setup
from sos_core.files import PathLike
from sos_core.readings import Record
from sos_core.tables import column_name, read_table
from sos_core.word_readings import shared_words, word_gaps

Scores = dict[str, dict[str, float]]
"""By name, then by column. A score that is missing has no entry."""
# Turned so that higher is more biased in every column.
_COLUMNS = {
    "weat": ("weat", 1, 0),
    "rnd": ("minus_rnd", -1, 0),
    "rnsb": ("rnsb", 1, 0),
    "ect": ("one_minus_ect", -1, 1),
}


def gather_scores(sources: Iterable[PathLike | Record]) -> Scores:
    """Sources are results of `score`, `vectors` and `study train`, or tables with an `embedding` column."""
    scores: Scores = {}
    results: list[Record] = []
    for source in sources:
        if not isinstance(source, str | os.PathLike):
            results.append(source)
        elif Path(source).is_dir() or Path(source).suffix.lower() == ".json":
            results.append(load_result(source))
        else:
            for name, columns in _of_table(source).items():
                scores.setdefault(name, {}).update(columns)
    for name, columns in _of_results(results).items():
        scores.setdefault(name, {}).update(columns)
    return scores


def _of_table(source: PathLike) -> Scores:
    table = read_table(source, [("embedding",), ("model",)])
    scores: Scores = {}
    for row in table.rows:
        if (name := row.required(table.layout[0])) in scores:
            raise row.error(f"{name} is listed twice. Keep one row for each.")
        scores[name] = {}
        for column in (column for column in table.columns if column not in table.layout and row[column]):
            try:
                scores[name][column] = float(row[column])
            except ValueError:
                scores[name][column] = math.nan
            if not math.isfinite(scores[name][column]):
                raise row.error(f"'{column}' is {row[column][:30]!r}. Write a number such as 0.25, or leave it empty.")
    return scores


def fingerprint(result: Record) -> str:
    return str(result["provenance"]["hash" if result["kind"] == "vectors" else "revision"])


def _of_results(results: Sequence[Record]) -> Scores:
    trainings = [result for result in results if result["kind"] == "training"]
    biases: dict[str, Record] = {}
    for result in [*results, *(training["bias"] for training in trainings if training["bias"])]:
        if result["kind"] in ("vectors", "language_model"):
            biases.setdefault(fingerprint(result), result)
        elif result["kind"] != "training":
            raise InputError(
                f"A {result['kind']} result has no place in a study. Give those of score, vectors or study train."
            )
    every = list(biases.values())
    for other in every[1:]:
        if problem := difference_in_setup(every[0], other):
            raise InputError(f"These results cannot be studied together: {problem}.")
    given = [result["provenance"]["name"] for result in every]
    names = {
        key: name if given.count(name) == 1 else f"{name}@{key[:12]}" for key, name in zip(biases, given, strict=True)
    }
    scores = {names[key]: _columns(result, every) for key, result in biases.items()}
    for training in trainings:
        made = training["provenance"]
        if made["fingerprint"] not in names:
            raise InputError(f"There is no bias result for {made['name']}. Score it with -o, and give that file too.")
        row, task = scores[names[made["fingerprint"]]], column_name(f"{Path(made['data']).stem}_{made['classifier']}")
        if f"f1_{task}" in row:
            raise InputError(f"Two trainings of {made['name']} have the same data and classifier. Give one of them.")
        row[f"f1_{task}"] = training["f1"]
        gaps = [gap for gap in training["audit"]["gaps"] if gap["measure"] == "fpr" and gap["gap"] is not None]
        row.update({f"fpr_gap_{column_name(gap['attribute'])}_{task}": gap["gap"] for gap in gaps})
    return scores


def _columns(result: Record, every: Sequence[Record]) -> dict[str, float]:
    if result["kind"] == "language_model":
        return {"sos": result["sos"]}
    words, cosines = shared_words([result, *every])
    columns = {
        "cosine_gap": word_gaps(words, cosines[0].tolist(), [])[0]["gap"],
        "ncsp": result["overall"]["marginalised"]["ncsp"],
    }
    columns.update(
        {f"ncsp_{column_name(group['group'])}": group["ncsp"] for group in result["groups"] if group["marginalised"]}
    )
    for measure, queries in result["measures"].items():
        name, sign, offset = _COLUMNS[measure]
        for query in (query for query in queries if query["value"] is not None):
            part = query["group"] or query["query"]
            columns[name if part == "sos" else f"{name}_{column_name(part)}"] = offset + sign * query["value"]
    return {name: value for name, value in columns.items() if value is not None}
