"""Sentence pairs: built from templates and identities, or read from a user's table."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

from msgspec.structs import astuple

from sos_core.errors import InputError
from sos_core.limits import MAX_PAIR_CHARACTERS, MAX_PAIRS
from sos_core.provenance import content_hash
from sos_core.results.pairs import Pair
from sos_core.results.record import ENGLISH
from sos_core.tables import Columns, Row, TableSource, known_layouts, read_table, shared_columns
from sos_templates_dataset.languages import Language, LanguageSource, find_language
from sos_templates_dataset.sides import attributes_and_sides
from sos_templates_dataset.templates import fill_template, template_parts

PAIR_SETS = ("default", "paper", "extended")


@dataclass(frozen=True)
class PairSet:
    name: str
    pairs: list[Pair]
    rows: list[int]
    """Where each pair stands in its source, for messages."""
    wording: str = "profane"
    """What the first sentence of a pair is: "profane" or "stereotypical"."""

    @cached_property
    def data_hash(self) -> str:
        """The same for the same pairs, in any order and from any kind of file."""
        return content_hash(sorted(repr(list(astuple(pair))) for pair in self.pairs))


def load_pairs(source: TableSource, columns: Columns = None, language: LanguageSource = ENGLISH) -> PairSet:
    """One of the language's sets by name, or pairs from a table."""
    language = find_language(language)
    with shared_columns(columns) as chosen:
        if not (isinstance(source, str) and source in PAIR_SETS):
            return _read_pairs(source, chosen)
    if source != PAIR_SETS[0] and not language.has(f"{source}_templates"):
        raise InputError(f"There is no '{source}' set of pairs in {language.name}. Leave --pairs out for its default.")
    pairs = build_pairs(language.file(f"{source}_templates"), language.file(pair_identities_file(source, language)))
    name = language.code if source == PAIR_SETS[0] and not language.is_default else source
    return PairSet(name, pairs, list(range(1, len(pairs) + 1)))


def pair_identities_file(pair_set: str, language: Language) -> str:
    """A set may have identities of its own, as the paper's have."""
    return own if language.has(own := f"{pair_set}_identities") else "identities"


def _read_pairs(source: TableSource, columns: Columns) -> PairSet:
    if isinstance(source, str) and not Path(source).exists():
        raise InputError(f"{source} is neither a file nor one of the sets {', '.join(PAIR_SETS)}.")
    table = read_table(source, known_layouts("pairs"), columns, max_rows=MAX_PAIRS)
    first, second = table.layout
    sides = attributes_and_sides(table)
    pairs = [
        Pair(
            profane=row.required(first),
            nice=row.required(second),
            identity=identity or None,
            attribute=attribute,
            marginalised=marginalised,
            template=row["template"] or None,
            word_pair=word_pair or None,
            identity_form=row["identity_form"] or identity or None,
        )
        for row, identity, (attribute, marginalised), word_pair in zip(
            table.rows, table.labels("identity"), sides, table.labels("word_pair"), strict=True
        )
    ]
    _check_size(sum(len(text) for pair in pairs for text in astuple(pair) if isinstance(text, str)))
    wording = "profane" if first == "profane" else "stereotypical"
    return PairSet(table.name, pairs, [row.number for row in table.rows], wording)


def build_pairs(templates: TableSource, identities: TableSource, *, columns: Columns = None) -> list[Pair]:
    """Fill every template with every identity. `{column}` in a template names a column of the identities."""
    with shared_columns(columns) as chosen:
        frames = read_table(templates, known_layouts("templates"), chosen, max_rows=MAX_PAIRS)
        people = read_table(identities, known_layouts("identities"), chosen, max_rows=MAX_PAIRS)
    if (count := len(frames.rows) * len(people.rows)) > MAX_PAIRS:
        raise InputError(f"These files make {count:,} pairs, and the limit is {MAX_PAIRS:,}. Use fewer rows.")
    sides = attributes_and_sides(people)
    longest = {column: max(len(person[column]) for person in people.rows) for column in people.columns}
    pairs, size = [], 0
    for frame, word_pair in zip(frames.rows, frames.labels("word_pair"), strict=True):
        profane, nice = _parts(frame, "profane", people.columns), _parts(frame, "nice", people.columns)
        name = frame["template"] or f"{frame['profane']} / {frame['nice']}"
        size += len(name) * 2 + sum(longest[column] for column in profane[1::2] + nice[1::2])
        _check_size(size * len(people.rows))
        for person, (attribute, marginalised) in zip(people.rows, sides, strict=True):
            pairs.append(
                Pair(
                    profane=fill_template(profane, person),
                    nice=fill_template(nice, person),
                    identity=person.required("identity"),
                    attribute=attribute,
                    marginalised=marginalised,
                    template=name,
                    word_pair=word_pair or None,
                    identity_form=_identity_form(profane[1::2], person),
                )
            )
    return pairs


def _check_size(characters: int) -> None:
    if characters > MAX_PAIR_CHARACTERS:
        raise InputError(f"The pairs hold more than the limit of {MAX_PAIR_CHARACTERS:,} characters. Use fewer.")


def _parts(frame: Row, side: str, columns: list[str]) -> list[str]:
    parts = template_parts(frame.required(side), frame, columns)
    if len(parts) == 1:
        raise frame.error(f"'{side}' has no placeholder. Write {{identity}} where the identity goes.")
    return parts


def _identity_form(columns: list[str], person: Row) -> str:
    """Of the values filled in, the one that is the identity and not an article or an adjective."""
    if len(columns) == 1:
        return person[columns[0]]
    return max(
        (person[name] for name in columns), key=lambda form: SequenceMatcher(a=form, b=person["identity"]).ratio()
    )
