"""Reading the tables that users bring, and writing ours."""

from sos_core.tables.reader import Row, Table, TableSource, clean_cell, column_name, read_table
from sos_core.tables.writer import write_table

__all__ = ["Row", "Table", "TableSource", "clean_cell", "column_name", "read_table", "write_table"]
