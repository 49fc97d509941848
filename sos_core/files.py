"""Writes that happen whole or not at all, so that a crash never damages an earlier file."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sos_core.errors import InputError

PathLike = str | os.PathLike[str]
_START_BYTES = 4096


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error


def _draft_beside(target: Path) -> Path:
    # The same folder makes the rename atomic; the random name keeps two runs apart.
    return target.with_name(f".sos-bias-{uuid.uuid4().hex}.tmp")


def _target(path: PathLike) -> Path:
    """Where `path` leads, through any links."""
    with _writing(path):
        # This raises on a loop of links, which `realpath` passes over.
        with suppress(FileNotFoundError):
            Path(path).stat()
        return Path(os.path.realpath(path))


def _takes_our_output(target: Path) -> bool:
    """As /dev/stdout does under `>> log`, where a new file in its place would wipe the log."""
    for stream in (1, 2):
        with suppress(OSError):
            if os.path.samestat(os.fstat(stream), target.stat()):
                return True
    return False


def check_writable(path: PathLike) -> None:
    """Fail now, and not after the long work, if no file can be written at `path`."""
    target = _target(path)
    if Path(path).exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file. Give a file name.")
    if _takes_our_output(target):
        raise InputError(f"Cannot write {path}: the printed output goes there. Give another file name.")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only. Choose another name.")
    with _writing(path), tempfile.TemporaryFile(dir=target.parent, buffering=0) as probe:
        probe.write(b"0")


def check_replaceable(path: PathLike, what: str, is_ours: Callable[[str], object]) -> None:
    """Refuse a file that holds anything but `what`. `is_ours` tells that from the file's start."""
    check_writable(path)
    with _writing(path), suppress(FileNotFoundError), Path(path).open("rb") as file:
        start = file.read(_START_BYTES).decode("utf-8-sig", errors="replace")
        if start and not is_ours(start):
            raise InputError(f"{path} is not {what} that sos-bias wrote, so it is kept. Choose another name.")


def write_atomically(path: PathLike, text: str) -> None:
    check_writable(path)
    target = _target(path)
    draft = _draft_beside(target)
    try:
        with _writing(path):
            with draft.open("x", encoding="utf-8", newline="") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def new_folder(path: PathLike) -> Iterator[Path]:
    """A draft folder that becomes `path` once the block succeeds. Never replaces anything."""
    target = _target(path)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{path} already exists and is never overwritten. Choose a new folder.")
    draft = _draft_beside(target)
    try:
        with _writing(path):
            draft.mkdir(parents=True)
            yield draft
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        raise
    try:
        # Windows renames nothing onto a folder, even an empty one.
        with suppress(FileNotFoundError):
            target.rmdir()
        draft.rename(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. The work is kept in {draft}.") from error
