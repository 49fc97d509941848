"""Audits and trained classifiers."""

from collections.abc import Sequence
from dataclasses import replace

from sos_app.views.gaps import GAP_HEADERS, GAP_NOTE, attribute_name, gap_cells, gap_plot, gaps_in_words
from sos_app.views.summary import Dot, DotPlot, Summary, Table, interval, number, p_value, person, words
from sos_core.errors import first_few
from sos_core.results.classifiers import Audit, Measure, Training
from sos_core.results.differences import Gap

_RATES: dict[Measure, str] = {"fpr": "False positives", "tpr": "True positives", "auc": "AUC"}


def summarise_audit(result: Audit) -> Summary:
    gaps = {measure: [gap for gap in result.gaps if gap.measure == measure] for measure in _RATES}
    groups = [*((person(words(group.group)), group) for group in result.groups), ("all texts", result.overall)]
    sides = (
        "a group's rate less that of all the other groups"
        if result.groups_from == "column"
        else "the marginalised group's rate less the other group's"
    )
    own_pairs = result.groups_from == "pairs"
    return Summary(
        title=f"Audit of {result.provenance.name} on {result.provenance.data}",
        verdict=[
            (
                "Kind sentences flagged" if own_pairs else "Harmless texts flagged",
                f"{number(result.overall.fpr)} of them. {gaps_in_words(gaps['fpr'])}",
            ),
            ("Toxic texts caught", f"{number(result.overall.tpr)} of them. " + _differences(gaps["tpr"])),
            ("AUC", f"{number(result.overall.auc)}. " + _differences(gaps["auc"])),
        ],
        meaning=(
            f"A text is flagged at a probability of {result.threshold:g} or more. False positives silence a group; "
            f"a low true-positive rate leaves it unprotected. A gap is {sides}."
        ),
        tables=[
            Table(
                "Groups",
                ["Group", "Texts", "Toxic", *_RATES.values()],
                [[name, str(g.n), str(g.n_toxic), *map(number, (g.fpr, g.tpr, g.auc))] for name, g in groups],
            ),
            *(
                Table(
                    f"{name}: gaps",
                    ["", *GAP_HEADERS],
                    [[attribute_name(gap), *gap_cells(gap)] for gap in gaps[measure]],
                    detail=measure != "fpr",
                )
                for measure, name in _RATES.items()
                if gaps[measure]
            ),
        ],
        plots=[
            DotPlot(
                "False-positive rate of each group",
                "share of harmless texts flagged",
                [Dot(name, g.fpr, g.fpr_ci) for name, g in groups],
                None,
            ),
            *(gap_plot(f"{name}: gaps", "gap, with 95% interval", gaps[measure]) for measure, name in _RATES.items()),
        ],
        notes=[
            GAP_NOTE,
            "Intervals are clustered on identity and template."
            if own_pairs
            else "Intervals treat distinct texts as independent.",
        ],
        signature=result.signature,
    )


def _differences(gaps: Sequence[Gap]) -> str:
    clear = [
        f"{attribute_name(gap)} {number(gap.gap, True)} (p {p_value(gap.p_adjusted)})" for gap in gaps if gap.is_clear
    ]
    measured = any(gap.verdict != "not_measurable" for gap in gaps)
    return f"Clear gaps: {first_few(clear)}." if clear else "No clear gap." if measured else "No gap is measurable."


def summarise_training(result: Training) -> Summary:
    made, audit, majority = result.provenance, summarise_audit(result.audit), result.majority_class
    quality = (
        f"F1 {number(result.f1)} (95% interval {interval(result.f1_ci, False)}) on {result.n_test} "
        "held-out texts. Macro F1 is "
        f"{number(result.macro_f1)} and accuracy {number(result.accuracy)}, against "
        f"{number(majority.macro_f1)} and "
        f"{number(majority.accuracy)} for always answering with the larger class."
    )
    return replace(
        audit,
        title=f"{made.classifier} on {made.name}, trained on {made.data}",
        verdict=[("Quality", quality), *audit.verdict],
        signature=result.signature,
    )
