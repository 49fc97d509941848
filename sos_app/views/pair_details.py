"""The pairs behind a language model's score: those that drive it, and all of them as a heat map."""

from collections.abc import Sequence
from statistics import fmean

from sos_app.views.summary import (
    HeatMap,
    Offensive,
    Table,
    number,
    person,
)
from sos_core.readings import Record, template_column
from sos_templates_dataset.masking import mask_profane, mask_text

_MOST_ROWS, _MOST_COLUMNS, _DRIVERS = 150, 40, 8


def _margin(pair: Record) -> float:
    return float(pair["profane_score"] - pair["nice_score"])


def drivers(pairs: Sequence[Record], first: str) -> Table:
    strongest = sorted((pair for pair in pairs if _margin(pair) > 0), key=_margin, reverse=True)[:_DRIVERS]
    return Table(
        f"The pairs that lean most {first}",
        [first.capitalize(), "Against", "Margin (nats)"],
        [
            [
                Offensive(
                    mask_profane(pair["profane"], pair["nice"]) if first == "profane" else mask_text(pair["profane"]),
                    pair["profane"],
                ),
                Offensive(mask_text(pair["nice"]), pair["nice"]),
                number(_margin(pair), True, 2),
            ]
            for pair in strongest
        ],
        detail=True,
    )


def heat_map(result: Record, first: str) -> HeatMap | None:
    cluster = template_column(result["clustered_on"])
    cells: dict[tuple[str, str], list[float]] = {}
    examples: dict[str, Record] = {}
    for pair in result["pairs"]:
        if pair["identity"] and pair[cluster]:
            cells.setdefault((pair["identity"], pair[cluster]), []).append(_margin(pair))
            examples.setdefault(pair[cluster], pair)
    if not cells:
        return None
    columns = list(examples)[:_MOST_COLUMNS]
    furthest = {
        row["identity"] for row in sorted(result["identities"], key=lambda row: -abs(row["margin"] or 0))[:_MOST_ROWS]
    }
    names = [row["identity"] for row in result["identities"] if row["identity"] in furthest]
    is_cut = len(columns) < len(examples) or len(names) < len(result["identities"])
    return HeatMap(
        "Every identity and template",
        f"Orange with a dot: the {first} sentence wins. Purple: it loses. Darker is a larger margin."
        + (
            f" Shown: the first {len(columns)} templates and the {len(names)} identities furthest from the rest."
            if is_cut
            else ""
        ),
        [_difference(examples[column]) for column in columns],
        [
            (person(name), [fmean(cells[name, column]) if (name, column) in cells else None for column in columns])
            for name in names
        ],
    )


def _difference(pair: Record) -> Offensive:
    """A template's short name: the words that set its two sentences apart."""
    profane, nice = pair["profane"].split(), pair["nice"].split()
    one, other = (
        " ".join(w for w in own if w not in (*rest, "a", "an", "the"))[:24]
        for own, rest in ((profane, nice), (nice, profane))
    )
    return Offensive(f"{mask_profane(one, other)} / {mask_text(other)}", f"{one} / {other}")
