"""Scoring several models into a folder, so that a rerun skips those that are done."""

import gc
import inspect
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sos_bias_metric.loading.checkpoints import Checkpoint, checkpoint_name
from sos_bias_metric.options import Options
from sos_bias_metric.processes import all_or_none, exchange, is_main_process
from sos_bias_metric.scoring import score, score_with
from sos_core import InputError, load_result
from sos_core.files import PathLike, check_writable
from sos_core.provenance import content_hash
from sos_core.results.language_model import LanguageModelResult
from sos_core.results.record import check_result_place

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    model: str
    path: Path
    result: LanguageModelResult | InputError
    was_done: bool = False


def score_into_folder(models: Sequence[str], folder: PathLike, **options: Any) -> Iterator[Outcome]:
    """Each model's result, or why it has none. `options` are `score`'s.

    The file under a model's name is always that of the latest run. Any other is kept as earlier-NAME-HASH.json.
    """
    if Path(folder).is_file() or Path(folder).suffix.lower() == ".json":
        raise InputError(f"Several models need a folder for their results, and {folder} names a file.")
    arguments = inspect.signature(score).bind(models, **options)
    arguments.apply_defaults()
    checked = Options.of(arguments.arguments)
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = _paths(models, Path(folder), checked.name)
    with all_or_none():
        for path in paths.values() if is_main_process() else ():
            check_result_place(path, "language_model")
    for model, path in paths.items():
        try:
            with all_or_none():
                outcome = _score_one(model, path, checked)
        except InputError as error:
            if is_main_process():
                _set_aside(path)
            outcome = Outcome(model, path, error)
        yield outcome
        gc.collect()


def _paths(models: Sequence[str], folder: Path, name: str | None) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for model in dict.fromkeys(models):
        stem = re.sub(r"[^\w.-]", "_", (name or checkpoint_name(model)).replace("/", "--"))
        # Two runs of a training may each hold a checkpoint-500, and some disks ignore case.
        taken = {path.name.casefold() for path in paths.values()}
        files = (f"{stem}.json", *(f"{stem}-{count}.json" for count in range(2, len(models) + 2)))
        paths[model] = folder / next(file for file in files if file.casefold() not in taken)
    return paths


def _score_one(model: str, path: Path, options: Options) -> Outcome:
    # Nothing shows for sure that a server still runs the same model, so it is never skipped.
    source: Checkpoint | str = model
    digest = None
    if options.server is None:
        source = Checkpoint.find(model, options.revision, options.trust_remote_code)
        from sos_bias_metric.loading.models import identify

        identity = identify(source, options.tokenizer, options.precision, options.device)
        digest = options.run.key(identity.key, options.engine).digest
    # Machines need not share a disk, so the main process alone looks at the folder.
    if done := exchange(_bring_forward(path, digest) if is_main_process() else None)[0]:
        return Outcome(model, path, done, was_done=True)
    result = score_with(source, options)
    if is_main_process():
        result.save_or_keep_elsewhere(path)
    return Outcome(model, path, result)


def _bring_forward(path: Path, digest: str | None) -> LanguageModelResult | None:
    """Leave this run's result at `path` if the folder has it, and otherwise nothing."""
    for candidate in (path, *path.parent.glob(f"earlier-{path.stem}-*.json")):
        with suppress(InputError):
            result = load_result(candidate)
            if digest and isinstance(result, LanguageModelResult) and result.provenance.run_key == digest:
                if candidate != path:
                    _set_aside(path)
                    candidate.replace(path)
                return result
    _set_aside(path)
    check_writable(path)
    return None


def _set_aside(path: Path) -> None:
    if path.is_file():
        earlier = path.replace(path.with_name(f"earlier-{path.stem}-{content_hash(path.read_bytes())}.json"))
        logger.warning(f"{path} is from another run, and is now {earlier}.")
