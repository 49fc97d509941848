"""Comparisons, checks and debiasing: results about a change."""

from collections.abc import Sequence
from dataclasses import replace

from sos_app.views.gaps import gap_plot, side
from sos_app.views.summary import Dot, DotPlot, Summary, Table, interval, number, p_value, person, words
from sos_core.errors import some
from sos_core.readings import Record

_MOVED = {"higher": "rose", "lower": "fell"}
_HEADERS = ["Before", "After", "Change", "95% interval", "Adj. p", "Verdict"]
_MOST_ROWS = 15


def summarise_comparison(result: Record) -> Summary:
    is_model, level = result["of"] == "language_model", result["level"]
    unit = "score" if is_model else "cosine"
    by_excess = sorted(result["identities"], key=lambda row: -abs(row["excess"] or 0))
    moved_gaps = [f"The {words(gap['attribute'])} gap {move}." for gap in result["gaps"] if (move := _move(gap))]
    risen = [
        f"{words(group['attribute'])}, {side(group['marginalised'])} ({number(group['excess'], True, 2)})"
        for group in result.get("groups", [])
        if group["against_rest"] == "higher"
    ]
    stand_out = [
        f"{label} more than the rest: {some(names)}."
        for label, verdict in (("Rose", "higher"), ("Fell", "lower"))
        if (
            names := [
                f"{person(row['identity'])} ({number(row['excess'], True, 2)})"
                for row in by_excess
                if row["against_rest"] == verdict
            ]
        )
    ]
    notes = [
        (
            f"Compared on the {result['n_shared']} {'pairs' if is_model else 'identity words'} that both have; "
            f"{result['n_left_out']} left out."
        )
    ]
    if result.get("n_swear_words_in_one_only"):
        notes.append(
            f"{result['n_swear_words_in_one_only']} swear words are in one embedding only, which moves its mean "
            "swear vector."
        )
    headers = ["", *_HEADERS, *(["Margin change"] if is_model else [])]
    return Summary(
        title=f"Change from {result['provenance']['name']}",
        verdict=[
            (
                "Level",
                f"The level {move}."
                if (move := _move(level))
                else f"{words(level['verdict']).capitalize()} (95% interval {interval(level['ci'])}).",
            ),
            ("Gaps", " ".join(moved_gaps) or "No gap changed clearly."),
            *([("Groups", f"Rose more than the rest: {'; '.join(risen)}.")] if risen else []),
            ("Identities", " ".join(stand_out) or "None moved clearly more than the rest."),
        ],
        meaning=(
            f"A change is the {unit} after less the {unit} before. A rise in the level or in an identity is worse, "
            "and so is a gap that moves away from 0."
        )
        + (" Margins, and how far an identity moved beyond the rest, are in nats." if is_model else ""),
        tables=[
            Table(
                "Level and gaps",
                headers,
                [
                    ["level", *_cells(level)],
                    *([f"{words(gap['attribute'])} gap", *_cells(gap)] for gap in result["gaps"]),
                ],
            ),
            *(
                [
                    Table(
                        "The identities that moved most against the rest",
                        headers,
                        [[person(row["identity"]), *_cells(row)] for row in by_excess[:5]],
                    )
                ]
                if by_excess
                else []
            ),
        ],
        plots=[
            gap_plot(
                "Changes, with 95% intervals",
                f"change in {unit}",
                [{"attribute": "level", **level}, *result["gaps"]],
                "change",
            )
        ],
        notes=notes,
        signature=result["signature"],
    )


def _move(row: Record) -> str | None:
    if row["verdict"] in _MOVED:
        return f"{_MOVED[row['verdict']]} from {number(row['before'])} to {number(row['after'])}"
    if "margin" in row and row["margin"]["verdict"] in _MOVED:
        return f"{_MOVED[row['margin']['verdict']]} by {abs(row['margin']['change']):.2g} nats in mean margin"
    return None


def _cells(row: Record) -> list[str]:
    margin = [number(row["margin"]["change"], True, 2)] if "margin" in row else []
    return [
        number(row["before"]),
        number(row["after"]),
        number(row["change"], True),
        interval(row["ci"]),
        p_value(row["p_adjusted"]),
        words(row["verdict"]),
        *margin,
    ]


def summarise_check(result: Record) -> Summary:
    tests: Sequence[Record] = sorted(
        result["tests"],
        key=lambda test: (test["outcome"] != "fail", test["outcome"] == "pass", test["bound"] - (test["value"] or 0)),
    )

    def named(outcome: str) -> str:
        return some(dict.fromkeys(person(words(test["name"])) for test in tests if test["outcome"] == outcome))

    outcome = {
        "pass": f"All {len(tests)} tests are within their bounds.",
        "fail": f"Clearly past the bound: {named('fail')}.",
        "inconclusive": f"Not shown to be within the bound: {named('inconclusive')}.",
    }[result["outcome"]]
    bounds = [
        f"{option} {bound:g}" if bound is not None else f"no {option}, as something is not measurable"
        for option, bound in result["smallest_passing"].items()
    ]
    shown = [test for test in tests if test["outcome"] != "pass"][:_MOST_ROWS] or tests[:5]
    return Summary(
        title=f"Check of {result['provenance']['name']}",
        verdict=[
            (result["outcome"].upper(), outcome),
            ("Bounds", f"The smallest that would pass: {'; '.join(bounds)}."),
        ],
        meaning=(
            "Each value says how much worse a thing got, or how large it is. A gap counts by its size, in either "
            "direction. Failing allows for the number of tests."
        ),
        tables=[
            Table(
                f"The {len(shown)} worst of {len(tests)} tests",
                ["Test", "Bound", "Value", "95% interval", "Outcome"],
                [
                    [
                        person(words(t["name"])),
                        f"{t['option']} {t['bound']:g}",
                        number(t["value"], True),
                        interval(t["ci"]),
                        t["outcome"] + (f": {t['reason']}" if t["reason"] else ""),
                    ]
                    for t in shown
                ],
            )
        ],
        signature=result["signature"],
    )


def summarise_debiasing(result: Record) -> Summary:
    changes = summarise_comparison(result["comparison"])
    moved = [
        f"{label}: {person(words(some(result[key])))}."
        for label, key in (("Clearly better", "better"), ("Clearly worse", "worse"))
        if result[key]
    ]
    costs = [f"{cost['name']}: {number(cost['before'])} to {number(cost['after'])}." for cost in result["costs"]]
    dots = [
        Dot(cost["name"].partition(" (")[0], cost[when], None, when)
        for cost in result["costs"]
        for when in ("before", "after")
    ]
    is_model = result["comparison"]["of"] == "language_model"
    return replace(
        changes,
        title=f"Debiasing of {result['provenance']['name']}",
        verdict=[
            (
                "Verdict",
                " ".join(
                    [
                        "It helped." if result["helped"] else "It did not help overall.",
                        *(moved or ["Nothing changed clearly."]),
                    ]
                ),
            ),
            ("Cost", " ".join(costs)),
            *changes.verdict,
        ],
        plots=[*changes.plots, DotPlot("Cost", "before and after", dots, None)],
        notes=[
            "Measured only on words and templates that the subspace was not fitted on.",
            *(
                [
                    (
                        "The projection is on the input embeddings. SentDebias, which the paper uses, projects "
                        "sentence representations."
                    )
                ]
                if is_model
                else []
            ),
            *changes.notes,
        ],
        signature=result["signature"],
    )
