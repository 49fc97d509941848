"""A vector file as a stream of bytes, whatever it is compressed with."""

import bz2
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from sos_core.errors import InputError, first_few, first_line
from sos_core.limits import MAX_VECTOR_ROW_BYTES
from sos_core.progress import Report
from static_ncsp.rows import FETCH_AGAIN

try:
    from isal.igzip import open as open_gzip
    from isal.isal_zlib import error as gzip_error
except ModuleNotFoundError:  # isal is the faster, but has no wheel for Windows on Arm.
    from gzip import open as open_gzip
    from zlib import error as gzip_error  # type: ignore[assignment]

_CHUNK = 2 << 20
_OPENERS: dict[bytes, Callable[[Any], Any]] = {b"\x1f\x8b": open_gzip, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_DAMAGE: Any = (OSError, EOFError, zlib.error, gzip_error, lzma.LZMAError, zipfile.BadZipFile)


@dataclass(frozen=True)
class Stream:
    file: Any
    report: Callable[[], object]
    """Shows how far the read has come."""

    def scan(self, take: Callable[[bytearray, int, int], int]) -> bytes:
        """Pass the rest of the stream to `take(buffer, start, stop)`, which says where its last whole row ends.

        A second thread reads and decompresses the next chunk meanwhile. Returns what was never taken.
        """
        # Room in front for the unfinished row, and behind for readers that look a few bytes ahead.
        front = MAX_VECTOR_ROW_BYTES
        current, following = (bytearray(front + _CHUNK + 16) for _ in range(2))
        left = b""
        with ThreadPoolExecutor(1) as reader:
            reading = reader.submit(self.file.readinto, memoryview(current)[front : front + _CHUNK])
            while size := reading.result():
                self.report()
                reading = reader.submit(self.file.readinto, memoryview(following)[front : front + _CHUNK])
                current[front - len(left) : front] = left
                left = bytes(current[take(current, front - len(left), front + size) : front + size])
                if len(left) > front:
                    raise InputError(f"a row is longer than the limit of {front:,} bytes, or the file is damaged.")
                current, following = following, current
        return left


@contextmanager
def open_stream(path: Path, member: str | None, report: Report, member_prefix: str = "") -> Iterator[Stream]:
    try:
        with ExitStack() as stack:
            raw = stack.enter_context(path.open("rb"))
            magic, size = raw.peek(6)[:6], max(path.stat().st_size, 1)
            file: Any = raw
            if magic.startswith((b"PK\x03\x04", b"PK\x05\x06")):
                file = stack.enter_context(_zip_member(raw, member, member_prefix))
            elif member:
                raise InputError("it is not a zip archive, so it has no members. Leave the member out.")
            elif opener := next((opener for start, opener in _OPENERS.items() if magic.startswith(start)), None):
                file = stack.enter_context(opener(raw))
            yield Stream(file, lambda: report(raw.tell() / size))
    except _DAMAGE as error:
        raise InputError(f"it is cut short, damaged or unreadable ({first_line(error)}). {FETCH_AGAIN}") from error


def choose_file(names: list[str], member: str | None) -> str:
    """The one vector file among the names in an archive or a repo."""
    if member:
        if member not in names:
            raise InputError(f"it holds no {member}, only {first_few(names, 20)}.")
        return member
    files = vector_files(names)
    if len(files) != 1:
        raise InputError(
            f"it holds several files: {first_few(files, 20)}. Choose one with --member."
            if files
            else "it holds no vector file."
        )
    return files[0]


def vector_files(names: list[str]) -> list[str]:
    return [name for name in names if not _is_paperwork(PurePosixPath(name))]


def _is_paperwork(name: PurePosixPath) -> bool:
    hidden = any(part.startswith((".", "__MACOSX")) for part in name.parts)
    documents = name.name.lower().startswith(("readme", "licen", "copying"))
    return (
        hidden or documents or name.suffix.lower() in (".md", ".json", ".npy", ".npz", ".py", ".pdf", ".png", ".html")
    )


def _zip_member(raw: Any, member: str | None, member_prefix: str) -> Any:
    try:
        archive = zipfile.ZipFile(raw)
        names = {member_prefix + entry.filename: entry for entry in archive.infolist() if not entry.is_dir()}
        return archive.open(names[choose_file(list(names), member and member_prefix + member)])
    except InputError:
        raise
    except (RuntimeError, ValueError) as error:
        raise InputError(f"its zip member cannot be read ({first_line(error)}). Unpack it first.") from error
