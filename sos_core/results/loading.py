"""Opening a saved result of any format, and refusing one that is damaged."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from sos_core.errors import InputError, first_line
from sos_core.files import PathLike
from sos_core.limits import MAX_RESULT_BYTES
from sos_core.results.check import Check
from sos_core.results.classifiers import Audit, Training
from sos_core.results.comparison import Comparison
from sos_core.results.debiasing import Debiasing
from sos_core.results.language_model import LanguageModelResult
from sos_core.results.record import FOLDER_RESULT, FORMAT, Result
from sos_core.results.study import Study
from sos_core.results.vectors import VectorResult

KINDS: dict[str, type[Result]] = {
    str(struct.__struct_config__.tag): struct
    for struct in (LanguageModelResult, VectorResult, Comparison, Check, Debiasing, Audit, Training, Study)
}
ResultLike = Result | Mapping[str, Any]
"""A result, or the plain dict that `to_dict` and the `evaluate` module give."""
# Steps in an error's path that the structs have and the file does not.
_STRUCT_ONLY_STEPS = re.compile(r"\$(\.pair_reading|\.odds_readings\[\.\.\.\]|\.changes\[\.\.\.\])?\.?")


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
    return as_result(fields, str(path))


def as_result(given: object, source: str = "What was given") -> Result:
    """The typed result that some plain fields stand for."""
    if isinstance(given, Result):
        return given
    if not isinstance(given, Mapping) or not isinstance(given.get("format"), int) or "kind" not in given:
        raise InputError(f"{source} is not an sos-bias result. Give a file that a command saved with -o.")
    if given["format"] > FORMAT:
        raise InputError(f"{source} has format {given['format']}, newer than this release reads. Upgrade sos-bias.")
    if (struct := KINDS.get(str(given["kind"]))) is None:
        raise InputError(f"{source} holds a kind of result that this release does not know. Upgrade sos-bias.")
    # A result may hold whole results, as a debiasing holds its before and after.
    fields = {
        name: as_result(value, source) if isinstance(value, dict) and "kind" in value else value
        for name, value in given.items()
    }
    try:
        return msgspec.convert(struct.from_saved_layout(fields), struct)
    except (msgspec.ValidationError, TypeError) as error:
        problem = _STRUCT_ONLY_STEPS.sub("", first_line(error)).removesuffix(" - at ``")
        raise InputError(f"{source} is damaged: {problem}. Make it again.") from error


def _refuse_constant(name: str) -> None:
    raise ValueError(f"it holds {name}")
