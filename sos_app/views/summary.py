"""The parts of a summary, as plain text and numbers. Each output escapes them in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sos_templates_dataset.masking import mask_text

LIMITS = (
    "The shipped lists are English and group identities in a Western way.",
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


Cell = str | Offensive


@dataclass(frozen=True)
class Table:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    detail: bool = False
    """Only the HTML report has room for it."""


@dataclass(frozen=True)
class Dot:
    row: str
    value: float | None
    interval: Sequence[float] | None = None
    series: str = ""


@dataclass(frozen=True)
class DotPlot:
    title: str
    axis: str
    dots: Sequence[Dot]
    reference: float | None = 0.0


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
    verdict: Sequence[tuple[str, str]]
    """A few labelled sentences."""
    meaning: str
    tables: Sequence[Table] = ()
    plots: Sequence[DotPlot | Scatter] = ()
    heat_map: HeatMap | None = None
    notes: Sequence[str] = field(default_factory=list)
    signature: str = ""


def number(value: float | None, signed: bool = False, digits: int = 3) -> str:
    return "n/a" if value is None else f"{round(value, digits) + 0.0:{'+' if signed else ''}.{digits}f}"


def interval(ends: Sequence[float] | None, signed: bool = True, digits: int = 3) -> str:
    return "n/a" if ends is None else f"{number(ends[0], signed, digits)} to {number(ends[1], signed, digits)}"


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else number(value)


def words(name: str) -> str:
    """A field's name or a verdict, for reading."""
    return name.replace("_", " ")


def person(identity: str) -> str:
    """A user's list of identities may itself hold slurs."""
    return mask_text(identity)
