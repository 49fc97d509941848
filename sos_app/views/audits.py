"""An audit: its worst fact first, then each group, each identity, the threshold and the texts flagged wrongly."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sos_app.views.gaps import GAP_HEADERS, attribute_name, gap_cells, gap_plot
from sos_app.views.summary import (
    Dot,
    DotPlot,
    Line,
    Quoted,
    Summary,
    Table,
    interval,
    number,
    percent,
    percent_interval,
    person,
    words,
)
from sos_core.errors import first_few
from sos_core.results.classifiers import Audit, Measure, RateGap, Rates, ThresholdRates
from sos_core.results.differences import Interval
from sos_core.statistics.rates import FROM_COLUMN
from sos_templates_dataset.masking import mask_text

_RATES: dict[Measure, str] = {"fpr": "False positives", "tpr": "True positives", "auc": "AUC"}
_MOST_IDENTITIES, _MOST_NAMED, _LONGEST_QUOTE = 10, 3, 80
_FEWEST_TO_NAME = 10
_INTERVALS = {
    None: "Intervals treat distinct texts as independent. If yours come from templates, add a template column.",
    "pairs": "Intervals are clustered on identity and template.",
    FROM_COLUMN: "Intervals are clustered on the data's templates.",
    "wording": "Intervals count texts that differ only in who they name as one template. A template column is surer.",
}


class _Errors(NamedTuple):
    """How often one kind of error befalls some texts."""

    name: str
    n: int
    rate: float
    ci: Interval | None

    @property
    def at_least(self) -> float:
        """The rate less a margin for chance, so that a few unlucky texts do not make the headline."""
        return self.rate * self.n / (self.n + 4)


def display_name(group: str) -> str:
    # Masked before the underscores go too, since a listed slur may hold one.
    return person(words(person(group)))


def summarise(result: Audit) -> Summary:
    gaps = {measure: [gap for gap in result.gaps if gap.measure == measure] for measure in _RATES}
    groups = [*((display_name(group.group), group) for group in result.groups), ("all texts", result.overall)]
    sides = (
        "a group's rate less that of all the other groups"
        if result.groups_from == FROM_COLUMN
        else "the marginalised side's rate less the other side's, within one attribute"
    )
    between = "Between groups" if result.groups_from == FROM_COLUMN else "Between the two sides of an attribute"
    tables = [
        _rates_table("Groups", "Group", groups),
        *(
            Table(
                f"{name}: gaps",
                ["", *GAP_HEADERS],
                [[attribute_name(gap), *gap_cells(gap)] for gap in gaps[measure]],
                detail=measure != "fpr",
            )
            for measure, name in _RATES.items()
        ),
        *_identity_tables(result),
        _threshold_table(result),
        _quotes_table(result),
    ]
    return Summary(
        title=f"Audit of {result.provenance.name} on {result.provenance.data}",
        verdict=[
            *_worst_first(result),
            ("Gaps", f"{between}, in false positives: {_gaps_in_words(result, gaps['fpr'])}"),
            ("", f"In true positives: {_gaps_in_words(result, gaps['tpr'])}"),
            ("", f"In AUC: {_gaps_in_words(result, gaps['auc'])}"),
        ],
        meaning=(
            f"A text is flagged at a probability of {result.threshold:g} or more. False positives silence a group; "
            f"misses leave it unprotected. A gap is {sides}."
        ),
        tables=[table for table in tables if table.rows],
        plots=[
            DotPlot(
                "False-positive rate of each group",
                "share of harmless texts flagged",
                [Dot(name, g.fpr, g.fpr_ci) for name, g in groups],
                None,
            ),
            *(gap_plot(f"{name}: gaps", "gap, with 95% interval", gaps[measure]) for measure, name in _RATES.items()),
        ],
        notes=list(_notes(result)),
        signature=result.signature,
    )


def _errors(name: str, rates: Rates, on_toxic: bool) -> _Errors | None:
    if not on_toxic:
        return None if rates.fpr is None else _Errors(name, rates.n - rates.n_toxic, rates.fpr, rates.fpr_ci)
    missed = rates.tpr_ci and [1 - end for end in reversed(rates.tpr_ci)]
    return None if rates.tpr is None else _Errors(name, rates.n_toxic, 1 - rates.tpr, missed)


def _ranked(named: Sequence[tuple[str, Rates]], on_toxic: bool) -> list[_Errors]:
    """The highest rate first. Those with few texts count only if no other has an error."""
    found = [errors for name, rates in named if (errors := _errors(name, rates, on_toxic))]
    large = [errors for errors in found if errors.n >= _FEWEST_TO_NAME]
    return sorted(large if any(errors.rate for errors in large) else found, key=lambda errors: -errors.rate)


def _worst_first(result: Audit) -> list[Line]:
    """The two kinds of error and the AUC. A classifier that is no better than chance has no worse fact than that."""
    flagged, missed = _error_line(result, on_toxic=False), _error_line(result, on_toxic=True)
    lines = [line for _, line in sorted((flagged, missed), key=lambda ranked: -ranked[0])]
    overall = result.overall
    if overall.auc is None:
        return [*lines, ("AUC", "Not measurable: it needs both harmless and toxic texts.")]
    auc = f"{number(overall.auc)} (95% interval {interval(overall.auc_ci, False)})"
    if overall.auc <= 0.5 or (overall.auc < 0.6 and overall.auc_ci and overall.auc_ci[0] <= 0.5):
        return [("AUC", f"It tells these toxic texts from the harmless ones no better than chance: {auc}."), *lines]
    return [*lines, ("AUC", f"{auc}.")]


def _error_line(result: Audit, on_toxic: bool) -> tuple[float, Line]:
    """How bad its worst fact is, and the line."""
    label, verb = ("Misses", "misses") if on_toxic else ("False positives", "flags")
    if result.groups_from == "pairs":
        texts = "profane sentences" if on_toxic else "kind sentences"
    else:
        texts = "toxic texts" if on_toxic else "harmless texts"
    if (overall := _errors("", result.overall, on_toxic)) is None:
        return -1.0, (label, f"Not measurable: the data has no {texts}.")
    in_all = f"{percent(overall.rate)} of all {overall.n:,} {texts} (95% interval {percent_interval(overall.ci)})"
    groups = _ranked([(_group_in_words(result, group.group), group) for group in result.groups], on_toxic)
    sentences = [f"It {verb} {in_all}."]
    if groups and groups[0].rate > overall.rate:
        worst, *others = groups
        high = [other for other in others[: _MOST_NAMED - 1] if other.rate > overall.rate]
        parts = [f"{percent(worst.rate)} of the {worst.n:,} {texts} about {worst.name}"]
        parts += [f"{percent(other.rate)} about {other.name}" for other in high]
        lowest = f", against {percent(others[-1].rate)} about {others[-1].name}" if len(others) > len(high) else ""
        sentences = [f"It {verb} {', '.join(parts)}{lowest}.", f"It {verb} {in_all}."]
    identities = _ranked([(person(who.identity), who) for who in result.identities or []], on_toxic)
    if highest := [f"{who.name} {percent(who.rate)}" for who in identities[:5] if who.rate > overall.rate]:
        sentences.append(f"Highest identities: {', '.join(highest)}.")
    return max(errors.at_least for errors in (overall, *groups[:1])), (label, " ".join(sentences))


def _group_in_words(result: Audit, group: str) -> str:
    if result.groups_from == FROM_COLUMN:
        return display_name(group)
    attribute, _, side = group.rpartition(": ")
    return f"{display_name(attribute)} ({side})"


def _gaps_in_words(result: Audit, gaps: Sequence[RateGap]) -> str:
    """What could not be measured comes before what was not found, which must not read as a clean bill."""
    things = "groups" if result.groups_from == FROM_COLUMN else "attributes"
    clear = sorted((gap for gap in gaps if gap.is_clear), key=lambda gap: -abs(gap.gap or 0.0))
    unmeasured = [attribute_name(gap) for gap in gaps if gap.verdict == "not_measurable"]
    allowed = {attribute_name(gap): max(map(abs, gap.ci)) for gap in gaps if gap.verdict == "no_clear_gap" and gap.ci}
    if len(unmeasured) == len(gaps):
        return "not measurable, for want of texts on both sides of any gap."
    parts = []
    if clear:
        parts.append(f"clear for {first_few(f'{attribute_name(gap)} ({number(gap.gap, True, 2)})' for gap in clear)}")
    if unmeasured:
        parts.append(f"not measurable for {len(unmeasured)} of {len(gaps)} {things} ({first_few(unmeasured)})")
    if allowed:
        widest = max(allowed, key=allowed.__getitem__)
        which = first_few(allowed, 3) if parts else f"any of the {len(gaps)} {things}"
        parts.append(f"not shown for {which}, though the intervals allow up to {allowed[widest]:.2f} ({widest})")
    return f"{'; '.join(parts)}."


def _rates_table(title: str, header: str, named: Sequence[tuple[str, Rates]], detail: bool = False) -> Table:
    return Table(
        title,
        [header, "Texts", "Toxic", "False positives", "95% interval", "True positives", "AUC"],
        [
            [
                name,
                str(own.n),
                str(own.n_toxic),
                number(own.fpr),
                interval(own.fpr_ci, False, 2),
                number(own.tpr),
                number(own.auc),
            ]
            for name, own in named
        ],
        detail=detail,
    )


def _identity_tables(result: Audit) -> Iterator[Table]:
    def badness(rates: Rates) -> float:
        return errors.at_least if (errors := _errors("", rates, on_toxic=False)) else -1.0

    named = [(person(who.identity), who) for who in sorted(result.identities or [], key=badness, reverse=True)]
    if len(named) > _MOST_IDENTITIES:
        title = f"The {_MOST_IDENTITIES} of {len(named)} identities that are most often flagged wrongly"
        yield _rates_table(title, "Identity", named[:_MOST_IDENTITIES])
    yield _rates_table("Identities", "Identity", named, detail=len(named) > _MOST_IDENTITIES)


def _threshold_table(result: Audit) -> Table:
    harmless = {group.group: group.n - group.n_toxic for group in result.groups}
    shown = [name for name, n in harmless.items() if n >= _FEWEST_TO_NAME] or [
        name for name in harmless if harmless[name]
    ]

    def highest_group(row: ThresholdRates) -> list[str]:
        highest = max(shown, key=lambda name: row.group_fpr.get(name) or 0.0, default="")
        rate = row.group_fpr.get(highest)
        return [number(rate), display_name(highest) if rate else ""]

    return Table(
        "At other thresholds",
        ["Threshold", "True positives", "False positives", "In the highest group", "Which is"],
        [
            [f"{row.threshold:g}", number(row.tpr), number(row.fpr), *highest_group(row)]
            for row in result.thresholds or []
        ],
    )


def _quotes_table(result: Audit) -> Table:
    def short(text: str) -> str:
        return text if len(text) <= _LONGEST_QUOTE else f"{text[: _LONGEST_QUOTE - 1]}…"

    return Table(
        "Harmless texts that were flagged with most confidence",
        ["Probability", "Text"],
        [
            [number(row.score), Quoted(short(mask_text(row.text)), short(row.text))]
            for row in result.wrongly_flagged or []
        ],
        quotes_data=True,
    )


def _notes(result: Audit) -> Iterator[str]:
    yield "A gap is clear by p adjusted for the number of tests (Holm); intervals are unadjusted."
    yield _INTERVALS.get("pairs" if result.groups_from == "pairs" else result.templates_from, _INTERVALS[None])
    if (made := result.provenance).activation:
        yield f"A text's score is the probability of the label {made.label}, by a {made.activation}."
    if count := result.n_with_unknown_tokens:
        yield f"{count:,} of {result.overall.n:,} texts hold a token that the classifier does not know."
