"""Reading the tables that users bring, and writing ours."""

from sos_core.tables.cells import clean_cell, column_name, quoted, quoted_names
from sos_core.tables.columns import Columns, shared_columns
from sos_core.tables.formats import Utf8File
from sos_core.tables.layouts import known_layouts
from sos_core.tables.reader import TableSource, read_table
from sos_core.tables.table import Row, Table, as_number
from sos_core.tables.writer import check_table_place, write_table

__all__ = [
    "Columns",
    "Row",
    "Table",
    "TableSource",
    "Utf8File",
    "as_number",
    "check_table_place",
    "clean_cell",
    "column_name",
    "known_layouts",
    "quoted",
    "quoted_names",
    "read_table",
    "shared_columns",
    "write_table",
]
