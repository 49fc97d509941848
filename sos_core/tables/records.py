"""Sources that name their own columns, as rows: JSON, Parquet, and what Python callers pass."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sos_core.errors import InputError, first_few, first_line
from sos_core.limits import MAX_TABLE_ROWS
from sos_core.tables.cells import quoted_names
from sos_core.tables.grids import Grid, Lines

_NOT_SPACE = re.compile(r"\S")
_ROWS_AT_ONCE = 1024


def object_grid(name: str, source: Any) -> Grid:
    """Told apart by their methods, so that pandas and datasets are imported only by those who use them."""
    if isinstance(source, Mapping):
        return _mapping_grid(name, source)
    if hasattr(source, "itertuples"):
        return _frame_grid(source)
    if hasattr(source, "features") and hasattr(source, "with_format"):
        classes = {column: getattr(feature, "names", ()) for column, feature in (source.features or {}).items()}
        # Formatted as pandas or torch, a dataset would give frames or tensors for its rows.
        return _with_class_names(_record_grid(name, enumerate(source.with_format(None), 1)), classes)
    if hasattr(source, "columns") and hasattr(source, "__arrow_c_stream__"):
        import pyarrow

        table = pyarrow.table(source)
        return _arrow_grid(table.schema, table.to_batches(_ROWS_AT_ONCE))
    if isinstance(source, bytes) or hasattr(source, "read") or not isinstance(source, Iterable):
        raise InputError(f"A {type(source).__name__} is no table. Give a path, a list, a DataFrame or a Dataset.")
    return _record_grid(name, enumerate(source, 1))


def json_grid(name: str, text: str) -> Grid:
    """An array of rows, one row after another, or an object of columns."""
    values = _json_values(name, text)
    top = list(itertools.islice(values, 2))
    only = top[0][1] if len(top) == 1 else None
    if isinstance(only, list):
        return _record_grid(name, enumerate(only, 1))
    if isinstance(only, dict) and (columns := _as_columns(only)):
        return _column_grid(columns)
    if isinstance(only, dict) and ".jsonl" not in name.lower() and any(map(_is_nested, only.values())):
        raise InputError(
            f"{name} is one nested object and not rows. Its keys are {quoted_names(only)}. "
            "Save the rows that you want as a list of flat objects, or as CSV."
        )
    return _record_grid(name, itertools.chain(top, values))


def parquet_grid(name: str, data: bytes, max_bytes: int) -> Grid:
    import pyarrow.parquet

    def batches() -> Iterator[Any]:
        """The schema, and then the rows."""
        try:
            file, size = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data)), 0
            yield file.schema_arrow
            for batch in file.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                if (size := size + batch.nbytes) > max_bytes:
                    raise InputError(f"{name} unpacks to more than the limit of {max_bytes >> 20:,} MB. Take a sample.")
                yield batch
        except (pyarrow.ArrowException, OSError) as error:
            raise InputError(f"{name} is not a readable Parquet file ({first_line(error)}). Save it again.") from error

    parts = batches()
    return _arrow_grid(next(parts), parts)


def _json_values(name: str, text: str) -> Iterator[tuple[int, object]]:
    """Each value of the text, with the line that it starts on."""
    decoder, text = json.JSONDecoder(), re.sub(r"\r\n?", "\n", text)
    number, start, end = 1, 0, 0
    while found := _NOT_SPACE.search(text, end):
        number, start = number + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            number = getattr(error, "lineno", number)
            raise InputError(f"{name}, row {number}: not valid JSON ({first_line(error)}).") from error
        yield number, value


def _is_nested(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _as_columns(mapping: Mapping[Any, Any]) -> dict[Any, list[object]] | None:
    """Lists of one length, or pandas' dicts from each row's number to its value."""
    columns, indexes = {}, set()
    for header, values in mapping.items():
        if isinstance(values, Mapping) and all(str(key).isdigit() for key in values):
            columns[header], index = list(values.values()), tuple(values)
        elif isinstance(values, list | tuple) and not any(isinstance(value, Mapping) for value in values):
            columns[header], index = list(values), tuple(range(len(values)))
        else:
            return None
        indexes.add(index)
    return columns if len(indexes) == 1 else None


def _mapping_grid(name: str, mapping: Mapping[Any, Any]) -> Grid:
    if mapping and all(hasattr(split, "features") for split in mapping.values()):
        first, *others = mapping
        if others:
            raise InputError(f"The dataset has the splits {first_few(mapping)}. Give one split, as dataset['{first}'].")
        return object_grid(name, mapping[first])
    if columns := _as_columns(mapping):
        return _column_grid(columns)
    raise InputError("A dict is a table only if it holds a list of one length for each column. Give a list of dicts.")


def _headed(header: Iterable[object], rows: Iterable[Sequence[object]]) -> Grid:
    return Grid(itertools.chain([(0, list(header))], enumerate(rows, 1)), header="first")


def _column_grid(columns: Mapping[Any, Sequence[object]]) -> Grid:
    return _headed(columns, zip(*columns.values(), strict=True))


def _frame_grid(frame: Any) -> Grid:
    if named := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(named)
    rows = frame.itertuples(index=False, name=None)
    # pandas numbers the column of a list that has no header.
    return Grid(enumerate(rows, 1), header="none") if list(frame.columns) == [0] else _headed(frame.columns, rows)


def _arrow_grid(schema: Any, batches: Iterable[Any]) -> Grid:
    rows = (row for batch in batches for row in zip(*(column.to_pylist() for column in batch.columns), strict=True))
    # Where `datasets` keeps the names of its class numbers.
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    classes = {column: feature.get("names", ()) for column, feature in features.items() if isinstance(feature, dict)}
    return _with_class_names(_headed(schema.names, rows), classes)


def _with_class_names(grid: Grid, classes: Mapping[str, Sequence[str]]) -> Grid:
    """Class numbers as their names, since 0 is hate in some datasets and harmless in others."""
    named = {
        column.casefold(): dict(enumerate(names))
        for column, names in classes.items()
        if not all(name.isdigit() for name in names)
    }

    def lines() -> Lines:
        for _, header in itertools.islice(grid.lines, 1):
            yield 0, header
            lookups: list[dict[Any, str] | None] = [named.get(str(column).casefold()) for column in header]
            for number, cells in grid.lines:
                yield number, [own.get(cell, cell) if own else cell for own, cell in zip(lookups, cells, strict=True)]

    return Grid(lines(), header="first") if named else grid


def _record_grid(name: str, records: Iterable[tuple[int, object]]) -> Grid:
    listed = list(itertools.islice(records, MAX_TABLE_ROWS + 1))
    if not any(_is_nested(record) for _, record in listed):
        return Grid(((number, [entry]) for number, entry in listed), header="none")
    rows = []
    for number, record in listed:
        if not isinstance(record, Mapping):
            raise InputError(f"{name}, row {number}: not an object of column names and values.")
        rows.append((number, cells := {str(key).strip().casefold(): value for key, value in record.items()}))
        if len(cells) < len(record):
            raise InputError(f"{name}, row {number}: two of its names differ only in case or spaces. Rename one.")
    header = list(dict.fromkeys(key for _, cells in rows for key in cells))
    lines = ((number, [cells.get(column) for column in header]) for number, cells in rows)
    return Grid(itertools.chain([(0, header)], lines), header="first")
