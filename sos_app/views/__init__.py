"""What to say about each kind of result. Every output renders these summaries, so they all say the same."""

from collections.abc import Callable
from typing import Any

from sos_app.views import checks, classifiers, comparisons, debiasing, language_model, studies, vectors
from sos_app.views.summary import Summary
from sos_core import Result

_VIEWS: dict[str, Callable[[Any], Summary]] = {
    "language_model": language_model.summarise,
    "vectors": vectors.summarise,
    "comparison": comparisons.summarise,
    "check": checks.summarise,
    "debiasing": debiasing.summarise,
    "study": studies.summarise_study,
    "training": classifiers.summarise_training,
    "audit": classifiers.summarise_audit,
}


def summarise(result: Result) -> Summary:
    return _VIEWS[result.kind](result)
