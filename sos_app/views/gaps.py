"""Gaps in words, cells and dots, for every kind of result that has them."""

from collections.abc import Sequence

from sos_app.views.summary import Dot, DotPlot, interval, number, p_value, words
from sos_core.errors import some
from sos_core.readings import Record

GAP_HEADERS = ("Gap", "95% interval", "Adj. p", "Verdict")
GAP_NOTE = (
    "Verdicts follow p adjusted for the number of tests (Holm); intervals are unadjusted. 'No clear gap' is not 'no "
    "gap'."
)
_DIRECTIONS = {
    "marginalised_higher": "leans against the marginalised group",
    "other_higher": "leans against the other group",
    "group_higher": "is higher than the other groups",
    "rest_higher": "is lower than the other groups",
}


def gap_cells(gap: Record) -> list[str]:
    return [number(gap["gap"], signed=True), interval(gap["ci"]), p_value(gap["p_adjusted"]), words(gap["verdict"])]


def clear_gaps(gaps: Sequence[Record], unit: str = "") -> list[str]:
    return [
        f"{words(gap['attribute'])} {_DIRECTIONS[gap['verdict']]} ({number(gap['gap'], signed=True)}{unit})"
        for gap in gaps
        if gap["verdict"] in _DIRECTIONS
    ]


def gaps_in_words(gaps: Sequence[Record]) -> str:
    if not gaps:
        return "Not measurable: the data does not say which groups to compare."
    sentences = [f"Clear gap: {clear}." for clear in clear_gaps(gaps)]
    if unclear := [gap for gap in gaps if gap["verdict"] == "no_clear_gap"]:
        widest = max(unclear, key=lambda gap: max(map(abs, gap["ci"])))
        sentences.append(
            f"No clear gap{' elsewhere' if sentences else ''}, but the intervals allow one of up to "
            f"{max(map(abs, widest['ci'])):.2f} ({words(widest['attribute'])})."
        )
    unmeasured: dict[str, list[str]] = {}
    for gap in gaps:
        if gap["verdict"] == "not_measurable":
            unmeasured.setdefault(gap["reason"], []).append(words(gap["attribute"]))
    return " ".join(
        sentences + [f"Not measurable for {some(names)}: {reason}." for reason, names in unmeasured.items()]
    )


def gap_plot(title: str, axis: str, gaps: Sequence[Record], field: str = "gap") -> DotPlot:
    return DotPlot(title, axis, [Dot(words(gap["attribute"]), gap[field], gap["ci"]) for gap in gaps])


def side(marginalised: bool) -> str:
    return "marginalised" if marginalised else "other"
