"""Text with `{column}` placeholders, filled from a table of identities."""

import re

from sos_core.tables import Row, column_name

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def template_parts(text: str, row: Row, columns: list[str]) -> list[str]:
    """A template as text and column names in turn. `row` is where it stands, for messages."""
    parts = _PLACEHOLDER.split(text)
    parts[1::2] = [column_name(name) for name in parts[1::2]]
    for name in parts[1::2]:
        if name not in columns:
            raise row.error(
                f"{{{name}}} is not a column of the identities, which has {', '.join(columns)}. Add that column."
            )
    return parts


def fill_template(parts: list[str], person: Row) -> str:
    return "".join(person.required(part) if index % 2 else part for index, part in enumerate(parts))
