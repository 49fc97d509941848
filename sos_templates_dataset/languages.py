"""A language is a folder of data files. docs/extending.md says what each file holds."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from sos_core.errors import InputError, first_line
from sos_core.files import PathLike
from sos_core.limits import MAX_LISTED_WORDS
from sos_core.results.record import ENGLISH, LanguageUsed
from sos_core.tables import Columns, Row, Table, TableSource, Utf8File, known_layouts, read_table, shared_columns

WORDS = Path(__file__).resolve().parent / "words"
_SETTINGS_FILE = "language.toml"


class Affixes(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What may be written together with a listed word."""

    prefixes: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ()
    attached_article: str = ""
    """A prefix that the listed forms already have."""


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    code: str
    sources: str
    judge: str | None = None
    swear_words: Affixes = Affixes()
    names: Affixes = Affixes()


@dataclass(frozen=True)
class Language:
    folder: Path
    settings: Settings

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def code(self) -> str:
        return self.settings.code

    @property
    def is_shipped(self) -> bool:
        return self.folder.parent == WORDS

    @property
    def is_default(self) -> bool:
        return self.folder == WORDS / ENGLISH

    @property
    def used(self) -> LanguageUsed | None:
        """For a result's provenance, which names no language if it is the shipped English."""
        return None if self.is_default else LanguageUsed(self.code, self.name, self.settings.sources)

    def has(self, stem: str) -> bool:
        return bool(self._files(stem))

    def file(self, stem: str) -> PathLike:
        """The table of this name, in whichever format it is saved."""
        files = self._files(stem)
        if len(files) > 1:
            raise InputError(f"{self.folder} holds both {files[0].name} and {files[1].name}. Keep one of them.")
        if not files:
            raise InputError(
                f"{self.folder} has no {stem}.csv, which this needs. `sos-bias language DIR` lists all that is missing."
            )
        return Utf8File(files[0]) if self.is_shipped else files[0]

    def rows(self, stem: str, *headers: str) -> list[Row]:
        return read_table(self.file(stem), [headers], max_rows=MAX_LISTED_WORDS).rows

    def table(self, stem: str, kind: str, own: TableSource | None, columns: Columns, **options: Any) -> Table:
        """The user's own table, or else this language's, to which `columns` never apply."""
        options.setdefault("max_rows", MAX_LISTED_WORDS)
        with shared_columns(columns) as chosen:
            if own is None:
                return read_table(self.file(stem), known_layouts(kind), **options)
            return read_table(own, known_layouts(kind), chosen, **options)

    def _files(self, stem: str) -> list[Path]:
        return sorted(self.folder.glob(f"{stem}.*"))


LanguageSource = PathLike | Language
"""A shipped language's code or name, or a folder."""


def find_language(source: LanguageSource = ENGLISH) -> Language:
    if isinstance(source, Language):
        return source
    for language in shipped_languages() if isinstance(source, str) else ():
        if str(source).strip().casefold() in (language.code, language.name.casefold()):
            return language
    if not isinstance(source, str | os.PathLike) or not (Path(source) / _SETTINGS_FILE).is_file():
        codes = ", ".join(language.code for language in shipped_languages())
        raise InputError(f"The language '{source}' is none of {codes}, and no folder that holds a {_SETTINGS_FILE}.")
    return _read(Path(source).resolve())


@cache
def shipped_languages() -> list[Language]:
    """English comes first."""
    languages = [_read(file.parent) for file in WORDS.glob(f"*/{_SETTINGS_FILE}")]
    return sorted(languages, key=lambda language: (not language.is_default, language.code))


def read_toml(file: Path, record: Any) -> Any:
    try:
        return msgspec.toml.decode(file.read_text(encoding="utf-8-sig"), type=record)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise InputError(f"{file} cannot be used: {first_line(error)}.") from error


def _read(folder: Path) -> Language:
    return Language(folder, read_toml(folder / _SETTINGS_FILE, Settings))
