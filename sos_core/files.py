"""Writes that happen whole or not at all, so that a crash never damages an earlier file."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sos_core.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error


def _draft_beside(target: Path) -> Path:
    # The same folder makes the rename atomic; the random name keeps two runs apart.
    return target.with_name(f".sos-bias-{uuid.uuid4().hex}.tmp")


def check_writable(path: PathLike) -> None:
    """Fail now, and not after the long work, if no file can be written at `path`."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file. Give a file name.")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only. Choose another name.")
    with _writing(path), tempfile.TemporaryFile(dir=target.parent, buffering=0) as probe:
        probe.write(b"0")


def write_atomically(path: PathLike, text: str) -> None:
    check_writable(path)
    target = Path(path).resolve()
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
    target = Path(path).resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{path} already exists and is never overwritten. Choose a new folder.")
    draft = _draft_beside(target)
    try:
        with _writing(path):
            draft.mkdir(parents=True)
            yield draft
            draft.replace(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
