"""Finding the header among a source's sheets, separators and title rows, so that no row is passed over in silence."""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sos_core.errors import InputError, first_few
from sos_core.tables.cells import clean_cell, column_name, quoted_names
from sos_core.tables.grids import Grid, Line, Lines, Unreadable
from sos_core.tables.layouts import Choices, Header, Layout, read_header

logger = logging.getLogger(__name__)

_SEARCHED_ROWS = 50


@dataclass(frozen=True)
class _Start:
    """A grid's first rows that are not empty, and the one among them that is a header."""

    grid: Grid
    top: list[Line]
    header: Header | None = None
    index: int = 0


def find_header(
    name: str, grids: Sequence[Grid], layouts: Sequence[Layout], choices: Choices, bare: bool
) -> tuple[Header, Lines]:
    """The header and the rows below it. With `bare`, a list with no header is the first layout's one column."""
    starts = []
    for grid in grids:
        if (start := _search(grid, layouts, choices)).top:
            starts.append(start)
        if start.header and start.index == 0 and grid.sheet is None:
            break
    if not starts:
        raise InputError(f"{name} is empty.")
    if bare:
        starts = [_Start(start.grid, start.top) if _is_an_entry(name, start) else start for start in starts]
    headed = [start for start in starts if start.header]
    if not headed and (not bare or starts[0].grid.header == "first"):
        raise _no_header(name, starts, layouts)
    start = min(headed or starts, key=lambda start: start.index)
    _account_for_sheets(name, start, headed or starts, starts)
    if start.header is None:
        [role] = layouts[0].needs
        return Header(layouts[0], [], {role: 0}, []), _entries(name, start, starts, layouts)
    _account_for_titles(name, start.top[: start.index + 1])
    return start.header, itertools.chain(start.top[start.index + 1 :], start.grid.lines)


def _n_filled(cells: Sequence[object]) -> int:
    return sum(bool(clean_cell(cell)) for cell in cells)


def _search(grid: Grid, layouts: Sequence[Layout], choices: Choices) -> _Start:
    top = list(itertools.islice((line for line in grid.lines if _n_filled(line[1])), _SEARCHED_ROWS))
    candidates = {"anywhere": top, "first": top[:1], "none": []}[grid.header]
    for index, (_, cells) in enumerate(candidates):
        if header := read_header([column_name(cell) for cell in cells], layouts, choices):
            return _Start(grid, top, header, index)
    return _Start(grid, top)


def _is_an_entry(name: str, start: _Start) -> bool:
    """A list may hold the word "word". Below the first row, that is a header only after a title and an empty row."""
    number, cells = start.top[start.index]
    if not start.header or start.index == 0 or _n_filled(cells) > 1 or start.header.choices:
        return False
    numbers = [number for number, _ in start.top]
    after_gaps = [below for above, below in itertools.pairwise(numbers) if below > above + 1]
    return after_gaps[:1] != [number] or number + 1 not in numbers


def _account_for_sheets(name: str, chosen: _Start, tables: Sequence[_Start], every: Sequence[_Start]) -> None:
    if chosen.grid.sheet is None:
        return
    # The sheets may be parts of one table, or a draft and its final form.
    if len(tables) > 1:
        raise InputError(
            f"{name} has a table on each of the sheets {first_few(start.grid.sheet for start in tables)}. "
            "Copy the rows that you want onto one sheet, and hide or delete the others."
        )
    if others := [start.grid.sheet for start in every if start is not chosen]:
        logger.warning(f"{name}: the sheet {first_few(others)} has no header, and is not read.")


def _account_for_titles(name: str, lines: Sequence[Line]) -> None:
    *above, (number, header) = lines
    width = _n_filled(header)
    # Sorting a sheet with its header, or joining files, leaves whole rows directly above it.
    if width > 1 and {number - 2, number - 1} <= {at for at, cells in above if _n_filled(cells) >= width}:
        raise InputError(
            f"{name}, row {number}: the header stands below what look like rows of data. Move it to the top, "
            "or if they are a title, put an empty row below them."
        )
    if titles := [at for at, cells in above if not str(cells[0]).startswith("sep=")]:
        logger.warning(f"{name}: row {first_few(titles)}, above the header, is taken for a title and not read.")


def _no_header(name: str, starts: Sequence[_Start], layouts: Sequence[Layout], problem: str = "") -> InputError:
    # The likeliest header is the first row of the width that most rows have, under a separator that parts them.
    candidates = []
    for start in starts:
        width, count = Counter(len(cells) for _, cells in start.top).most_common(1)[0]
        rows = [cells for _, cells in start.top if len(cells) == width and not isinstance(cells[0], Unreadable)]
        full = [cells for cells in rows if 2 * _n_filled(cells) > width]
        candidates.append(((width > 1, count), (full or rows or [[]])[0]))
    found = quoted_names(max(candidates, key=lambda candidate: candidate[0])[1])
    wanted = ", or ".join(dict.fromkeys(" + ".join(layout.needs) for layout in layouts))
    example = ",".join(f"{role}=HEADER" for role in layouts[0].needs)
    return InputError(
        f"{name} has no header row with the columns {wanted}{problem}. In its place stand {found or 'no names'}. "
        f"Add a header, or say which is which with --columns {example}."
    )


def _entries(name: str, start: _Start, starts: Sequence[_Start], layouts: Sequence[Layout]) -> Lines:
    """A list with no header. A separator may trail an entry, as spreadsheets leave it, but not part two."""
    headers = {header for layout in layouts for header in layout.needs.values()}
    for number, cells in itertools.chain(start.top, start.grid.lines):
        entries = [cell for cell in cells if clean_cell(cell)]
        if start.grid.header == "anywhere":
            if len(entries) == 1 and isinstance(entries[0], str):
                entries = [part for part in re.split("[\t;]", entries[0]) if part.strip()]
            if len(entries) > 1:
                raise _no_header(name, starts, layouts, f", and row {number} has several cells where a list has one")
            if entries and column_name(entries[0]) in headers:
                logger.warning(f"{name}, row {number} is read as an entry. If it is the header, delete the rows above.")
        yield number, entries
