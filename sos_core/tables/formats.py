"""Files and records as numbered rows of raw cells, for the table reader."""

import csv
import itertools
import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from sos_core.errors import InputError, first_few, first_line
from sos_core.limits import MAX_TABLE_ROWS

logger = logging.getLogger(__name__)

Lines = Iterator[tuple[int, Sequence[object]]]

SEPARATORS = ",\t;|"
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


def ways_to_read(path: Path, max_bytes: int, separators: str) -> list[Lines]:
    """Every way to see the file as rows: one per sheet, or per separator. The header decides between them."""
    try:
        if not path.is_file():
            raise InputError(f"There is no file {path}. Check the path.")
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path.name} is larger than the limit of {max_bytes >> 20:,} MB. Take a sample.")
        if path.suffix.lower() in _WORKBOOKS:
            return _sheets(path)
        text = _decode(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return [record_lines(path.name, _json_records(path.name, text))]
    return [_delimited(path.name, text, separator) for separator in separators]


def _decode(path: Path) -> str:
    from charset_normalizer import from_bytes

    # Among all code pages a guess is often wrong on short lists, so only what spreadsheets write is on offer.
    encodings = ["utf_8", "utf_16", "utf_32", "cp1252"]
    match = from_bytes(path.read_bytes(), cp_isolation=encodings, preemptive_behaviour=False).best()
    if match is None or "\0" in str(match):
        raise InputError(
            f"{path.name} holds NUL bytes, or is not Unicode or Western European text. Save it as 'CSV UTF-8'."
        )
    if match.encoding == "cp1252":
        letters = first_few(sorted(letter for letter in set(str(match)) if not letter.isascii()), 20)
        logger.warning(f"{path.name} was read as Windows-1252. If it should not hold {letters}, save it as UTF-8.")
    return str(match)


def _sheets(path: Path) -> list[Lines]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(str(path)) as book:
            sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
    except CalamineError as error:
        raise InputError(f"{path.name} is not a readable workbook ({first_line(error)}). Save it again.") from error
    return [enumerate(sheet.iter_rows(), 1) for sheet in sheets if sheet.height]


def _delimited(name: str, text: str, separator: str) -> Lines:
    lines = (match.group() for match in re.finditer(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    for number in itertools.count(1):
        try:
            yield number, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            # Under the wrong separator quotes fall anywhere, so this is an error only below a header.
            yield number, [error]


def _json_records(name: str, text: str) -> Iterator[tuple[int, object]]:
    is_array = text.lstrip().startswith("[")
    for number, line in enumerate([text] if is_array else re.split(r"\r\n?|\n", text), 1):
        if line.strip():
            try:
                value = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise InputError(f"{name}, row {number}: not valid JSON ({first_line(error)}).") from error
            yield from enumerate(value, 1) if is_array else [(number, value)]


def record_lines(name: str, records: Iterable[tuple[int, object]]) -> Lines:
    rows: list[tuple[int, dict[str, object]]] = []
    for number, record in itertools.islice(records, MAX_TABLE_ROWS + 1):
        if isinstance(record, str):
            yield number, [record]
        elif isinstance(record, Mapping):
            rows.append((number, {str(key).strip().casefold(): value for key, value in record.items()}))
        else:
            raise InputError(f"{name}, row {number}: not an object of column names and values.")
    if columns := list(dict.fromkeys(key for _, record in rows for key in record)):
        yield 0, columns
        yield from ((number, [record.get(column) for column in columns]) for number, record in rows)
