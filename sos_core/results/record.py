"""The bases of all results. Our code reads their typed attributes; users may also read them as dicts."""

import json
import re
import tempfile
from collections.abc import Collection, ItemsView, Iterator, KeysView, Mapping, ValuesView
from functools import cache, cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import msgspec

from sos_core.errors import InputError
from sos_core.files import PathLike, check_replaceable, write_atomically
from sos_core.limits import MAX_RESULT_BYTES

FORMAT = 2
"""Format 2 only adds to format 1, so the same structs read both."""
ENGLISH = "en"
FOLDER_RESULT = "result.json"
"""The result's name inside a folder that `study train` or `debias` wrote."""

Fields = dict[str, Any]
_fields_of = cache(msgspec.structs.fields)


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """A part of a result. A field that has a default is left out of the file while it has that value."""

    def to_dict(self) -> Fields:
        """A copy made of plain Python values, laid out as the saved file is."""
        return {name: _plain(value) for name, value in self.saved_fields().items()}

    def saved_fields(self) -> Fields:
        """This record's values, under their names in the file."""
        return {
            field.encode_name: value
            for field in _fields_of(type(self))
            if (value := getattr(self, field.name)) is not field.default or not self.__struct_config__.omit_defaults
        }

    def _as_mapping(self) -> Fields:
        return self.to_dict()

    def __getitem__(self, name: str) -> Any:
        return self._as_mapping()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.saved_fields())

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return len(self.saved_fields())

    def get(self, name: str, default: Any = None) -> Any:
        return self._as_mapping().get(name, default)

    def keys(self) -> KeysView[str]:
        return self.saved_fields().keys()

    def values(self) -> ValuesView[Any]:
        return self._as_mapping().values()

    def items(self) -> ItemsView[str, Any]:
        return self._as_mapping().items()


Mapping.register(Record)


class LanguageUsed(Record, frozen=True):
    code: str
    name: str
    sources: str
    """Who wrote its lists and sentences, and who has reviewed them."""


class Provenance(Record, frozen=True, kw_only=True):
    name: str
    language: LanguageUsed | None = None
    """None for the shipped English."""
    run_key: str | None = None
    """The same for two runs just when all that decides their numbers is. Format 1 has none."""

    @property
    def language_code(self) -> str:
        return self.language.code if self.language else ENGLISH


class Result(Record, frozen=True, kw_only=True, dict=True, tag_field="kind"):
    """A whole result, readable as `result.sos` or `result["sos"]`."""

    format: int = FORMAT
    signature: str
    provenance: Provenance

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @classmethod
    def from_saved_layout(cls, fields: Fields) -> Fields:
        """The inverse of `saved_fields`, for a kind whose file is flatter than its struct."""
        return fields

    def saved_fields(self) -> Fields:
        return {"format": self.format, "kind": self.kind, **super().saved_fields()}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)

    def save(self, path: PathLike) -> None:
        """Replaces only an empty file, or a result of the same kind."""
        text = self.to_json() + "\n"
        if len(text) > MAX_RESULT_BYTES:
            raise InputError(f"The result is past the limit of {MAX_RESULT_BYTES >> 20} MB. Score the pairs in parts.")
        check_result_place(path, self.kind)
        write_atomically(path, text)

    def save_or_keep_elsewhere(self, path: PathLike) -> None:
        """If the place has failed since it was checked, the error says where the long work is kept instead."""
        try:
            self.save(path)
        except InputError as error:
            try:
                self.save(spare := Path(tempfile.mkdtemp(prefix="sos-bias-")) / Path(path).name)
            except (InputError, OSError):
                raise error from None
            raise InputError(f"{error} The result is kept in {spare}.") from error

    def __repr__(self) -> str:
        return f"<Result {self.kind}: {self.signature}>"

    def _repr_html_(self) -> str:
        """What a notebook shows. The views stand above this package, so they are looked up only now."""
        html: str = resolve_name("sos_app.outputs.report:for_notebook")(self)
        return html

    def to_dataframes(self) -> dict[str, Any]:
        """Each list of records as a pandas DataFrame, under its path in the file, such as "completions.identities"."""
        import pandas

        return {path: pandas.json_normalize(rows) for path, rows in _lists_of_records(self.to_dict())}

    @cached_property
    def _plain_copy(self) -> Fields:
        return self.to_dict()

    def _as_mapping(self) -> Fields:
        return self._plain_copy

    # Hidden from the type checker, which would otherwise accept any name in our own code.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name.startswith("_") or name not in (fields := self.saved_fields()):
                raise AttributeError(f"This {self.kind} result has no field {name!r}.")
            return fields[name]


def check_result_place(path: PathLike, kind: str) -> None:
    """Refuse a place where a result of this kind cannot be saved, or would replace something else."""
    start = re.compile(rf'\s*{{\s*"format":\s*\d+,\s*"kind":\s*"{kind}"')
    check_replaceable(path, f"a result of the kind '{kind}'", start.match)


def fields_as(base: type[Record], record: Record) -> Fields:
    """A record's values for the fields of one of its bases, from which to build another subclass of that base."""
    return {name: getattr(record, name) for name in base.__struct_fields__}


def take_fields(fields: Fields, names: Collection[str]) -> Fields:
    """Move the named fields out of `fields`."""
    return {name: fields.pop(name) for name in names if name in fields}


def _lists_of_records(fields: Fields, start: str = "") -> Iterator[tuple[str, list[Fields]]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _lists_of_records(value, f"{start}{name}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield start + name, value


def _plain(value: Any) -> Any:
    return value.to_dict() if isinstance(value, Result) else msgspec.to_builtins(value)
