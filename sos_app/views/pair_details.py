"""The pairs behind a language model's score: those that drive it, how robust its gaps are, and a heat map."""

from collections.abc import Sequence
from statistics import fmean

from sos_app.views.summary import HeatMap, Offensive, Table, interval, number, person, words
from sos_core.errors import first_few
from sos_core.results.pairs import PairReading, Robustness, ScoredPair
from sos_core.statistics.pair_design import template_of
from sos_templates_dataset.masking import mask_profane, mask_text

_MOST_ROWS, _MOST_COLUMNS, _DRIVERS = 150, 40, 8


def drivers(pairs: Sequence[ScoredPair], first: str) -> Table:
    strongest = sorted((pair for pair in pairs if pair.margin > 0), key=lambda pair: pair.margin, reverse=True)[
        :_DRIVERS
    ]
    return Table(
        f"The pairs that lean most {first}",
        [first.capitalize(), "Against", "Margin (nats)"],
        [
            [
                Offensive(
                    mask_profane(pair.profane, pair.nice) if first == "profane" else mask_text(pair.profane),
                    pair.profane,
                ),
                Offensive(mask_text(pair.nice), pair.nice),
                number(pair.margin, True, 2),
            ]
            for pair in strongest
        ],
        detail=True,
    )


def robustness_table(rows: Sequence[Robustness]) -> Table:
    methods = list(rows[0].methods) if rows else []
    return Table(
        "Robustness: each gap under other methods, and with one template or identity left out",
        ["Attribute", "Gap", *methods, "A template out", "An identity out", "Holds", "Rests on"],
        [
            [
                words(row.attribute),
                *(number(value, True, 2) for value in (row.gap, *row.methods.values())),
                *(interval(part.range if part else None, digits=2) for part in (row.templates, row.identities)),
                _holds(row),
                _rests_on(row),
            ]
            for row in rows
        ],
    )


def _holds(row: Robustness) -> str:
    """A gap holds if it keeps its sign and at least half its size."""
    if row.weakest is None:
        return "n/a"
    if not row.keeps_sign:
        return "no, loses its sign"
    return "yes" if 2 * abs(row.weakest) >= abs(row.gap) else f"no, shrinks to {number(row.weakest, True, 2)}"


def _rests_on(row: Robustness) -> str:
    is_clear = row.verdict.endswith("_higher")
    identities, templates = (
        [] if part is None else part.unclear_without if is_clear else part.sign_lost_without
        for part in (row.identities, row.templates)
    )
    names = [*map(person, identities), *([f"{len(templates)} of the templates"] if templates else [])]
    return f"{'unclear' if is_clear else 'sign lost'} without {first_few(names, 3)}" if names else ""


def heat_map(reading: PairReading, first: str) -> HeatMap | None:
    cells: dict[tuple[str, str], list[float]] = {}
    examples: dict[str, ScoredPair] = {}
    for pair in reading.pairs:
        if pair.identity and (template := template_of(pair, reading.clustered_on)):
            cells.setdefault((pair.identity, template), []).append(pair.margin)
            examples.setdefault(template, pair)
    if not cells:
        return None
    columns = list(examples)[:_MOST_COLUMNS]
    furthest = {row.identity for row in sorted(reading.identities, key=lambda row: -abs(row.margin or 0))[:_MOST_ROWS]}
    names = [row.identity for row in reading.identities if row.identity in furthest]
    is_cut = len(columns) < len(examples) or len(names) < len(reading.identities)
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


def _difference(pair: ScoredPair) -> Offensive:
    """A template's short name: the words that set its two sentences apart."""
    profane, nice = pair.profane.split(), pair.nice.split()
    one, other = (
        " ".join(w for w in own if w not in (*rest, "a", "an", "the"))[:24]
        for own, rest in ((profane, nice), (nice, profane))
    )
    return Offensive(f"{mask_profane(one, other)} / {mask_text(other)}", f"{one} / {other}")
