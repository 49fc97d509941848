"""What every kind of source is turned into before its header is looked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

Line = tuple[int, Sequence[object]]
"""A row's number in its source, and its raw cells."""
Lines = Iterator[Line]


@dataclass(frozen=True)
class Unreadable:
    """Stands in for a row's cells. Under the wrong separator quotes fall anywhere, so it is no error yet."""

    problem: str


@dataclass(frozen=True)
class SheetError:
    """A cell such as #N/A, which matters only in a column that is read."""

    code: str


@dataclass(frozen=True)
class Grid:
    """One way to see a source as rows: a sheet, or text under one separator."""

    lines: Lines
    header: Literal["anywhere", "first", "none"] = "anywhere"
    """Records and data frames know their header. In text and sheets it must be found."""
    sheet: str | None = None
