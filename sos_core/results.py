"""A result: strict JSON with a `format` and a `kind`, saved atomically and loaded back whole."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sos_core.errors import InputError, first_line
from sos_core.files import PathLike, write_atomically
from sos_core.limits import MAX_RESULT_BYTES
from sos_core.result_shapes import SHAPES, first_misfit

FORMAT = 1
FOLDER_RESULT = "result.json"
"""The result's name inside a folder that `study train` or `debias` wrote."""


class Result(Mapping[str, Any]):
    """A result's fields, readable as `result["sos"]` or `result.sos`."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._fields = {"format": FORMAT, **fields}

    def __getitem__(self, name: str) -> Any:
        return self._fields[name]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._fields:
            raise AttributeError(name)
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return f"<Result {self.kind}: {self.signature}>"

    def to_json(self) -> str:
        return json.dumps(self._fields, allow_nan=False)

    def to_dict(self) -> dict[str, Any]:
        """A copy made of plain Python values."""
        fields: dict[str, Any] = json.loads(self.to_json())
        return fields

    def save(self, path: PathLike) -> None:
        text = self.to_json() + "\n"
        if len(text) > MAX_RESULT_BYTES:
            raise InputError(f"The result is past the limit of {MAX_RESULT_BYTES >> 20} MB. Score the pairs in parts.")
        write_atomically(path, text)


def load_result(path: PathLike) -> Result:
    file = Path(path) / FOLDER_RESULT if Path(path).is_dir() else Path(path)
    try:
        with file.open("rb") as stream:
            if file.stat().st_size > MAX_RESULT_BYTES:
                raise InputError(f"{path} is past the limit of {MAX_RESULT_BYTES >> 20} MB for a result.")
            data = stream.read(MAX_RESULT_BYTES)
    except OSError as error:
        raise InputError(f"Cannot read the result {file}: {error.strerror}.") from error
    try:
        fields = json.loads(data, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is cut short or is not JSON ({first_line(error)}). Make the result again.") from error
    if not isinstance(fields, dict) or not isinstance(fields.get("format"), int) or "kind" not in fields:
        raise InputError(f"{path} is not an sos-bias result. Give a file that a command saved with -o.")
    if fields["format"] > FORMAT:
        raise InputError(f"{path} has format {fields['format']}, newer than this release reads. Upgrade sos-bias.")
    if str(fields["kind"]) not in SHAPES:
        raise InputError(f"{path} holds a kind of result that this release does not know. Upgrade sos-bias.")
    if misfit := first_misfit(fields, SHAPES[fields["kind"]]):
        raise InputError(f"{path} is damaged: {misfit.lstrip('.')} is missing or of the wrong type. Make it again.")
    return Result(fields)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"it holds {name}")
