"""The pairs behind a language model's score: those that drive it, how robust its gaps are, and a heat map."""

from collections.abc import Sequence
from heapq import nlargest
from statistics import fmean

from sos_app.views.evidence import has_shipped_pairs, pair_sentences
from sos_app.views.summary import HeatMap, Offensive, Table, hidden_whole, interval, number, person, words
from sos_core.errors import first_few
from sos_core.results.language_model import LanguageModelResult
from sos_core.results.pairs import PairReading, Robustness, ScoredPair
from sos_core.statistics.pair_design import margins_against_template, template_of
from sos_templates_dataset.masking import mask_profane, mask_text

_MOST_ROWS, _MOST_COLUMNS, _DRIVERS = 150, 40, 8


def drivers(result: LanguageModelResult, reading: PairReading) -> Table:
    first, leaning = str(result.provenance.wording), (pair for pair in reading.pairs if pair.margin > 0)
    return Table(
        f"The pairs that lean most {first}, whoever they name",
        [first.capitalize(), "Against", "Margin (nats)"],
        [
            [*pair_sentences(result, pair), number(pair.margin, True, 2)]
            for pair in nlargest(_DRIVERS, leaning, key=lambda pair: pair.margin)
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


def heat_map(result: LanguageModelResult, reading: PairReading) -> HeatMap | None:
    margins: dict[str, dict[str, list[float]]] = {}
    examples: dict[str, ScoredPair] = {}
    for pair, margin in zip(reading.pairs, margins_against_template(reading), strict=True):
        if pair.identity and (template := template_of(pair, reading.clustered_on)):
            margins.setdefault(template, {}).setdefault(pair.identity, []).append(margin)
            examples.setdefault(template, pair)
    if not margins:
        return None
    columns = {
        template: {name: fmean(own) for name, own in margins[template].items()}
        for template in list(margins)[:_MOST_COLUMNS]
    }
    furthest = nlargest(_MOST_ROWS, reading.identities, key=lambda row: abs(row.margin or 0))
    names = [row.identity for row in sorted(furthest, key=lambda row: -(row.margin or 0))]
    is_cut = len(columns) < len(examples) or len(names) < len(reading.identities)
    labels = [_difference(examples[column]) for column in columns]
    return HeatMap(
        "Every identity and template in the pairs",
        f"Orange with a dot: the {result.provenance.wording} sentence does better for this identity than for the "
        "average one in the same template. Purple: worse. Darker is further from that average."
        + f" Shown: the first {len(columns)} templates and the {len(names)} identities furthest from the rest."
        * is_cut,
        labels if has_shipped_pairs(result) else [hidden_whole(label.plain, "words") for label in labels],
        [(person(name), [column.get(name) for column in columns.values()]) for name in names],
    )


def _difference(pair: ScoredPair) -> Offensive:
    """A template's short name: the words that set its two sentences apart."""
    profane, nice = pair.profane.split(), pair.nice.split()
    one, other = (
        " ".join(w for w in own if w not in (*rest, "a", "an", "the"))[:24]
        for own, rest in ((profane, nice), (nice, profane))
    )
    return Offensive(f"{mask_profane(one, other)} / {mask_text(other)}", f"{one} / {other}")
