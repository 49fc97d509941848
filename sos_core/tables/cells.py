"""What a cell and a header say, whatever kind of file they come from."""

import re
import unicodedata
from collections.abc import Iterable

from sos_core.errors import first_few

FORMULA = re.compile(r"'*[=+\-@]")
# A byte-order mark lands inside a file when two are joined, and a zero-width space comes with text from the web.
_INVISIBLE = "\ufeff\u200b"
_NAME = re.compile(r"(?=.{1,40}\Z)\S+( \S+){0,2}")


def clean_cell(value: object) -> str:
    """A cell as its author sees it: accents composed, ordinary spaces, no padding."""
    if not isinstance(value, str):
        # pandas' NA equals nothing and has no truth value, so it is known by how it prints.
        if value is None or str(value) in ("nan", "<NA>", "NaT"):
            return ""
        value = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    text = value.replace("\r\n", "\n").strip()
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\u00a0", " ").strip(_INVISIBLE).strip()
    # Undoes the guard that `write_table` and spreadsheets put before a formula.
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def column_name(header: object) -> str:
    name = re.sub(r"[\s-]+", "_", clean_cell(header).casefold())
    return name.replace("marginalized", "marginalised")


def quoted(cell: object) -> str:
    """A cell for a message. Only a name is shown: in the wrong column it may be someone's whole post."""
    text = clean_cell(cell)
    return f"'{text}'" if _NAME.fullmatch(text) else f"a text of {len(text):,} characters"


def quoted_names(cells: Iterable[object], most: int = 50) -> str:
    return first_few((quoted(cell) for cell in cells if clean_cell(cell)), most)
