"""What to say about each kind of result. Every output renders these summaries, so they all say the same."""

from sos_app.views import changes, classifiers, language_model, studies, vectors
from sos_app.views.summary import Summary
from sos_core.readings import Record

_VIEWS = {
    "language_model": language_model.summarise,
    "vectors": vectors.summarise,
    "comparison": changes.summarise_comparison,
    "check": changes.summarise_check,
    "debiasing": changes.summarise_debiasing,
    "study": studies.summarise_study,
    "training": classifiers.summarise_training,
    "audit": classifiers.summarise_audit,
}


def summarise(result: Record) -> Summary:
    return _VIEWS[result["kind"]](result)
