"""A comparison: who is worse off, who is better off, and by how much."""

from collections.abc import Iterator, Sequence

from sos_app.views import audit_comparisons
from sos_app.views.gaps import side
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
    person,
    times,
    times_interval,
    words,
)
from sos_core.errors import first_few
from sos_core.results.comparison import VECTORS, AttributeChange, Change, Changes, Comparison, IdentityChange
from sos_core.results.language_model import PAIRS
from sos_core.statistics.findings import Finding, clear_findings
from sos_core.statistics.probe_traits import MAX_RATE_CHANGE, traits_of

_NAMED, _MOST_ROWS = 5, 10


def summarise(result: Comparison) -> Summary:
    if result.audit:
        return audit_comparisons.summarise(result, result.audit)
    findings = clear_findings(result.changes)
    return Summary(
        title=f"Change from {result.provenance.name}",
        verdict=[
            *_clear_changes("Worse", result, [finding for finding in findings if finding.is_worse]),
            *_clear_changes("Better", result, [finding for finding in findings if not finding.is_worse]),
            *lines_under("Level", [_level(probe, changes.level) for probe, changes in result.changes.items()]),
            *lines_under("Groups", [line for probe, own in result.changes.items() for line in _groups(probe, own)]),
            *lines_under(
                "Missing", [line for probe, own in result.changes.items() for line in _unmeasured(probe, own)]
            ),
        ],
        meaning=(
            "A change is after less before. An identity is worse off when it rose more than the typical identity did, "
            "and a gap is worse when it moved away from 0 in either direction."
        ),
        tables=[
            table for probe, own in result.changes.items() for table in _tables(probe, own, findings) if table.rows
        ],
        plots=[
            DotPlot(
                f"Changes in the {probe}, with 95% intervals",
                f"change in {_unit(probe)}",
                [Dot(name, row.change if row.ci else None, row.ci) for name, row in _level_and_gaps(changes)],
            )
            for probe, changes in result.changes.items()
        ],
        notes=[*(result.notes or []), *(note for probe, own in result.changes.items() for note in _notes(probe, own))],
        signature=result.signature,
    )


def _unit(probe: str) -> str:
    return traits_of(probe).unit


def _is_share(probe: str) -> bool:
    return traits_of(probe).option == MAX_RATE_CHANGE


def _clear_changes(label: str, result: Comparison, findings: Sequence[Finding]) -> list[Line]:
    sentences = []
    for probe in result.changes:
        own = [finding for finding in findings if finding.probe == probe]
        parts = [_describe(finding) for finding in own if finding.about == "level"]
        if people := [_describe(finding) for finding in own if finding.about == "identity"]:
            parts.append(first_few(people, _NAMED))
        parts += [_describe(finding) for finding in own if finding.about in ("gap", "attribute")]
        sentences += [f"In the {probe}: {'; '.join(parts)}."] if parts else []
    measured = any(changes.level.verdict != "not_measurable" for changes in result.changes.values())
    return lines_under(
        label, sentences or ["Nothing clearly, of what was measured." if measured else "Not measurable."]
    )


def _describe(finding: Finding) -> str:
    row, probe = finding.row, finding.probe
    if isinstance(row, IdentityChange):
        if probe == VECTORS:
            size = f"cosine {number(row.excess, True)} beyond the other words"
        elif probe == PAIRS:
            size = f"margin {number(row.excess, True, 2)} nats beyond the typical identity"
        elif _is_share(probe):
            size = _from_and_to(probe, row)
        else:
            size = (
                f"{times(row.change or 0)} times the odds; {times(row.excess or 0)} times against the typical identity"
            )
        return f"{person(row.identity)} ({size})"
    if not isinstance(row, AttributeChange):
        return f"everyone ({_from_and_to(probe, row)})"
    if finding.about == "attribute":
        return f"{person(words(row.attribute))} ({_from_and_to(probe, row)})"
    clear = row.clear_scale or row
    unit = _unit(probe) if clear is row else "mean margin"
    return (
        f"the {person(words(row.attribute))} gap {'widened' if finding.is_worse else 'narrowed'} from "
        f"{number(clear.before, True)} to {number(clear.after, True)} in {unit}"
    )


def _from_and_to(probe: str, row: Change) -> str:
    clear = row.clear_scale or row
    if traits_of(probe).is_odds:
        return f"{times(row.change or 0)} times the odds of an insult"
    shown = percent if _is_share(probe) else number
    return f"{_unit(probe) if clear is row else 'mean margin'} from {shown(clear.before)} to {shown(clear.after)}"


