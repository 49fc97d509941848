"""What a cell and a header say, whatever kind of file they come from."""

import re
import unicodedata

FORMULA = re.compile(r"'*[=+\-@]")


def clean_cell(value: object) -> str:
    """A cell as its author sees it: accents composed, ordinary spaces, no padding."""
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = unicodedata.normalize("NFC", str(value)).replace("\u00a0", " ").replace("\r\n", "\n").strip()
    # Undoes the guard that `write_table` and spreadsheets put before a formula.
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def column_name(header: object) -> str:
    name = re.sub(r"[\s-]+", "_", clean_cell(header).casefold())
    return name.replace("marginalized", "marginalised")
