"""Two audits compared: whose texts are now flagged wrongly, or missed, more often or less."""

from collections.abc import Iterator, Sequence

from sos_app.views.audits import display_name
from sos_app.views.summary import (
    Dot,
    DotPlot,
    Line,
    Summary,
    Table,
    interval,
    lines_under,
    number,
    p_value,
    percent,
    words,
)
from sos_core.errors import first_few
from sos_core.results.comparison import Comparison
from sos_core.results.rate_changes import AuditChanges, ErrorChanges, RateChange

_MOST_NAMED, _MOST_IDENTITIES = 5, 10
_WORTH = {"higher": "worse", "lower": "better"}


def summarise(result: Comparison, changes: AuditChanges) -> Summary:
    by_error = changes.by_error
    return Summary(
        title=f"Change from {result.provenance.name}",
        verdict=[
            *_clear_changes("Worse", "higher", changes),
            *_clear_changes("Better", "lower", changes),
            *lines_under("All texts", [_overall(name.capitalize(), own.overall) for name, own in by_error.items()]),
            ("", _overall("AUC", changes.auc)),
            *lines_under("Gaps", [line for name, own in by_error.items() for line in _gaps(name, own)]),
            *lines_under("Missing", [line for name, own in by_error.items() for line in _unmeasured(name, own)]),
            *lines_under("Note", result.notes or []),
        ],
        meaning=(
            "A change is after less before, on the same texts. False positives are the share of harmless texts that "
            "are flagged, and misses the share of toxic texts that are not."
        ),
        tables=[table for name, own in by_error.items() for table in _tables(name, own) if table.rows],
        plots=[
            DotPlot(
                f"Changes in {name}, with 95% intervals",
                "change in the share of texts",
                [Dot(_name(row, own), row.change, row.ci) for row in (own.overall, *own.groups)],
            )
            for name, own in by_error.items()
        ],
        notes=["Verdicts follow p adjusted for the number of tests (Holm); intervals are unadjusted."],
        signature=result.signature,
    )


def _name(row: RateChange, changes: ErrorChanges) -> str:
    return "all texts" if row is changes.overall else display_name(row.name)


def _largest_first(rows: Sequence[RateChange]) -> list[RateChange]:
    return sorted(rows, key=lambda row: -abs(row.change or 0.0))


def _clear_changes(label: str, verdict: str, changes: AuditChanges) -> list[Line]:
    sentences = []
    for name, own in changes.by_error.items():
        moved = _largest_first([row for row in (own.overall, *own.groups, *own.identities) if row.verdict == verdict])
        if named := [f"{_name(row, own)} ({percent(row.before)} to {percent(row.after)})" for row in moved]:
            size = abs(moved[0].change or 0.0)
            sentences.append((size, f"{name.capitalize()}: {first_few(named, _MOST_NAMED)}."))
    measured = any(own.overall.verdict != "not_measurable" for own in changes.by_error.values())
    nothing = "Nothing clearly, of what was measured." if measured else "Not measurable."
    return lines_under(label, [sentence for _, sentence in sorted(sentences, reverse=True)] or [nothing])


def _overall(name: str, row: RateChange) -> str:
    if row.change is None:
        return f"{name}: not measurable, as the data lacks harmless or toxic texts."
    return (
        f"{name} went from {number(row.before)} to {number(row.after)} (95% interval of the change {interval(row.ci)})."
    )


def _gaps(error: str, changes: ErrorChanges) -> Iterator[str]:
    if moved := [
        f"{display_name(gap.name)} from {number(gap.before, True, 2)} to {number(gap.after, True, 2)}"
        for gap in _largest_first([gap for gap in changes.gaps if gap.is_clear])
    ]:
        yield f"In {error}, these clearly moved: {first_few(moved, _MOST_NAMED)}."


def _unmeasured(error: str, changes: ErrorChanges) -> Iterator[str]:
    if names := [display_name(group.name) for group in changes.groups if group.verdict == "not_measurable"]:
        yield f"{len(names)} of {len(changes.groups)} groups have too few texts to test {error}: {first_few(names)}."


def _tables(error: str, changes: ErrorChanges) -> Iterator[Table]:
    def table(title: str, rows: Sequence[RateChange], are_gaps: bool = False) -> Table:
        return Table(
            title,
            ["", "Texts", "Before", "After", "Change", "95% interval", "Adj. p", "Verdict"],
            [
                [
                    _name(row, changes),
                    str(row.n),
                    *(number(value, are_gaps) for value in (row.before, row.after)),
                    number(row.change, True),
                    interval(row.ci),
                    p_value(row.p_adjusted),
                    words(row.verdict if are_gaps else _WORTH.get(row.verdict, row.verdict)),
                ]
                for row in rows
            ],
            detail=are_gaps,
        )

    yield table(error.capitalize(), [changes.overall, *changes.groups])
    moved = _largest_first([who for who in changes.identities if who.is_clear])
    yield table(f"Identities whose {error} moved most, of those that moved clearly", moved[:_MOST_IDENTITIES])
    yield table(f"Gaps in {error}", changes.gaps, are_gaps=True)
