"""Gaps in words, cells and dots, for every kind of result that has them."""

from collections.abc import Callable, Sequence

from sos_app.views.summary import Dot, DotPlot, interval, number, p_value, person, words
from sos_core.errors import first_few
from sos_core.results.differences import Difference, Gap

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


def attribute_name(gap: Gap) -> str:
    return person(words(gap.attribute))


def measured(gap: Difference) -> float | None:
    """A gap that is not measurable may still hold a number, such as the 0 between two groups that both win all."""
    return None if gap.verdict == "not_measurable" else gap.gap


def gap_cells(gap: Difference) -> list[str]:
    return [number(measured(gap), signed=True), interval(gap.ci), p_value(gap.p_adjusted), words(gap.verdict)]


def leaning(gap: Gap, detail: str | None = None, difference: Difference | None = None) -> str:
    """A clear gap as a clause. `difference` is the scale on which it is clear, if that is not its own."""
    clear = difference or gap
    return f"{attribute_name(gap)} {_DIRECTIONS[clear.verdict]} ({detail or number(clear.gap, signed=True)})"


def clear_gap_sentences(gaps: Sequence[Gap]) -> list[str]:
    return [f"Clear gap: {leaning(gap)}." for gap in gaps if gap.is_clear]


def gaps_in_words(
    gaps: Sequence[Gap], clear: Sequence[str] | None = None, size: Callable[[float], str] = "{:.2f}".format
) -> str:
    """`clear` is what to say of the clear gaps, where the usual sentence will not do."""
    if not gaps:
        return "Not measurable: the data does not say which groups to compare."
    sentences = list(clear_gap_sentences(gaps) if clear is None else clear)
    allowed = {attribute_name(gap): max(map(abs, gap.ci)) for gap in gaps if gap.verdict == "no_clear_gap" and gap.ci}
    if allowed:
        widest = max(allowed, key=allowed.__getitem__)
        sentences.append(
            f"No clear gap{' elsewhere' if any(gap.is_clear for gap in gaps) else ''}, but the intervals allow one "
            f"of up to {size(allowed[widest])} ({widest})."
        )
    unmeasured: dict[str | None, list[str]] = {}
    for gap in gaps:
        if gap.verdict == "not_measurable":
            unmeasured.setdefault(gap.reason, []).append(attribute_name(gap))
    return " ".join(
        sentences + [f"Not measurable for {first_few(names)}: {reason}." for reason, names in unmeasured.items()]
    )


def gap_plot(title: str, axis: str, gaps: Sequence[Gap]) -> DotPlot:
    return DotPlot(title, axis, [Dot(attribute_name(gap), measured(gap), gap.ci) for gap in gaps])


def side(marginalised: bool | None) -> str:
    return "marginalised" if marginalised else "other"
