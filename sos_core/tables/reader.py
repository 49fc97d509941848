"""The one table reader."""

import logging
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sos_core.errors import InputError, first_few
from sos_core.files import PathLike
from sos_core.limits import MAX_CELL_CHARACTERS, MAX_TABLE_BYTES, MAX_TABLE_ROWS
from sos_core.tables.cells import clean_cell, column_name, quoted_names
from sos_core.tables.columns import Columns, shared_columns
from sos_core.tables.formats import file_grids
from sos_core.tables.grids import Lines, SheetError, Unreadable
from sos_core.tables.header_search import find_header
from sos_core.tables.layouts import Header, Layout
from sos_core.tables.records import object_grid
from sos_core.tables.table import Row, Table

logger = logging.getLogger(__name__)

TableSource = PathLike | Iterable[Any]
"""A file, a list of dicts or of entries, a dict of columns, a data frame or a `datasets.Dataset`."""

_SUMMARIES = ("total", "totals", "grand total", "sum", "average")
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


def read_table(
    source: TableSource,
    layouts: Sequence[Layout | Sequence[str]],
    columns: Columns = None,
    *,
    max_rows: int = MAX_TABLE_ROWS,
    max_bytes: int = MAX_TABLE_BYTES,
    bare: bool = False,
) -> Table:
    """The rows below the first header that fits one of `layouts`, which may be plain lists of headers.

    With `bare`, a list with no header is the first layout.
    """
    accepted = [
        layout if isinstance(layout, Layout) else Layout({name: name for name in layout}, other_columns=True)
        for layout in layouts
    ]
    if isinstance(source, str | os.PathLike):
        name, grids = Path(source).name, file_grids(source, max_bytes, accepted[0].sentences)
    else:
        name, grids = "the given rows", [object_grid("the given rows", source)]
    with shared_columns(columns) as chosen:
        header, lines = find_header(name, grids, accepted, chosen.choices, bare)
        chosen.used.update(header.choices)
        chosen.tables.append(
            f"In {name} the headers are {quoted_names(header.names) or 'missing'}, "
            f"and the roles are {first_few(header.layout.roles, 20)}."
        )
    if repeated := header.repeated_names:
        raise InputError(f"{name} has two columns named {quoted_names(repeated)}. Rename one.")
    return Table(name, header, _rows(name, header, lines, max_rows))


def _rows(name: str, header: Header, lines: Lines, max_rows: int) -> list[Row]:
    width = max((at for at, column in enumerate(header.names) if column), default=0) + 1
    places, names = header.places.items(), set(header.names) - {""}
    rows: list[Row] = []
    repeats: list[int] = []
    last: Sequence[object] = ()
    for number, raw in lines:
        row = Row(name, number, {column: clean_cell(raw[at]) for column, at in places if at < len(raw)})
        text = "".join(row.cells.values())
        if not text and not any(map(clean_cell, raw)):
            continue
        if isinstance(raw[0], Unreadable):
            raise row.error(raw[0].problem)
        if len(raw) > width and any(map(clean_cell, raw[width:])):
            raise row.error(
                "it has more cells than the header. Put text that holds the separator in double quotes, "
                "or give the column a header."
            )
        if _may_be_a_name(raw[0], names) and _repeats_header(row, raw, header):
            repeats.append(number)
            continue
        for column, at in places:
            if at < len(raw) and not isinstance(raw[at], str | int | float | None):
                _require_one_value(row, column, raw[at])
        if len(text) > MAX_CELL_CHARACTERS and max(map(len, row.cells.values())) > MAX_CELL_CHARACTERS:
            raise row.error(f"a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters.")
        if not text.isascii() and _HALF_A_CHARACTER.search(text):
            raise row.error("it holds half a character, as when an emoji is cut in two. Mend it or delete the row.")
        if len(rows) == max_rows:
            raise InputError(f"{name} has more than the limit of {max_rows:,} rows. Split it or take a sample.")
        rows.append(row)
        last = raw
    if not rows:
        raise InputError(f"{name} has a header but no rows.")
    _refuse_summary(rows[-1], last)
    if repeats:
        logger.warning(f"{name}: row {first_few(repeats)} repeats the header, and is not read.")
    return rows


def _may_be_a_name(cell: object, names: set[str]) -> bool:
    """A quick test of a row's first cell, which spares most rows a look at all of theirs."""
    return isinstance(cell, str) and len(cell) < 100 and (not cell or column_name(cell) in names)


def _repeats_header(row: Row, raw: Sequence[object], header: Header) -> bool:
    """As where files were joined. One name alone is no header: a list of words may hold "word"."""
    names = [column_name(cell) for cell in raw]
    needed = {header.names[header.places[role]] for role in header.layout.needs} if header.names else set()
    if not needed <= set(names) or len(set(names) & set(header.names) - {""}) < 2:
        return False
    if any(names[at : at + 1] != [header.names[at]] for at in header.places.values()):
        raise row.error("a second header puts the columns in another order. Give all rows the order of the first.")
    return True


def _require_one_value(row: Row, column: str, value: object) -> None:
    if isinstance(value, SheetError):
        raise row.error(f"'{column}' is the spreadsheet error {value.code}. Type the value that it should have.")
    if isinstance(value, Iterable):
        raise row.error(f"'{column}' holds a {type(value).__name__}. Give one text or number in each cell.")


def _refuse_summary(row: Row, raw: Sequence[object]) -> None:
    label, *figures = filter(None, map(clean_cell, raw))
    if label.casefold() in _SUMMARIES and figures and all(re.fullmatch(r"[-\d.,]+", cell) for cell in figures):
        raise row.error(f"'{label}' looks like a summary of the rows above. Delete it, or move it up if it is data.")
