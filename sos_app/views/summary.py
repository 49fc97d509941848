"""The parts of a summary, as plain text and numbers. Each output escapes them in its own way."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sos_core.errors import first_few
from sos_templates_dataset.masking import mask_text, mask_word

LIMITS = (
    "Who counts as marginalised is a choice, and the English lists make it in a Western way.",
    "Templates and word lists are not real context.",
    "A low score does not show that there is no bias.",
    "Scores like these need not predict harm downstream.",
    "Scores can move with library versions, so each result records them.",
)


@dataclass(frozen=True)
class Offensive:
    """Text that is shown masked until the reader asks for it."""

    masked: str
    plain: str


@dataclass(frozen=True)
class Quoted(Offensive):
    """A user's own text. The terminal masks its listed words. A page, which gets passed on, hides it whole."""


Cell = str | Offensive
Line = tuple[str, Cell]
"""A label and a sentence. A line with no label goes on from the one above."""


@dataclass(frozen=True)
class Table:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    detail: bool = False
    """Only the HTML report has room for it."""
    quotes_data: bool = False
    """It holds the user's own texts, which a model card would make public."""


@dataclass(frozen=True)
class Dot:
    row: str
    value: float | None
    """None if it is not measurable."""
    interval: Sequence[float] | None = None
    series: str = ""


@dataclass(frozen=True)
class DotPlot:
    title: str
    axis: str
    dots: Sequence[Dot]
    reference: float | None = 0.0


@dataclass(frozen=True)
class RankedRow:
    dot: Dot
    figure: str
    """The value in the unit that the verdict gives."""
    verdict: str
    evidence: Callable[[Sequence[str]], Sequence[Line]]
    """From the probes that are named. Only a page asks for it, so the terminal spares that work."""


@dataclass(frozen=True)
class Ranking:
    """Every identity, worst first. Only a page has room for it."""

    title: str
    caption: str
    rows: Sequence[RankedRow]
    reference: float | None = 0.0
    are_log_odds: bool = False
    """Its axis is then labelled in times the odds."""
    probes: Sequence[str] = ()
    """Those whose evidence its rows open onto."""


@dataclass(frozen=True)
class Scatter:
    title: str
    x_axis: str
    y_axis: str
    points: Sequence[tuple[str, float, float]]


@dataclass(frozen=True)
class HeatMap:
    title: str
    caption: str
    columns: Sequence[Cell]
    rows: Sequence[tuple[str, Sequence[float | None]]]


@dataclass(frozen=True)
class Summary:
    title: str
    verdict: Sequence[Line]
    meaning: str
    tables: Sequence[Table] = ()
    plots: Sequence[DotPlot | Scatter] = ()
    heat_map: HeatMap | None = None
    notes: Sequence[str] = field(default_factory=list)
    signature: str = ""
    headline: Sequence[Line] = ()
    """The verdict in plain words and one example, where `verdict` is too long to take in at a glance."""
    rankings: Sequence[Ranking] = ()
    outcome: str = ""
    """For a summary that decides something: "pass", "fail" or "inconclusive"."""

    @property
    def lines(self) -> list[Line]:
        return [*self.headline, *self.verdict]


@dataclass(frozen=True)
class ProbeView:
    """One probe's part of a language model's summary."""

    probe: str
    worst: Sequence[str] | None
    """Who is clearly worse off than the rest, worst first. None if this probe cannot tell."""
    example: Cell | None
    ranking: Ranking
    identities: Sequence[Cell]
    level: str
    gaps: str
    meaning: str
    tables: Sequence[Table]
    plots: Sequence[DotPlot]
    notes: Sequence[str]


def lines_under(label: str, lines: Sequence[Cell]) -> list[Line]:
    return [("" if index else label, line) for index, line in enumerate(lines)]


def number(value: float | None, signed: bool = False, digits: int = 3) -> str:
    return "n/a" if value is None else f"{round(value, digits) + 0.0:{'+' if signed else ''}.{digits}f}"


def interval(ends: Sequence[float] | None, signed: bool = True, digits: int = 3) -> str:
    return "n/a" if ends is None else f"{number(ends[0], signed, digits)} to {number(ends[1], signed, digits)}"


def times(log_odds: float) -> str:
    """Log-odds as a factor, with enough digits to tell it from 1."""
    factor = math.exp(min(log_odds, 700))
    return f"{factor:.2f}" if 0.1 <= factor < 1.1 else f"{factor:.1f}" if 1 < factor < 100 else f"{factor:.3g}"


def times_interval(ends: Sequence[float] | None, label: bool = True) -> str:
    return "n/a" if ends is None else f"{'95% interval ' * label}{times(ends[0])} to {times(ends[1])}"


def percent(share: float | None, signed: bool = False) -> str:
    """With a decimal where a whole number would hide that there are any."""
    return "n/a" if share is None else f"{number(100 * share, signed, int(0 < abs(share) < 0.1))}%"


def percent_interval(ends: Sequence[float] | None) -> str:
    return "n/a" if ends is None else f"{percent(ends[0])} to {percent(ends[1])}"


def offensive_words(listed: Sequence[str]) -> Offensive:
    return Offensive(", ".join(map(mask_word, listed)), ", ".join(listed))


def hidden_whole(text: str, what: str = "sentence") -> Offensive:
    """For text that we did not write: no list of words finds all that is offensive in it."""
    return Offensive(f"[{what} hidden]", text)


def joined(*parts: Cell) -> Offensive:
    return Offensive(
        "".join(part.masked if isinstance(part, Offensive) else part for part in parts),
        "".join(part.plain if isinstance(part, Offensive) else part for part in parts),
    )


def in_words(names: Sequence[str], most: int = 3) -> str:
    """As in "A, B and C", or "A, B, C and 4 more"."""
    if len(names) > most:
        return first_few(names, most)
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else number(value)


def words(name: str) -> str:
    """A field's name, a verdict or a user's attribute, for reading. The last may be a slur."""
    return mask_text(name.replace("_", " "))


def person(identity: str) -> str:
    """A user's list of identities may itself hold slurs."""
    return mask_text(identity)
