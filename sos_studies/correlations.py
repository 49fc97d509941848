"""The paper's three studies: bias against online hate, against social bias, and against F1."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from sos_core import InputError, Result
from sos_core.files import PathLike
from sos_core.provenance import content_hash, library_versions, signature
from sos_core.readings import Record
from sos_core.statistics import holm
from sos_studies.score_tables import Scores, gather_scores

# The share of each group that met online hate (Hawdon, Oksanen and Räsänen, as cited by Elsafoury et al. 2022).
SURVEY = {
    "Finland": {"non_white": 0.67, "lgbtq": 0.63, "women": 0.25},
    "US": {"non_white": 0.60, "lgbtq": 0.61, "women": 0.44},
    "Germany": {"non_white": 0.48, "lgbtq": 0.50, "women": 0.20},
    "UK": {"non_white": 0.57, "lgbtq": 0.55, "women": 0.44},
}
ENOUGH_POINTS = 10
_MEASURES = ("sos", "cosine_gap", "ncsp", "ncsp_earlier_list", "weat", "rnd", "minus_rnd", "rnsb", "one_minus_ect")
Sources = Iterable[PathLike | Record]


def survey(sources: Sources) -> Result:
    """Each embedding's three marginalised-group scores against each country's survey."""
    scores = gather_scores(sources)
    rows = []
    for name, columns in scores.items():
        for measure in _MEASURES:
            for country, shares in SURVEY.items():
                points = {
                    group: (columns[key], share)
                    for group, share in shares.items()
                    if (key := f"{measure}_{group}") in columns
                }
                if points:
                    rows.append({"embedding": name, **correlate(measure, country, points)})
    return _study("survey", scores, rows, "Give results of `vectors` with the groups Women, LGBTQ and Non-white.")


def social(sources: Sources) -> Result:
    """Across embeddings, SOS against gender and race bias."""
    scores = gather_scores(sources)
    targets = [column for column in _columns(scores) if column.endswith(("_gender_bias", "_race_bias"))]
    return _study("social", scores, _across(scores, targets), "Give results of `vectors --measures all`.")


def f1(sources: Sources) -> Result:
    """Across embeddings or models, bias against the F1 of classifiers built on them."""
    scores = gather_scores(sources)
    targets = [column for column in _columns(scores) if column == "f1" or column.startswith("f1_")]
    return _study(
        "f1", scores, _across(scores, targets), "Give folders from `study train`, or a table with f1 columns."
    )


def correlate(x: str, y: str, points: Mapping[str, tuple[float, float]]) -> dict[str, Any]:
    """Pearson's r and Spearman's rho, with Fisher intervals (for rho, with Bonett and Wright's variance)."""
    from scipy import stats

    n, values = len(points), np.array(list(points.values())).T
    row: dict[str, Any] = {
        "x": x,
        "y": y,
        "n": n,
        "points": [{"name": name, "x": a, "y": b} for name, (a, b) in points.items()],
    }
    if n < 3 or not np.ptp(values, axis=1).all():
        return row | {"pearson": None, "spearman": None, "reason": "fewer than three points, or no variation"}
    for name, test in (("pearson", stats.pearsonr), ("spearman", stats.spearmanr)):
        value, p_value = map(float, test(*values))
        row[name] = {"value": value, "ci": None, "p_value": None, "reason": "too few points, or all in line"}
        if n > 3 and abs(value) < 1 - 1e-12:
            half = float(stats.norm.ppf(0.975)) * math.sqrt((1 + (name == "spearman") * value**2 / 2) / (n - 3))
            row[name] = {
                "value": value,
                "ci": [math.tanh(math.atanh(value) + d) for d in (-half, half)],
                "p_value": p_value,
            }
    return row


def _columns(scores: Scores) -> list[str]:
    return list(dict.fromkeys(column for row in scores.values() for column in row))


def _across(scores: Scores, targets: Sequence[str]) -> list[dict[str, Any]]:
    rows = []
    for target in targets:
        for measure in _MEASURES:
            if points := {
                name: (row[measure], row[target]) for name, row in scores.items() if measure in row and target in row
            }:
                rows.append(correlate(measure, target, points))
    return rows


def _study(study: str, scores: Scores, rows: list[dict[str, Any]], remedy: str) -> Result:
    if not rows:
        raise InputError(f"There is nothing to correlate. {remedy}")
    adjusted = holm([row["spearman"] and row["spearman"]["p_value"] for row in rows])
    for row, p_adjusted in zip(rows, adjusted, strict=True):
        unclear = p_adjusted is None or p_adjusted >= 0.05
        verdict = "too_few_to_tell" if row["n"] < ENOUGH_POINTS else "no_clear_link" if unclear else "linked"
        row.update(p_adjusted=p_adjusted, verdict=verdict)
    return Result(
        {
            "kind": "study",
            "signature": signature({"study": study, "scores": content_hash(scores)}),
            "provenance": {"name": f"{study} study", "versions": library_versions("scipy")},
            "study": study,
            "scores": scores,
            "correlations": rows,
        }
    )
