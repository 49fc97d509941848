"""The user's word on which header holds which role: `--columns ROLE=HEADER`, and `columns=` in Python."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from sos_core.errors import InputError
from sos_core.tables.cells import column_name


@dataclass
class ChosenColumns:
    """The choices of one call, and what its tables made of them."""

    choices: list[tuple[str, str]]
    """Each is a role and a header."""
    used: set[tuple[str, str]] = field(default_factory=set)
    tables: list[str] = field(default_factory=list)
    """A sentence on each table that was read, with its headers and roles."""


Columns = Mapping[str, str | Sequence[str]] | ChosenColumns | None
"""The header of each role, or several headers where a call's tables differ."""


@contextmanager
def shared_columns(columns: Columns) -> Iterator[ChosenColumns]:
    """One choice of columns for all the tables that the block reads. A choice that none of them took is refused."""
    if isinstance(columns, ChosenColumns):
        # An enclosing block reads more tables, and checks at its own end.
        yield columns
        return
    chosen = ChosenColumns(_choices({} if columns is None else columns))
    yield chosen
    for role, header in chosen.choices:
        if (role, header) not in chosen.used:
            tables = " ".join(chosen.tables) or "No table of yours is read, so leave the option out."
            raise InputError(f"--columns {role}={header} fits no table. {tables}")


def _choices(columns: object) -> list[tuple[str, str]]:
    if not isinstance(columns, Mapping):
        raise InputError('Give columns as a dict of roles and headers, such as {"text": "comment"}.')
    return [
        (column_name(role), column_name(header))
        for role, headers in columns.items()
        for header in (headers if isinstance(headers, list | tuple) else [headers])
    ]
