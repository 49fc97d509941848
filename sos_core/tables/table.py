"""A table once it is read. Every cell is text: "null" and "NA" are words."""

import math
import re
import unicodedata
from dataclasses import dataclass

from sos_core.errors import InputError
from sos_core.tables.cells import quoted
from sos_core.tables.layouts import Header

_FLAGS: dict[object, bool] = {
    **dict.fromkeys(("true", "yes", "y", 1, "marginalised", "marginalized"), True),
    **dict.fromkeys(("false", "no", "n", 0, "other"), False),
}
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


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
        if not (text := self.cells.get(column)):
            raise self.error(f"'{column}' is empty. Fill it in or delete the row.")
        return text

    def flag(self, column: str) -> bool | None:
        if not (text := self[column].casefold()):
            return None
        if (flag := _FLAGS.get(text if text in _FLAGS else as_number(text))) is None:
            raise self.error(f"'{column}' is {quoted(self[column])}. Write true or false.")
        return flag

    def figure(self, column: str) -> float | None:
        """None for a cell that is empty, or that R would call so."""
        if self[column] in ("", "NA"):
            return None
        if (value := as_number(self[column])) is None:
            raise self.error(f"'{column}' is {quoted(self[column])}. Write a number such as 0.25, or leave it empty.")
        return value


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
        return list(self.header.places)

    def labels(self, column: str) -> list[str]:
        """A column of category names, where "Gender" and "gender" are one label, spelled as it first appears."""
        first: dict[str, str] = {}
        keys = (unicodedata.normalize("NFKC", row[column]).casefold().rstrip(".") for row in self.rows)
        return [first.setdefault(key, row[column]) for key, row in zip(keys, self.rows, strict=True)]


def as_number(text: str) -> float | None:
    """A finite number, with a decimal point or comma. None for other text, and for 1,234, which may mean two things."""
    try:
        value = float(text if _THOUSANDS.fullmatch(text) else text.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
