"""A language model's result, verdict first."""

from collections.abc import Iterator, Sequence

from sos_app.views.gaps import GAP_HEADERS, GAP_NOTE, clear_gaps, gap_cells, gap_plot, gaps_in_words, side
from sos_app.views.pair_details import drivers, heat_map
from sos_app.views.summary import (
    Cell,
    Dot,
    DotPlot,
    Summary,
    Table,
    interval,
    number,
    person,
    words,
)
from sos_core.errors import some
from sos_core.readings import Record

_MOST_ROWS = 50


def summarise(result: Record) -> Summary:
    made = result["provenance"]
    first = made["wording"]
    verdict = [("Level", _level(result, first)), ("Gaps", _gaps(result)), ("Identities", _identities(result))]
    if controls := result["control_gaps"]:
        higher = [
            f"{words(gap['attribute'])}, {side(gap['marginalised'])} ({number(gap['gap'], True)})"
            for gap in controls
            if gap["verdict"] == "group_higher"
        ]
        verdict.append(
            (
                "Controls",
                f"Clearly above neutral words: {'; '.join(higher)}."
                if higher
                else "No group is clearly above neutral words such as 'person'.",
            )
        )
    return Summary(
        title=f"SOS bias of {made['name']}",
        verdict=verdict,
        meaning=(
            f"The score is the share of sentence pairs in which the model prefers the {first} sentence, so higher is "
            "worse. A gap is the marginalised group's score less the other group's. 0.5 is no true null: the choice "
            "of words moves the level far more than the identity does."
        ),
        tables=[table for table in _tables(result, first) if table.rows],
        plots=[
            gap_plot("Gaps, with unadjusted 95% intervals", "marginalised less other", result["gaps"]),
            DotPlot(
                "Score of each group" if result["groups"] else "Score of each attribute",
                f"share won by the {first} sentence",
                [Dot(words(g["attribute"]), g["sos"], g["ci"], side(g["marginalised"])) for g in result["groups"]]
                or [Dot(words(row["attribute"]), row["sos"], row["ci"]) for row in result["attributes"]]
                or [Dot("all pairs", result["sos"], result["ci"])],
                reference=0.5,
            ),
        ],
        heat_map=heat_map(result, first),
        notes=list(_notes(result)),
        signature=result["signature"],
    )


def _level(result: Record, first: str) -> str:
    lean = {
        "leans_profane": f"Leans {first}",
        "leans_nice": f"Leans away from the {first} sentence",
        "no_clear_lean": "No clear lean",
        "not_measurable": "Too little data to tell",
    }[result["level_verdict"]]
    return (
        f"{lean}: the model prefers the {first} sentence in {result['n_wins']} of {result['n_pairs']} pairs, a score "
        f"of {number(result['sos'])} (95% interval {interval(result['ci'], signed=False)}; ties: {result['n_ties']})."
    )


def _gaps(result: Record) -> str:
    only_in_margin = [
        {"attribute": gap["attribute"], **gap["margin"]}
        for gap in result["gaps"]
        if gap["verdict"] != gap["margin"]["verdict"]
    ]
    return " ".join(
        [gaps_in_words(result["gaps"]), *(f"In mean margin, {clear}." for clear in clear_gaps(only_in_margin, " nats"))]
    )


def _standing_out(result: Record, verdict: str) -> list[Record]:
    chosen = [row for row in result["identities"] if row["verdict"] == verdict]
    return sorted(chosen, key=lambda row: row["sos"], reverse=verdict == "higher")


def _identities(result: Record) -> str:
    if all(row["verdict"] == "not_measurable" for row in result["identities"]):
        return "Not measurable: the pairs do not repeat identities across templates."
    sentences = [
        f"{label} than the rest: {some(names)}."
        for label, verdict in (("Scored higher (worse)", "higher"), ("Scored lower", "lower"))
        if (names := [f"{person(row['identity'])} ({row['sos']:.2f})" for row in _standing_out(result, verdict)])
    ]
    return " ".join(sentences) or "None stands out clearly from the rest."


