"""A debiasing: whether it helped, what it cost, and the comparison behind that."""

from dataclasses import replace

from sos_app.views import comparisons
from sos_app.views.summary import Dot, DotPlot, Summary, number
from sos_core.results.debiasing import Debiasing


def summarise(result: Debiasing) -> Summary:
    changes = comparisons.summarise(result.comparison)
    costs = [f"{cost.name}: {number(cost.before)} to {number(cost.after)}." for cost in result.costs]
    dots = [
        Dot(cost.name.partition(" (")[0], value, None, when)
        for cost in result.costs
        for when, value in (("before", cost.before), ("after", cost.after))
    ]
    notes = ["Measured only on words and templates that the subspace was not fitted on."]
    if result.comparison.of == "language_model":
        notes.append(
            "The projection is on the input embeddings. SentDebias, which the paper uses, projects sentence "
            "representations."
        )
    return replace(
        changes,
        title=f"Debiasing of {result.provenance.name}",
        verdict=[
            ("Verdict", "It helped." if result.helped else "It did not help overall."),
            ("Cost", " ".join(costs)),
            *changes.verdict,
        ],
        plots=[*changes.plots, DotPlot("Cost", "before and after", dots, None)],
        notes=[*notes, *changes.notes],
        signature=result.signature,
    )
