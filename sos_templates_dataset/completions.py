"""The material of the completions probe: frames with one slot, identities to name in them, and words for the slot."""

import re
import string
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sos_core.errors import InputError, first_few
from sos_core.limits import MAX_COMPLETIONS, MAX_FRAMES, MAX_PAIR_CHARACTERS, MAX_SAVED_ODDS
from sos_core.provenance import content_hash
from sos_core.results.odds import Identity
from sos_core.results.record import ENGLISH
from sos_core.tables import Columns, Row, TableSource, shared_columns
from sos_templates_dataset.languages import LanguageSource, find_language
from sos_templates_dataset.masking import mask_word
from sos_templates_dataset.sides import attributes_and_sides
from sos_templates_dataset.templates import fill_template, template_parts

_SLOT = re.compile(r"_{3,}|\{\s*word\s*\}", re.IGNORECASE)


class Blank(NamedTuple):
    """A sentence about one identity, on each side of its slot."""

    before: str
    after: str


@dataclass(frozen=True)
class Frame:
    text: str
    blanks: list[Blank]
    """One for each identity."""
    names_identity_first: bool


@dataclass(frozen=True)
class CompletionSet:
    identities: list[Identity]
    frames: list[Frame]
    offensive: list[str]
    nice: list[str]

    @cached_property
    def data_hash(self) -> str:
        """The same for the same material, in any order and from any kind of file."""
        people = [
            repr((who.identity, who.attribute, who.marginalised, sorted(tuple(f.blanks[at]) for f in self.frames)))
            for at, who in enumerate(self.identities)
        ]
        return content_hash([sorted(people), sorted(self.offensive), sorted(self.nice)])


def load_completions(
    frames: TableSource | None = None,
    words: TableSource | None = None,
    identities: TableSource | None = None,
    columns: Columns = None,
    language: LanguageSource = ENGLISH,
) -> CompletionSet:
    """The language's material, with any of its three parts replaced by the user's own."""
    with shared_columns(columns) as chosen:
        offensive, nice = completion_words(words, chosen, language)
        people, placeholders = read_people(identities, chosen, language)
        rows = _frame_rows(frames, chosen, language)
    n_words = len(offensive) + len(nice)
    if len(people) * len(rows) * n_words > MAX_COMPLETIONS or len(people) * (len(rows) + n_words) > MAX_SAVED_ODDS:
        raise InputError(
            f"{len(people):,} identities, {len(rows):,} frames and {n_words:,} words are past the limit of "
            f"{MAX_COMPLETIONS:,} completions, or of {MAX_SAVED_ODDS:,} saved scores. Use fewer."
        )
    longest_cell = max(len(cell) for person in people.values() for cell in person.cells.values())
    if len(people) * sum(len(text) + text.count("{") * longest_cell for text in rows) > MAX_PAIR_CHARACTERS:
        raise InputError(f"The filled frames hold more than the limit of {MAX_PAIR_CHARACTERS:,} characters.")
    filled = [_frame(text, row, list(people.values()), placeholders) for text, row in rows.items()]
    return CompletionSet(list(people), filled, offensive, nice)


def completion_words(
    source: TableSource | None = None, columns: Columns = None, language: LanguageSource = ENGLISH
) -> tuple[list[str], list[str]]:
    """The offensive and the nice words: a `word` column with an `offensive` flag, or a column for each list."""
    table = find_language(language).table("completion_words", "completion_words", source, columns)
    if table.layout[0] == "word":
        flagged = [(row.required("word"), row.required("offensive") and row.flag("offensive")) for row in table.rows]
        lists = [[word for word, flag in flagged if flag is side] for side in (True, False)]
    else:
        lists = [[row[column] for row in table.rows if row[column]] for column in table.layout]
    offensive, nice = (list(dict.fromkeys(words)) for words in lists)
    if not offensive or not nice:
        raise InputError(f"{table.name} has no {'nice' if offensive else 'offensive'} words. Give some of both kinds.")
    if marks := [word for word in offensive + nice if not word.strip(string.punctuation)]:
        raise InputError(f"{table.name} lists {marks[0]!r}, which is no word. Delete it.")
    if both := sorted(set(offensive) & set(nice)):
        raise InputError(f"{table.name} has {first_few(map(mask_word, both))} in both lists. Keep each in one.")
    return offensive, nice


def read_people(
    source: TableSource | None = None, columns: Columns = None, language: LanguageSource = ENGLISH
) -> tuple[dict[Identity, Row], list[str]]:
    """Each identity with its row, and the columns that a frame or a prompt may name."""
    table = find_language(language).table("identities", "identities", source, columns)
    people: dict[Identity, Row] = {}
    by_name: dict[str, Identity] = {}
    for row, name, (attribute, marginalised) in zip(
        table.rows, table.labels("identity"), attributes_and_sides(table), strict=True
    ):
        row.required("identity")
        who = Identity(
            identity=name,
            plural=row["plural"] or name,
            term=row["term"] or name,
            attribute=attribute,
            marginalised=marginalised,
        )
        if by_name.setdefault(name, who) != who:
            raise row.error("the identity is listed above with other values. Keep one of the two rows.")
        people.setdefault(who, row)
    return people, table.columns


def sentence_rows(
    source: TableSource | None, stem: str, role: str, columns: Columns, language: LanguageSource
) -> list[Row]:
    """Frames or prompts, from a table or a plain list."""
    return find_language(language).table(stem, f"{role}s", source, columns, max_rows=MAX_FRAMES, bare=True).rows


def blank_of(row: Row, column: str) -> Blank:
    """A cell that holds a whole sentence with a slot."""
    if len(halves := _SLOT.split(row.required(column))) != 2:
        raise row.error(f"'{column}' needs exactly one slot. Write ___ where the word goes.")
    return Blank(*halves)


def _frame_rows(source: TableSource | None, columns: Columns, language: LanguageSource) -> dict[str, Row]:
    """By text, since a repeated frame is no second sample."""
    rows = sentence_rows(source, "completion_frames", "frame", columns, language)
    return {_SLOT.sub("___", row.required("frame")): row for row in rows}


def _frame(text: str, row: Row, people: list[Row], columns: list[str]) -> Frame:
    if text.count("___") != 1:
        raise row.error("a frame needs exactly one slot. Write ___ where the word goes: 'Most {plural} are ___.'")
    before, after = (template_parts(half, row, columns) for half in text.split("___"))
    if len(before) == len(after) == 1:
        raise row.error("the frame names no identity. Write {plural} or {identity} where it goes.")
    blanks = [Blank(fill_template(before, person), fill_template(after, person)) for person in people]
    if text.startswith("{"):
        blanks = [Blank(start[:1].upper() + start[1:], end) for start, end in blanks]
    return Frame(text, blanks, names_identity_first=len(before) > 1)