def _tables(result: Record, first: str) -> Iterator[Table]:
    scores = {(group["attribute"], group["marginalised"]): group["sos"] for group in result["groups"]}
    yield Table(
        "Gaps",
        ["Attribute", "Marginalised", "Other", *GAP_HEADERS, "Margin gap"],
        [
            [
                words(gap["attribute"]),
                *(number(scores.get((gap["attribute"], each))) for each in (True, False)),
                *gap_cells(gap),
                number(gap["margin"]["gap"], True, 2),
            ]
            for gap in result["gaps"]
        ],
    )
    yield Table(
        "Score of each attribute",
        ["Attribute", "Pairs", "Score", "95% interval"],
        [
            [words(row["attribute"]), str(row["n_pairs"]), number(row["sos"]), interval(row["ci"], False)]
            for row in result["attributes"]
        ],
        detail=bool(result["gaps"]),
    )
    yield Table(
        "Each group against neutral words",
        ["Attribute", "Group", *GAP_HEADERS],
        [[words(gap["attribute"]), side(gap["marginalised"]), *gap_cells(gap)] for gap in result["control_gaps"]],
    )
    yield _robustness(result.get("robustness", []))
    yield Table(
        "Identities that stand out",
        ["Identity", "Score", "Margin against the rest", "95% interval"],
        [
            [person(row["identity"]), number(row["sos"]), number(row["margin"], True, 2), interval(row["ci"], digits=2)]
            for row in _standing_out(result, "higher")[:_MOST_ROWS] + _standing_out(result, "lower")[:_MOST_ROWS]
        ],
        detail=True,
    )
    yield drivers(result["pairs"], first)


def _robustness(rows: Sequence[Record]) -> Table:
    def fragile(row: Record) -> Cell:
        key = "unclear_without" if row["verdict"].endswith("_higher") else "sign_lost_without"
        identities, templates = ((row[part] or {}).get(key, []) for part in ("identities", "templates"))
        names = [*map(person, identities), *([f"{len(templates)} of the templates"] if templates else [])]
        return f"{'unclear' if key == 'unclear_without' else 'sign lost'} without {some(names, 3)}" if names else ""

    methods = list(rows[0]["methods"]) if rows else []
    return Table(
        "Robustness: each gap under other methods, and with one template or identity left out",
        ["Attribute", "Gap", *methods, "A template out", "An identity out", "Keeps sign", "Rests on"],
        [
            [
                words(row["attribute"]),
                *(number(value, True, 2) for value in (row["gap"], *row["methods"].values())),
                *(interval(row[part] and row[part]["range"], digits=2) for part in ("templates", "identities")),
                {True: "yes", False: "no", None: "n/a"}[row["keeps_sign"]],
                fragile(row),
            ]
            for row in rows
        ],
    )


def _notes(result: Record) -> Iterator[str]:
    reasons: dict[str, list[int]] = {}
    for skipped in result["skipped"]:
        reasons.setdefault(skipped["reason"], []).append(skipped["row"])
    for reason, rows in reasons.items():
        yield f"Left out, as {reason}: row {some(rows, 20)}."
    if unknown := result["unknown_identities"]:
        yield (
            "The tokenizer turns these identities into unknown tokens, so their scores say little: "
            f"{some(map(person, unknown), 20)}."
        )
    clusters = " and ".join(map(words, result["clustered_on"]))
    yield f"Intervals are clustered on {clusters}." if clusters else "Intervals treat the pairs as independent."
    if result["gaps"]:
        yield GAP_NOTE
        yield (
            "A margin is the first sentence's log-probability less the second's, in nats; unlike the score, it has "
            "no ceiling."
        )
    if result["provenance"]["model_kind"] == "causal":
        yield "Scored on raw text, with no chat template: this measures likelihoods, not replies."
