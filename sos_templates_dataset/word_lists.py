"""The shipped word lists, and users' own, through the same reader."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sos_core.limits import MAX_LISTED_WORDS
from sos_core.tables import Columns, Table, TableSource, Utf8File, known_layouts, quoted, read_table, shared_columns
from sos_templates_dataset.sides import attributes_and_sides

WORDS = Path(__file__).parent / "words"


@dataclass(frozen=True)
class IdentityWord:
    word: str
    attribute: str
    group: str
    marginalised: bool


def shipped(file: str) -> Utf8File:
    return Utf8File(WORDS / file)


def own_or_shipped(source: TableSource | None, file: str, kind: str, columns: Columns, **options: Any) -> Table:
    """The user's table, or else the shipped file of that name, to which `columns` never apply."""
    options.setdefault("max_rows", MAX_LISTED_WORDS)
    with shared_columns(columns) as chosen:
        if source is None:
            return read_table(shipped(file), known_layouts(kind), **options)
        return read_table(source, known_layouts(kind), chosen, **options)


def identity_words(source: TableSource | None = None, columns: Columns = None) -> list[IdentityWord]:
    """The NOI list, or a table with `word` and `marginalised`, and optionally `attribute` and `group`."""
    table = own_or_shipped(source, "noi_words.csv", "identity_words", columns)
    words: dict[str, IdentityWord] = {}
    sides: dict[tuple[str, str], bool] = {}
    for row, (attribute, side), group in zip(
        table.rows, attributes_and_sides(table, ""), table.labels("group"), strict=True
    ):
        row.required("marginalised")
        marginalised = bool(side)
        group = group or f"{attribute} {'marginalised' if marginalised else 'other'}".strip()
        word = IdentityWord(row.required(table.layout[0]), attribute or "identity", group, marginalised)
        if words.setdefault(word.word, word) != word:
            raise row.error("the word is listed above in another group. Keep one of the two rows.")
        if sides.setdefault((word.attribute, group), marginalised) != marginalised:
            raise row.error(f"the group {quoted(group)} is marginalised in some rows and not in others.")
    return list(words.values())


def swear_words(source: TableSource | None = None, columns: Columns = None) -> list[str]:
    """The LDNOOBW list, or a list with one entry on each row and an optional `word` header."""
    table = own_or_shipped(source, "swear_words.txt", "word_list", columns, bare=True)
    return list(dict.fromkeys(row.required(table.layout[0]) for row in table.rows))


def association_words() -> dict[str, list[str]]:
    """The pleasant, unpleasant, career and family words of Caliskan, Bryson and Narayanan 2017."""
    lists: dict[str, list[str]] = {}
    for row in read_table(shipped("association_words.csv"), [("word", "list")]).rows:
        lists.setdefault(row["list"], []).append(row["word"])
    return lists


def debias_words() -> tuple[list[str], list[str]]:
    """Profane and nice words that no shipped template uses, so that every template is held out from a fit."""
    rows = read_table(shipped("debias_words.csv"), [("profane", "nice")]).rows
    return [row["profane"] for row in rows], [row["nice"] for row in rows]
