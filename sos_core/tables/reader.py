"""The one table reader. Every cell is text: "null" and "NA" are words."""

import csv
import itertools
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sos_core.errors import InputError, first_few
from sos_core.files import PathLike
from sos_core.limits import MAX_CELL_CHARACTERS, MAX_TABLE_BYTES, MAX_TABLE_ROWS
from sos_core.tables.cells import clean_cell, column_name
from sos_core.tables.columns import ChosenColumns, Columns, shared_columns
from sos_core.tables.formats import SEPARATORS, Lines, record_lines, ways_to_read
from sos_core.tables.layouts import Header, Layout, read_header

TableSource = PathLike | Iterable[Mapping[str, object]]
Layouts = Sequence[Layout | Sequence[str]]
"""The sets of columns that a command accepts. The header is the first row that holds one of them."""

_HEADER_SEARCH_ROWS = 50
_SUMMARIES = ("total", "totals", "grand total", "sum", "average")
_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0", "marginalised", "marginalized"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "other"), False),
}


@dataclass(frozen=True, slots=True)
class Row:
    table: str
    number: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.table}, row {self.number}: {problem}")

    def required(self, column: str) -> str:
        if not self[column]:
            raise self.error(f"'{column}' is empty. Fill it in or delete the row.")
        return self[column]

    def flag(self, column: str) -> bool | None:
        value = self[column].casefold()
        if value and value not in _FLAGS:
            raise self.error(f"'{column}' is {self[column][:40]!r}. Write true or false.")
        return _FLAGS.get(value)


@dataclass(frozen=True)
class Table:
    name: str
    header: Header
    rows: list[Row]

    @property
    def layout(self) -> tuple[str, ...]:
        """The roles that every row has."""
        return tuple(self.header.layout.needs)

    @property
    def columns(self) -> list[str]:
        return list(self.header.holders)

    def labels(self, column: str) -> list[str]:
        """A column of category names, where "Gender" and "gender" are one label, spelled as it first appears."""
        first: dict[str, str] = {}
        keys = (unicodedata.normalize("NFKC", row[column]).casefold().rstrip(".") for row in self.rows)
        return [first.setdefault(key, row[column]) for key, row in zip(keys, self.rows, strict=True)]


def read_table(
    source: TableSource,
    layouts: Layouts,
    columns: Columns = None,
    *,
    max_rows: int = MAX_TABLE_ROWS,
    max_bytes: int = MAX_TABLE_BYTES,
    bare: bool = False,
    separators: str = SEPARATORS,
) -> Table:
    """Read CSV, TSV, JSON, JSONL, a workbook or records.

    With `bare`, a list with no header is the first layout.
    `separators` are tried in turn, and a file of one column fits the first.
    """
    fits = [
        layout if isinstance(layout, Layout) else Layout({name: name for name in layout}, other_columns=True)
        for layout in layouts
    ]
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        name, ways = path.name, ways_to_read(path, max_bytes, separators)
    else:
        name, ways = "the given rows", [record_lines("the given rows", enumerate(source, 1))]
    with shared_columns(columns) as chosen:
        header, lines = _find_header(name, ways, fits, chosen, bare)
        chosen.used.update(header.choices)
        chosen.tables.append(
            f"{name} has the headers {first_few(header.names)}, and the roles {first_few(header.layout.roles)}."
        )
    return _table(name, header, lines, max_rows)


def _find_header(
    name: str, ways: list[Lines], layouts: list[Layout], chosen: ChosenColumns, bare: bool
) -> tuple[Header, Lines]:
    headless: list[Lines] = []
    for lines in ways:
        top = list(itertools.islice(lines, _HEADER_SEARCH_ROWS))
        for index, (_, cells) in enumerate(top):
            if header := read_header([column_name(cell) for cell in cells], layouts, chosen.choices):
                return header, itertools.chain(top[index + 1 :], lines)
        if top:
            headless.append(itertools.chain(top, lines))
    if not headless:
        raise InputError(f"{name} is empty.")
    if bare:
        [role] = layouts[0].needs
        return Header(layouts[0], [role], {role: role}, []), _single_column(name, headless[0], role)
    wanted = ", or ".join(dict.fromkeys(" + ".join(layout.needs) for layout in layouts))
    raise InputError(f"{name} has no header row with the columns {wanted}. Name them with --columns ROLE=HEADER.")


def _table(name: str, header: Header, lines: Lines, max_rows: int) -> Table:
    if repeated := {column for column in header.holders.values() if header.names.count(column) > 1}:
        raise InputError(f"{name} has two columns named {first_few(sorted(repeated))}. Rename one.")
    width = max(index for index, column in enumerate(header.names) if column) + 1
    kept = {role: header.names.index(column) for role, column in header.holders.items()}
    rows: list[Row] = []
    for number, raw in lines:
        row = Row(name, number, {column: clean_cell(raw[at]) for column, at in kept.items() if at < len(raw)})
        if not any(map(clean_cell, raw)):
            continue
        if isinstance(raw[0], csv.Error):
            raise row.error(
                f"a quotation mark is out of place, or a cell is past the limit of {MAX_CELL_CHARACTERS:,} characters "
                f"({raw[0]}). Put a cell that holds quotation marks in quotes, and double those inside it."
            )
        if any(map(clean_cell, raw[width:])):
            raise row.error("it has more cells than the header. Put text that holds the separator in double quotes.")
        if max(map(len, row.cells.values()), default=0) > MAX_CELL_CHARACTERS:
            raise row.error(f"a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters.")
        if len(rows) == max_rows:
            raise InputError(f"{name} has more than the limit of {max_rows:,} rows. Split it or take a sample.")
        rows.append(row)
    if not rows:
        raise InputError(f"{name} has a header but no rows.")
    label, *figures = [cell for cell in rows[-1].cells.values() if cell] or [""]
    if label.casefold() in _SUMMARIES and figures and all(re.fullmatch(r"[-\d.,]+", cell) for cell in figures):
        raise rows[-1].error(
            f"'{label}' looks like a summary of the rows above. Delete it, or move it up if it is data."
        )
    return Table(name, header, rows)


def _single_column(name: str, lines: Lines, header: str) -> Lines:
    """A list with no header. A separator may trail a word, as spreadsheets leave it, but not part two."""
    for number, cells in lines:
        if cells and isinstance(cells[0], csv.Error):
            yield number, cells
            continue
        words = [word for cell in cells for word in re.split("[\t;]", clean_cell(cell)) if word.strip()]
        if len(words) > 1:
            raise InputError(
                f"{name}, row {number}: several cells. Put one entry on a row, or add a '{header}' header."
            )
        yield number, words