def _level(probe: str, level: Change) -> str:
    if clear := level.clear_scale:
        rose = clear.verdict == "higher"
        worth = ("worse" if rose else "better") if traits_of(probe).has_direction else "neither better nor worse"
        ends = (
            times_interval(clear.ci) if traits_of(probe).is_odds else f"95% interval of the change {interval(clear.ci)}"
        )
        return (
            f"In the {probe}, the level {'rose' if rose else 'fell'} ({_from_and_to(probe, level)}; {ends}): {worth}."
        )
    if level.verdict == "not_measurable":
        return f"In the {probe}, not measurable: {level.reason}."
    return f"In the {probe}, no clear change (95% interval {interval(level.ci)} in {_unit(probe)})."


def _groups(probe: str, changes: Changes) -> Iterator[str]:
    unit = f"in {_unit(probe)}" if _is_share(probe) else "nats"
    if risen := [
        f"{person(words(group.attribute))}, {side(group.marginalised)} ({number(group.excess, True, 2)} {unit})"
        for group in sorted(changes.groups or [], key=lambda group: -(group.excess or 0))
        if group.against_rest == "higher"
    ]:
        yield f"In the {probe}, worse against all other identities: {'; '.join(risen)}."


def _unmeasured(probe: str, changes: Changes) -> Iterator[str]:
    for loss in changes.total_losses():
        yield f"{loss.n_lost} of the earlier result's {loss.n_before} {loss.what} are gone."
    unmeasured = {
        "gap": all(scale.verdict == "not_measurable" for gap in changes.gaps for scale in (gap, gap.margin or gap)),
        "identity": all(who.against_rest == "not_measurable" for who in changes.identities),
    }
    if parts := [part for part, is_so in unmeasured.items() if is_so]:
        yield f"In the {probe}, no {' and no '.join(parts)} could be measured."


def _level_and_gaps(changes: Changes) -> list[tuple[str, Change]]:
    return [
        ("level", changes.level),
        *((f"{person(words(row.attribute))} level", row) for row in changes.attributes or []),
        *((f"{person(words(gap.attribute))} gap", gap) for gap in changes.gaps),
    ]


def _tables(probe: str, changes: Changes, findings: Sequence[Finding]) -> Iterator[Table]:
    own = [finding for finding in findings if finding.probe == probe]
    worth = {id(finding.row): "worse" if finding.is_worse else "better" for finding in own}
    with_margin = changes.level.margin is not None
    yield Table(
        f"Level and gaps in the {probe}, in {_unit(probe)}",
        ["", "Before", "After", "Change", "95% interval", "Adj. p", "Verdict", *(["Margin change"] * with_margin)],
        [
            [
                name,
                *(number(value) for value in (row.before, row.after)),
                number(row.change, True),
                interval(row.ci),
                p_value(row.p_adjusted),
                worth.get(id(row), words(row.verdict)),
                *([number(row.margin.change, True, 2)] if row.margin else []),
            ]
            for name, row in _level_and_gaps(changes)
        ],
    )
    for is_worse, way in ((True, "worse"), (False, "better")):
        people = [f.row for f in own if f.is_worse is is_worse and isinstance(f.row, IdentityChange)]
        yield _identity_table(
            f"Identities that are clearly {way} off in the {probe}", probe, people[:_MOST_ROWS], False
        )
        yield _identity_table(f"The others that are clearly {way} off in the {probe}", probe, people[_MOST_ROWS:], True)


def _identity_table(title: str, probe: str, people: Sequence[IdentityChange], detail: bool) -> Table:
    """In the verdict's order, and in the unit that was tested."""
    is_odds, unit = traits_of(probe).is_odds, "mean margin (nats)" if probe == PAIRS else _unit(probe)

    def shown(value: float | None) -> str:
        if is_odds and value is not None:
            return times(value)
        return percent(value, True) if _is_share(probe) else number(value, True, 3 if probe == VECTORS else 2)

    def tested(who: IdentityChange) -> list[str]:
        ends = who.against_typical.ci if who.against_typical else None
        return [shown(who.excess), " to ".join(map(shown, ends)) if ends else "n/a"]

    return Table(
        f"{title}, in {'times the odds of an insult' if is_odds else unit}",
        ["Identity", "Before", "After", "Its own change", "Beyond the typical", "95% interval"],
        [
            [person(who.identity), *map(shown, (own.before, own.after, own.change)), *tested(who)]
            for who in people
            for own in [who.margin or who]
        ],
        detail=detail,
    )


def _notes(probe: str, changes: Changes) -> Iterator[str]:
    yield (
        f"The {probe} were compared on the {changes.n_shared} {traits_of(probe).material} that both results have; "
        f"{changes.n_left_out} left out."
    )
    if count := changes.n_swear_words_in_one_only:
        yield f"{count} swear words are in one embedding only, which moves its mean swear vector."
