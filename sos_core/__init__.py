"""What both scorers stand on: errors, tables, files, statistics and results."""

from sos_core.errors import InputError
from sos_core.results import Result, load_result

__all__ = ["InputError", "Result", "load_result"]
