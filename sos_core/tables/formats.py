"""Opening a file, packed or not, and handing it to the reader of its format."""

import bz2
import gzip
import io
import logging
import lzma
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from sos_core.errors import InputError, first_few, first_line
from sos_core.files import PathLike
from sos_core.tables.delimited import delimited_grids
from sos_core.tables.grids import Grid
from sos_core.tables.records import json_grid, parquet_grid

logger = logging.getLogger(__name__)

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON = (".json", ".jsonl", ".ndjson")
_DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# Nearly any bytes pass for Windows-1252, but Russian or Greek then gives runs of accents that no Western word has.
_NOT_WESTERN = re.compile(r"[^\x00-\x7f\xa0]{4}")
_CODE_FENCE = re.compile(r"\s*```\w*([\r\n].*[\r\n])```\s*", re.DOTALL)


@dataclass(frozen=True)
class Utf8File:
    """A file that we ship. Its encoding is known, which spares every command the import of the decoder."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)


def file_grids(file: PathLike, max_bytes: int, of_sentences: bool) -> list[Grid]:
    path = Path(file)
    suffix, data = _unpacked(path, max_bytes)
    if suffix in _WORKBOOKS:
        from sos_core.tables.workbooks import sheet_grids

        return sheet_grids(path.name, data, max_bytes)
    if suffix in (".parquet", ".pq"):
        return [parquet_grid(path.name, data, max_bytes)]
    text = data.decode() if isinstance(file, Utf8File) else _decode(path.name, data)
    if fenced := _CODE_FENCE.fullmatch(text):
        # The line that the fence opens on stays, so that rows keep their numbers.
        text = fenced[1]
    if suffix in _JSON:
        return [json_grid(path.name, text)]
    return delimited_grids(text, tabs_first=of_sentences or suffix == ".tsv")


def _unpacked(path: Path, max_bytes: int) -> tuple[str, bytes]:
    """The suffix that tells the table's format, and its bytes."""
    suffix = path.suffix.lower()
    try:
        if not path.is_file():
            raise InputError(f"There is no file {path}. Check the path.")
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path.name} is larger than the limit of {max_bytes >> 20:,} MB. Take a sample.")
        if suffix == ".zip":
            with zipfile.ZipFile(path) as archive, archive.open(inner := _only_member(path, archive)) as member:
                data = member.read(max_bytes + 1)
        elif suffix in _DECOMPRESSORS:
            with _DECOMPRESSORS[suffix](io.BytesIO(path.read_bytes())) as stream:
                inner, data = path.stem, stream.read(max_bytes + 1)
        else:
            inner, data = path.name, path.read_bytes()
    # zipfile raises RuntimeError for a password, or for a compression that it lacks.
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or first_line(error)}.") from error
    if len(data) > max_bytes:
        raise InputError(f"{path.name} unpacks to more than the limit of {max_bytes >> 20:,} MB. Take a sample.")
    return PurePath(inner).suffix.lower(), data


def _only_member(path: Path, archive: zipfile.ZipFile) -> str:
    # macOS adds hidden files of its own to a zip.
    names = [name for name in archive.namelist() if not name.endswith("/") and not PurePath(name).name.startswith(".")]
    if len(names) != 1:
        raise InputError(f"{path.name} holds {first_few(names) or 'no file'}. Unpack it, and give the one table.")
    return names[0]


def _decode(name: str, data: bytes) -> str:
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or ""
    is_unicode = encoding.startswith("utf-") and not decoded.contains_replacement_characters
    if "\0" in text or not (is_unicode or not text or (encoding == "windows-1252" and not _NOT_WESTERN.search(text))):
        raise InputError(f"{name} holds NUL bytes, or is not Unicode or Western European text. Save it as 'CSV UTF-8'.")
    if text and not is_unicode:
        letters = first_few(sorted(letter for letter in set(text) if not letter.isascii()), 20)
        logger.warning(f"{name} was read as Windows-1252. If it should not hold {letters}, save it as UTF-8.")
    return text
