"""A workbook's visible sheets as rows."""

import io
import logging
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from typing import IO, Any
from xml.etree.ElementTree import ParseError, iterparse

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from sos_core.errors import InputError, first_few, first_line
from sos_core.limits import MAX_EMPTY_SHEET_CELLS
from sos_core.tables.grids import Grid, Lines, SheetError

logger = logging.getLogger(__name__)

Merge = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of a merged cell's first and last corner, from 0."""

_XLSX_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*+(?<!/)>(?!</)')
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def sheet_grids(name: str, data: bytes, max_bytes: int) -> list[Grid]:
    try:
        ods_merges = _survey(name, data, max_bytes) if zipfile.is_zipfile(io.BytesIO(data)) else {}
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            titles = {
                about.name: about.visible for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet
            }
            hidden = [title for title, visible in titles.items() if visible != SheetVisibleEnum.Visible]
            sheets = [
                book.get_sheet_by_name(title, load_merged_cells=not ods_merges)
                for title in titles
                if title not in hidden
            ]
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, RuntimeError) as error:
        raise InputError(f"{name} is not a readable workbook ({first_line(error)}). Save it again.") from error
    if hidden:
        logger.warning(f"{name}: the hidden sheet {first_few(hidden)} is not read.")
    return [
        Grid(_lines(sheet, ods_merges[sheet.name] if ods_merges else sheet.merged_cell_ranges), sheet=sheet.name)
        for sheet in sheets
        if sheet.height
    ]


def _lines(sheet: CalamineSheet, merges: Sequence[Merge]) -> Lines:
    """A cell that is merged over several rows stands in each of them."""
    left = sheet.start[1] if sheet.start else 0
    starts: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, _) in merges:
        if 0 <= column - left < sheet.width:
            starts.setdefault(top, []).append((column - left, bottom))
    running: dict[int, tuple[int, Any]] = {}
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for at, cells in enumerate(rows):
        if cells.count("") < len(cells):
            for column, (bottom, value) in running.items():
                if at <= bottom:
                    cells[column] = value
            running |= {column: (bottom, cells[column]) for column, bottom in starts.get(at, ())}
            yield at + 1, [SheetError(cell.value) if isinstance(cell, CellError) else cell for cell in cells]


def _survey(name: str, data: bytes, max_bytes: int) -> dict[str, list[Merge]]:
    """Refuse a workbook that is too large to load, and give the merged cells of an ODS file, which calamine does not.

    calamine holds a sheet as one full rectangle, so a single far cell would take gigabytes.
    """
    n_empty, ods_merges = 0, {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        # A sheet's XML is several times the size of the same table as CSV.
        if sum(member.file_size for member in archive.infolist()) > 8 * max_bytes:
            raise InputError(f"{name} unpacks to more than the limit of {8 * max_bytes >> 20:,} MB. Take a sample.")
        for member in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                n_empty += _xlsx_empty_cells(archive.read(member))
            elif member == "content.xml":
                for title, empty, merges in _ods_sheets(archive.open(member)):
                    n_empty, ods_merges[title] = n_empty + empty, merges
    if n_empty > MAX_EMPTY_SHEET_CELLS:
        raise InputError(
            f"{name} has a cell far from the others, which is past the limit of {MAX_EMPTY_SHEET_CELLS:,} empty cells. "
            "Find it with Ctrl+End and delete it, or save the sheet as CSV."
        )
    return ods_merges


def _xlsx_empty_cells(xml: bytes) -> int:
    filled = _XLSX_FILLED_CELL.findall(xml)
    width = max(map(_column_number, {letters for letters, _ in filled}), default=0)
    return width * max(map(int, {row for _, row in filled}), default=0) - len(filled)


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _ods_sheets(xml: IO[bytes]) -> Iterator[tuple[str, int, list[Merge]]]:
    """Each sheet's name, number of empty cells, and merged cells."""
    row = height = width = n_filled = 0
    merges: list[Merge] = []
    for _, element in iterparse(xml):
        if element.tag == f"{_ODS}table-row":
            column, next_row = 0, row + int(element.get(f"{_ODS}number-rows-repeated", 1))
            for cell in element:
                if (span := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                    merges.append(((row, column), (row + span - 1, column)))
                column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
                if len(cell):
                    height, width, n_filled = next_row, max(width, column), n_filled + 1
            row = next_row
            element.clear()
        elif element.tag == f"{_ODS}table":
            yield element.get(f"{_ODS}name", ""), height * width - n_filled, merges
            row, height, width, n_filled, merges = 0, 0, 0, 0, []
