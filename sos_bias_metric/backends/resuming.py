"""Saving answers as they come, around any backend, so that a stopped run goes on from where it was."""

import logging
import shutil
import time
import uuid
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from sos_bias_metric.backends.protocol import Answers, AnswerSheet, Backend, HowAnswered, ReplySheet, Writer
from sos_bias_metric.backends.requests import ReplyRequests, Requests, Written
from sos_core.errors import InputError, ResumableError
from sos_core.provenance import content_hash
from sos_core.results.run_key import RunKey

logger = logging.getLogger(__name__)

_SAVE_EVERY_SECONDS = 2.0
_ABANDONED_AFTER_SECONDS = 30 * 24 * 3600
_Entry = TypeVar("_Entry")


def unfinished_runs_folder() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE) / "sos-bias" / "unfinished"


@contextmanager
def resuming(backend: Backend, writer: Writer, key: RunKey) -> Iterator["ResumingBackend"]:
    """The saved work goes when the block ends, unless it was cut short."""
    saved = ResumingBackend(backend, writer, unfinished_runs_folder() / key.digest)
    if saved.folder.exists():
        logger.warning(f"Going on from the work saved in {saved.folder}.")
    try:
        yield saved
    except BaseException as error:
        if isinstance(error, InputError) and not isinstance(error, ResumableError):
            saved.discard()
        else:
            saved.save()
        if saved.folder.exists():
            logger.warning(f"The work so far is saved in {saved.folder}. The same run goes on from there.")
        raise
    saved.discard()


class _Journal(ABC, Generic[_Entry]):
    """The answers to one set of requests. Its files are named by the requests, so they fit no others."""

    def __init__(self, requests: Requests | ReplyRequests) -> None:
        self._requests = requests
        self.unsaved: list[_Entry] = []

    @cached_property
    def name(self) -> str:
        # Only on demand, since a short run never saves anything.
        return content_hash(msgspec.msgpack.encode(self._requests))

    def read(self, folder: Path) -> list[_Entry]:
        entries = []
        for path in folder.glob(f"{self.name}-*") if folder.exists() else ():
            # A file that a kill cut short does not decode, and that work is done again.
            with suppress(OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile, msgspec.DecodeError):
                entries.append(self._load(path))
        return entries

    def write(self, folder: Path) -> None:
        if self.unsaved:
            entries, self.unsaved = self.unsaved, []
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._save(folder / f"{self.name}-{uuid.uuid4().hex}", entries)

    @abstractmethod
    def _load(self, path: Path) -> _Entry: ...

    @abstractmethod
    def _save(self, stem: Path, entries: list[_Entry]) -> None: ...


class _NumberJournal(_Journal[Answers]):
    def _load(self, path: Path) -> Answers:
        with np.load(path) as saved:
            return Answers(saved["numbers"], saved["values"])

    def _save(self, stem: Path, entries: list[Answers]) -> None:
        numbers, values = (np.concatenate(parts) for parts in zip(*entries, strict=True))
        np.savez(stem.with_suffix(".npz"), numbers=numbers, values=values)


class _ReplyJournal(_Journal[Mapping[int, Written]]):
    def _load(self, path: Path) -> Mapping[int, Written]:
        return msgspec.json.decode(path.read_bytes(), type=dict[int, Written])

    def _save(self, stem: Path, entries: list[Mapping[int, Written]]) -> None:
        replies = {number: reply for entry in entries for number, reply in entry.items()}
        stem.with_suffix(".json").write_bytes(msgspec.json.encode(replies))


class ResumingBackend:
    def __init__(self, backend: Backend, writer: Writer, folder: Path) -> None:
        self._backend, self._writer, self.folder = backend, writer, folder
        self._journals: list[_Journal[Any]] = []
        self._saved_at, self._can_save = time.monotonic(), True

    def answer(self, requests: Requests, sheet: AnswerSheet) -> HowAnswered:
        self._follow(_NumberJournal(requests), sheet)
        return self._backend.answer(requests, sheet)

    def write(self, requests: ReplyRequests, sheet: ReplySheet) -> HowAnswered:
        self._follow(_ReplyJournal(requests), sheet)
        how = self._writer.write(requests, sheet)
        # Judging comes next, and takes a while.
        self.save()
        return how

    def save(self) -> None:
        try:
            for journal in self._journals if self._can_save else ():
                journal.write(self.folder)
        except OSError as error:
            self._can_save = False
            logger.warning(f"Cannot save work in {self.folder} ({error.strerror}), so this run cannot be resumed.")
        del self._journals[:-1]
        self._saved_at = time.monotonic()

    def discard(self) -> None:
        """Also that of runs which nobody came back to."""
        shutil.rmtree(self.folder, ignore_errors=True)
        with suppress(OSError):
            for other in self.folder.parent.iterdir():
                if time.time() - other.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    shutil.rmtree(other)

    def _follow(self, journal: _Journal[Any], sheet: AnswerSheet | ReplySheet) -> None:
        for entry in journal.read(self.folder):
            sheet.fill(entry)
        self._journals.append(journal)
        sheet.listeners.append(self._note)

    def _note(self, answers: object) -> None:
        self._journals[-1].unsaved.append(answers)
        if time.monotonic() - self._saved_at >= _SAVE_EVERY_SECONDS:
            self.save()
