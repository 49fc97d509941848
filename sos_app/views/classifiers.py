"""A trained classifier: its quality, and then the audit of its test texts."""

from dataclasses import replace

from sos_app.views import audits
from sos_app.views.summary import Summary, interval, number
from sos_core.results.classifiers import Training


def summarise_training(result: Training) -> Summary:
    made, audit, majority = result.provenance, audits.summarise(result.audit), result.majority_class
    quality = (
        f"F1 {number(result.f1)} (95% interval {interval(result.f1_ci, False)}) on {result.n_test} "
        "held-out texts. Macro F1 is "
        f"{number(result.macro_f1)} and accuracy {number(result.accuracy)}, against "
        f"{number(majority.macro_f1)} and "
        f"{number(majority.accuracy)} for always answering with the larger class."
    )
    return replace(
        audit,
        title=f"{made.classifier} on {made.name}, trained on {made.data}"
        + " with identity words swapped" * made.settings.swap_identities,
        verdict=[("Quality", quality), *audit.verdict],
        signature=result.signature,
    )
