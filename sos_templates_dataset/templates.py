"""Text with `{column}` placeholders, filled from a table of identities."""

import re

from sos_core.tables import Row, column_name

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def split_template(text: str) -> list[str]:
    """A template as text and column names in turn."""
    parts = _PLACEHOLDER.split(text)
    parts[1::2] = [column_name(name) for name in parts[1::2]]
    return parts


def template_parts(text: str, row: Row, columns: list[str]) -> list[str]:
    """A split template whose placeholders are all columns. `row` is where it stands, for messages."""
    parts = split_template(text)
    for name in parts[1::2]:
        if name not in columns:
            raise row.error(
                f"{{{name}}} is not a column of the identities, which has {', '.join(columns)}. Add that column."
            )
    return parts


def fill_template(parts: list[str], person: Row) -> str:
    filled = parts.copy()
    filled[1::2] = map(person.required, parts[1::2])
    return "".join(filled)
