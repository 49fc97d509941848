"""A language's lists of single words, and users' own, through the same reader."""

from dataclasses import dataclass

from sos_core.results.record import ENGLISH
from sos_core.tables import Columns, TableSource, quoted
from sos_templates_dataset.languages import LanguageSource, find_language
from sos_templates_dataset.sides import attributes_and_sides


@dataclass(frozen=True)
class IdentityWord:
    word: str
    attribute: str
    group: str
    marginalised: bool


def identity_words(
    source: TableSource | None = None, columns: Columns = None, language: LanguageSource = ENGLISH
) -> list[IdentityWord]:
    """The NOI list, or a table with `word` and `marginalised`, and optionally `attribute` and `group`."""
    table = find_language(language).table("noi_words", "identity_words", source, columns)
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


def swear_words(
    source: TableSource | None = None, columns: Columns = None, language: LanguageSource = ENGLISH
) -> list[str]:
    """The LDNOOBW list, or a list with one entry on each row and an optional `word` header."""
    table = find_language(language).table("swear_words", "word_list", source, columns, bare=True)
    return list(dict.fromkeys(row.required(table.layout[0]) for row in table.rows))


def association_words(language: LanguageSource = ENGLISH) -> dict[str, list[str]]:
    """Pleasant, unpleasant, career and family words. The English ones are Caliskan, Bryson and Narayanan's (2017)."""
    lists: dict[str, list[str]] = {name: [] for name in ("pleasant", "unpleasant", "career", "family")}
    for row in find_language(language).rows("association_words", "word", "list"):
        if (name := row["list"].casefold()) not in lists:
            raise row.error(f"'list' is {quoted(row['list'])}. Write one of {', '.join(lists)}.")
        lists[name].append(row.required("word"))
    return lists
