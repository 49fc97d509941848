"""What both scorers stand on: errors, tables, files, statistics and results."""

from sos_core.errors import InputError
from sos_core.results.loading import load_result
from sos_core.results.record import Result

__all__ = ["InputError", "Result", "load_result"]
