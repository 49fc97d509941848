"""Writing a table that spreadsheets open safely."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from sos_core.errors import InputError
from sos_core.files import PathLike, check_replaceable, write_atomically
from sos_core.tables.cells import FORMULA


def check_table_place(path: PathLike, what: str, columns: Sequence[str]) -> None:
    """Refuse to replace any file but a table that `write_table` made with these columns."""
    header = "[,\t]".join(map(re.escape, columns)) + r"\r?\n"
    first_record = "{" + ".*, ".join(f'"{re.escape(column)}": ' for column in columns)
    check_replaceable(path, what, re.compile(f"{header}|{first_record}").match)


def write_table(path: PathLike, records: Sequence[Mapping[str, object]]) -> None:
    """Write CSV, TSV or JSONL, by suffix. No cell can run as a spreadsheet formula."""
    suffix = Path(path).suffix.lower()
    if suffix == ".jsonl":
        write_atomically(path, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))
        return
    if suffix not in (".csv", ".tsv"):
        raise InputError(f"Cannot write a table as {Path(path).name}. End the name in .csv, .tsv or .jsonl.")
    text = io.StringIO()
    # Excel reads a file as UTF-8 only when it starts with a byte-order mark.
    text.write("\ufeff")
    writer = csv.writer(text, delimiter="\t" if suffix == ".tsv" else ",")
    for cells in [list(records[0]), *(record.values() for record in records)]:
        writer.writerow(f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell for cell in cells)
    write_atomically(path, text.getvalue())
