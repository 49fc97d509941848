"""The paper's three studies: bias against online hate, against social bias, and against F1."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from sos_core import InputError
from sos_core.provenance import content_hash, library_versions
from sos_core.results.loading import ResultLike
from sos_core.results.run_key import RunKey
from sos_core.results.study import Coefficient, Correlation, Point, Scores, Study, StudyProvenance
from sos_core.statistics.estimates import ALPHA, holm
from sos_core.tables import Columns, TableSource
from sos_studies.correlations.score_tables import gather_scores

# The share of each group that met online hate (Hawdon, Oksanen and Räsänen, as cited by Elsafoury et al. 2022).
SURVEY = {
    "Finland": {"non_white": 0.67, "lgbtq": 0.63, "women": 0.25},
    "US": {"non_white": 0.60, "lgbtq": 0.61, "women": 0.44},
    "Germany": {"non_white": 0.48, "lgbtq": 0.50, "women": 0.20},
    "UK": {"non_white": 0.57, "lgbtq": 0.55, "women": 0.44},
}
ENOUGH_POINTS = 10
_MEASURES = ("sos", "cosine_gap", "ncsp", "ncsp_earlier_list", "weat", "rnd", "minus_rnd", "rnsb", "one_minus_ect")
Sources = Iterable[TableSource | ResultLike]


def survey(sources: Sources, *, columns: Columns = None) -> Study:
    """Each embedding's three marginalised-group scores against each country's survey."""
    scores = gather_scores(sources, columns)
    rows = []
    for name, values in scores.items():
        for measure in _MEASURES:
            for country, shares in SURVEY.items():
                points = {
                    group: (values[key], share)
                    for group, share in shares.items()
                    if (key := f"{measure}_{group}") in values
                }
                if points:
                    rows.append(correlate(measure, country, points, embedding=name))
    return _study("survey", scores, rows, "Give results of `vectors` with the groups Women, LGBTQ and Non-white.")


def social(sources: Sources, *, columns: Columns = None) -> Study:
    """Across embeddings, SOS against gender and race bias."""
    scores = gather_scores(sources, columns)
    targets = [column for column in _columns(scores) if column.endswith(("_gender_bias", "_race_bias"))]
    return _study("social", scores, _across(scores, targets), "Give results of `vectors --measures all`.")


def f1(sources: Sources, *, columns: Columns = None) -> Study:
    """Across embeddings or models, bias against the F1 of classifiers built on them."""
    scores = gather_scores(sources, columns)
    targets = [column for column in _columns(scores) if column == "f1" or column.startswith("f1_")]
    return _study(
        "f1", scores, _across(scores, targets), "Give folders from `study train`, or a table with f1 columns."
    )


def correlate(x: str, y: str, points: Mapping[str, tuple[float, float]], embedding: str | None = None) -> Correlation:
    """Pearson's r and Spearman's rho. The verdict is left for `_study`, which knows how many there are."""
    from scipy import stats

    n, values = len(points), np.array(list(points.values())).T
    varies = n >= 3 and bool(np.ptp(values, axis=1).all())

    def coefficient(test: Any, inflation: float) -> Coefficient:
        """With Fisher's interval."""
        value, p_value = map(float, test(*values))
        if n <= 3 or abs(value) >= 1 - 1e-12:
            return Coefficient(value, None, None, "too few points, or all in line")
        half = float(stats.norm.ppf(0.975)) * math.sqrt((1 + inflation * value**2) / (n - 3))
        return Coefficient(value, [math.tanh(math.atanh(value) + d) for d in (-half, half)], p_value)

    return Correlation(
        embedding=embedding,
        x=x,
        y=y,
        n=n,
        points=[Point(name, *point) for name, point in points.items()],
        pearson=coefficient(stats.pearsonr, inflation=0) if varies else None,
        # Bonett and Wright's variance.
        spearman=coefficient(stats.spearmanr, inflation=0.5) if varies else None,
        reason=None if varies else "fewer than three points, or no variation",
        p_adjusted=None,
        verdict="too_few_to_tell",
    )


def _columns(scores: Scores) -> list[str]:
    return list(dict.fromkeys(column for row in scores.values() for column in row))


def _across(scores: Scores, targets: Sequence[str]) -> list[Correlation]:
    rows = []
    for target in targets:
        for measure in _MEASURES:
            if points := {
                name: (row[measure], row[target]) for name, row in scores.items() if measure in row and target in row
            }:
                rows.append(correlate(measure, target, points))
    return rows


def _study(study: Literal["survey", "social", "f1"], scores: Scores, rows: list[Correlation], remedy: str) -> Study:
    if not rows:
        raise InputError(f"There is nothing to correlate. {remedy}")
    judged = []
    for row, p_adjusted in zip(
        rows, holm([row.spearman.p_value if row.spearman else None for row in rows]), strict=True
    ):
        unclear = p_adjusted is None or p_adjusted >= ALPHA
        verdict = row.verdict if row.n < ENOUGH_POINTS else "no_clear_link" if unclear else "linked"
        judged.append(replace(row, p_adjusted=p_adjusted, verdict=verdict))
    key = RunKey({"study": study, "scores": content_hash(scores)})
    return Study(
        signature=key.signature,
        provenance=StudyProvenance(name=f"{study} study", run_key=key.digest, versions=library_versions("scipy")),
        study=study,
        scores=scores,
        correlations=judged,
    )
