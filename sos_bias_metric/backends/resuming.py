"""Saving answers as they come, around any backend, so that a stopped run goes on from where it was."""

import logging
import shutil
import time
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import numpy as np

from sos_bias_metric.backends.protocol import Answers, AnswerSheet, Backend, HowAnswered
from sos_bias_metric.backends.requests import Requests
from sos_core.errors import InputError
from sos_core.provenance import content_hash
from sos_core.results.run_key import RunKey

logger = logging.getLogger(__name__)

_SAVE_EVERY_SECONDS = 2.0
_ABANDONED_AFTER_SECONDS = 30 * 24 * 3600


def unfinished_runs_folder() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE) / "sos-bias" / "unfinished"


@contextmanager
def resuming(backend: Backend, key: RunKey) -> Iterator[Backend]:
    """The saved work goes when the block ends, unless it was cut short."""
    saved = _ResumingBackend(backend, unfinished_runs_folder() / key.digest)
    if saved.folder.exists():
        logger.warning(f"Going on from the work saved in {saved.folder}.")
    try:
        yield saved
    except InputError:
        saved.discard()
        raise
    except BaseException:
        saved.save()
        if saved.folder.exists():
            logger.warning(f"The work so far is saved in {saved.folder}. The same run goes on from there.")
        raise
    saved.discard()


class _Journal:
    """The answers to one set of requests. Its files are named by the requests, so they fit no others."""

    def __init__(self, requests: Requests) -> None:
        self._requests, self._name = requests, ""
        self.unsaved: list[Answers] = []

    @property
    def name(self) -> str:
        # Only on demand, since a short run never saves anything.
        self._name = self._name or content_hash(msgspec.msgpack.encode(self._requests))
        return self._name

    def read(self, folder: Path) -> Iterator[Answers]:
        for path in folder.glob(f"{self.name}-*.npz") if folder.exists() else ():
            # A file that a kill cut short fails its checksum, and that work is done again.
            with suppress(OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile), np.load(path) as saved:
                answers = Answers(saved["numbers"], saved["values"])
                yield answers

    def write(self, folder: Path) -> None:
        if self.unsaved:
            numbers, values = (np.concatenate(parts) for parts in zip(*self.unsaved, strict=True))
            self.unsaved = []
            folder.mkdir(parents=True, exist_ok=True)
            np.savez(folder / f"{self.name}-{uuid.uuid4().hex}.npz", numbers=numbers, values=values)


class _ResumingBackend:
    def __init__(self, backend: Backend, folder: Path) -> None:
        self._backend, self.folder = backend, folder
        self._journals: list[_Journal] = []
        self._saved_at, self._can_save = time.monotonic(), True

    def answer(self, requests: Requests, sheet: AnswerSheet) -> HowAnswered:
        journal = _Journal(requests)
        for answers in list(journal.read(self.folder)):
            sheet.fill(answers)
        self._journals.append(journal)
        sheet.listeners.append(self._note)
        return self._backend.answer(requests, sheet)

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

    def _note(self, answers: Answers) -> None:
        self._journals[-1].unsaved.append(answers)
        if time.monotonic() - self._saved_at >= _SAVE_EVERY_SECONDS:
            self.save()
