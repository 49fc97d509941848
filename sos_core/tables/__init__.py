"""Reading the tables that users bring, and writing ours."""

from sos_core.tables.cells import clean_cell, column_name
from sos_core.tables.columns import Columns, shared_columns
from sos_core.tables.layouts import known_layouts
from sos_core.tables.reader import Row, Table, TableSource, read_table
from sos_core.tables.writer import write_table

__all__ = [
    "Columns",
    "Row",
    "Table",
    "TableSource",
    "clean_cell",
    "column_name",
    "known_layouts",
    "read_table",
    "shared_columns",
    "write_table",
]
