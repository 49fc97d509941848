"""A summary as plain text."""

import re
import shutil
import textwrap

from sos_app.views.summary import Cell, Offensive, Summary, Table

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_NUMERIC = re.compile(r"[-+<]?\d|n/a")


def printable(text: str) -> str:
    """Users' text cannot move the cursor, set colours or start a line of its own."""
    return _CONTROLS.sub(" ", text)


def shown(cell: Cell, reveal: bool = False) -> str:
    return printable((cell.plain if reveal else cell.masked) if isinstance(cell, Offensive) else cell)


def render(summary: Summary, reveal: bool = False) -> str:
    width = min(shutil.get_terminal_size((100, 24)).columns, 100)

    def wrapped(text: str, first: str = "") -> str:
        return textwrap.fill(
            printable(text),
            max(width, len(first) + 20),
            initial_indent=first,
            subsequent_indent=" " * len(first),
            break_on_hyphens=False,
        )

    indent = max(len(label) for label, _ in summary.lines) + 2
    hides_words = not reveal and any(isinstance(text, Offensive) for _, text in summary.lines)
    notes = [*summary.notes, *(["Insults are masked. --show-offensive prints them."] if hides_words else [])]
    blocks = [
        printable(summary.title),
        "\n".join(wrapped(shown(text, reveal), (label and f"{label}:").ljust(indent)) for label, text in summary.lines),
        wrapped(summary.meaning),
        *(table_text(table, reveal) for table in summary.tables if not table.detail),
        "\n".join(wrapped(note, "- ") for note in notes),
        printable(summary.signature),
    ]
    return "\n\n".join(block for block in blocks if block)


def table_text(table: Table, reveal: bool = False) -> str:
    grid = [[shown(cell, reveal) for cell in row] for row in (table.headers, *table.rows)]
    columns = []
    for column in zip(*grid, strict=True):
        size, numeric = max(map(len, column)), all(_NUMERIC.match(cell) for cell in column[1:])
        header, *cells = (cell.rjust(size) if numeric else cell.ljust(size) for cell in column)
        columns.append([header, "-" * size, *cells])
    return "\n".join([printable(table.title), *("  ".join(row).rstrip() for row in zip(*columns, strict=True))])
