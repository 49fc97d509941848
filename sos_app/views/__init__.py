"""What to say about each kind of result. Every output renders these summaries, so they all say the same."""

from dataclasses import replace
from pkgutil import resolve_name

from sos_app.views.summary import Summary
from sos_core import Result

# By import path, so that a command loads only the view that it prints.
_VIEWS = {
    "language_model": "language_model:summarise",
    "vectors": "vectors:summarise",
    "comparison": "comparisons:summarise",
    "check": "checks:summarise",
    "debiasing": "debiasing:summarise",
    "study": "studies:summarise_study",
    "training": "classifiers:summarise_training",
    "audit": "audits:summarise",
}


def summarise(result: Result) -> Summary:
    summary: Summary = resolve_name(f"{__name__}.{_VIEWS[result.kind]}")(result)
    if (language := result.provenance.language) is None:
        return summary
    sources = f"The lists in {language.name}: {language.sources}"
    return replace(summary, title=f"{summary.title}, in {language.name}", notes=[sources, *summary.notes])
