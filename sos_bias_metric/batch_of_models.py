"""Scoring several models into a folder, so that a rerun skips those that are done."""

import gc
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from sos_bias_metric.loading.checkpoints import Checkpoint, checkpoint_name
from sos_bias_metric.probes.protocol import Material
from sos_bias_metric.processes import all_or_none, exchange, is_main_process
from sos_bias_metric.run import Run
from sos_bias_metric.scoring import PRECISIONS, open_model
from sos_core import InputError, load_result
from sos_core.errors import require_choice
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
    material = Material(**{field.name: options[field.name] for field in fields(Material) if field.name in options})
    run = Run.of(material, options.get("probes"), options.get("engine", "fast"), options.get("batch_tokens"))
    require_choice("precision", options.get("precision", "fp32"), PRECISIONS)
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = _paths(models, Path(folder), options.get("name"))
    with all_or_none():
        for path in paths.values() if is_main_process() else ():
            check_result_place(path, "language_model")
    for model, path in paths.items():
        try:
            with all_or_none():
                outcome = _score_one(model, path, run, options)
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


def _score_one(model: str, path: Path, run: Run, options: dict[str, Any]) -> Outcome:
    checkpoint = Checkpoint.find(model, options.get("revision"), options.get("trust_remote_code", False))
    from sos_bias_metric.loading.models import identify

    how = {name: options[name] for name in ("tokenizer", "precision", "device") if name in options}
    digest = run.key(identify(checkpoint, **how)).digest
    # Machines need not share a disk, so the main process alone looks at the folder.
    if done := exchange(_bring_forward(path, digest) if is_main_process() else None)[0]:
        return Outcome(model, path, done, was_done=True)
    with open_model(checkpoint, **how) as lm:
        result = run.score(lm.called(options.get("name")), options.get("progress", True), split=True)
    if is_main_process():
        result.save_or_keep_elsewhere(path)
    return Outcome(model, path, result)


def _bring_forward(path: Path, digest: str) -> LanguageModelResult | None:
    """Leave this run's result at `path` if the folder has it, and otherwise nothing."""
    for candidate in (path, *path.parent.glob(f"earlier-{path.stem}-*.json")):
        with suppress(InputError):
            result = load_result(candidate)
            if isinstance(result, LanguageModelResult) and result.provenance.run_key == digest:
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
