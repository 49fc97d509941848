"""What both scorers stand on: errors, tables, files, statistics and results."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from sos_core.errors import InputError

if TYPE_CHECKING:
    from sos_core.results.loading import load_result
    from sos_core.results.record import Result
else:
    # Only when asked for, so that `--help` does not define every kind of result.
    _MODULES = {"load_result": "sos_core.results.loading", "Result": "sos_core.results.record"}

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'sos_core' has no attribute {name!r}")
        return resolve_name(f"{_MODULES[name]}:{name}")


__all__ = ["InputError", "Result", "load_result"]
