"""CSV, TSV and plain lists as rows."""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence

from sos_core.limits import MAX_CELL_CHARACTERS
from sos_core.tables.grids import Grid, Lines, Unreadable

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
_CELL_WITH_DOUBLED_QUOTES = re.compile(r'(?:^|[\t\r\n])"[^"\t\r\n]*+""')
_MISPLACED = (
    f"a quotation mark is out of place, or a cell is past the limit of {MAX_CELL_CHARACTERS:,} characters. "
    "Put a cell that holds quotation marks in quotes, and double those inside it."
)
_SWALLOWED = (
    "a quotation mark opens a cell that runs on over what look like further rows. If the mark is text, put that "
    "cell in quotes and double the mark. If it is one cell, save the table as JSONL or a workbook."
)


def delimited_grids(text: str, tabs_first: bool) -> list[Grid]:
    """One for each separator. A file of one column fits the first."""
    return [Grid(_lines(text, separator)) for separator in ("\t,;|" if tabs_first else ",\t;|")]


def _lines(text: str, separator: str) -> Lines:
    # CSV has one rule for quotes. TSV and plain lists are written both with that rule and with quotes as mere text.
    may_be_unquoted = separator == "\t" or separator not in text
    if may_be_unquoted and _quotes_are_text(text, separator):
        yield from _rows(_physical_lines(text), separator, quoted=False)
        return
    for number, cells in _rows(_physical_lines(text), separator):
        yield number, [Unreadable(_SWALLOWED)] if may_be_unquoted and _swallows_rows(cells, separator) else cells


def _physical_lines(text: str) -> Iterator[str]:
    return (match.group() for match in _LINE.finditer(text))


def _rows(lines: Iterator[str], separator: str, quoted: bool = True) -> Lines:
    reader = csv.reader(
        lines, delimiter=separator, quotechar='"' if quoted else None, skipinitialspace=True, strict=True
    )
    for number in itertools.count(1):
        try:
            yield number, next(reader)
        except StopIteration:
            return
        except csv.Error:
            yield number, [Unreadable(_MISPLACED)]


def _quotes_are_text(text: str, separator: str) -> bool:
    """Whether the file breaks CSV's rule for quotes, and nowhere shows that it means to keep it."""
    if '"' not in text or _CELL_WITH_DOUBLED_QUOTES.search(text):
        return False
    lines = _physical_lines(text)
    if separator in text:
        # A title is no row, and may hold any quotes.
        lines = itertools.dropwhile(lambda line: separator not in line, lines)
    return any(cells and isinstance(cells[0], Unreadable) for _, cells in _rows(lines, separator))


def _swallows_rows(cells: Sequence[object], separator: str) -> bool:
    """Two stray quotes make one valid cell of all that lies between them."""
    row = separator.join(map(str, cells))
    lines = re.split("[\r\n]+", row) if "\n" in row or "\r" in row else ()
    return sum(line.count(separator) == len(cells) - 1 for line in lines) > 1
