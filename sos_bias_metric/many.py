"""Scoring several models into a folder, so that a rerun skips those that are done."""

import gc
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from sos_bias_metric.checkpoints import Checkpoint
from sos_bias_metric.devices import is_main_process, main_process_says
from sos_bias_metric.result_fields import run_signature
from sos_bias_metric.scoring import score
from sos_core import InputError, Result, load_result
from sos_core.files import PathLike, check_writable
from sos_core.provenance import content_hash
from sos_templates_dataset import load_pairs


def score_into_folder(
    models: Sequence[str], folder: PathLike, **options: Any
) -> Iterator[tuple[str, Result | InputError, bool]]:
    """For each model: its result or why there is none, and whether it was already done. `options` are `score`'s."""
    if Path(folder).is_file() or Path(folder).suffix.lower() == ".json":
        raise InputError(f"Several models need a folder for their results, and {folder} names a file.")
    pair_set = load_pairs(options.get("pairs", "default"))
    Path(folder).mkdir(parents=True, exist_ok=True)
    for model in dict.fromkeys(models):
        try:
            checkpoint = Checkpoint.find(model, options.get("revision"), options.get("trust_remote_code", False))
            wanted = run_signature(
                checkpoint.name,
                checkpoint.full_revision(),
                pair_set,
                options.get("method", "pll"),
                options.get("precision", "fp32"),
            )
            path, result = main_process_says(_place(Path(folder), checkpoint.name, wanted))
            was_done = result is not None and ("robustness" in result or not options.get("robustness"))
            if not was_done:
                check_writable(path)
                result = score(checkpoint, **options)
                if is_main_process():
                    result.save(path)
                gc.collect()
        except InputError as error:
            yield model, error, False
        else:
            yield model, result, was_done


def _place(folder: Path, name: str, signature: str) -> tuple[Path, Any]:
    """The file for this run, and its result if that is there. Another run's result is never replaced."""
    stem = re.sub(r"[^\w.-]", "_", name.replace("/", "--"))
    paths = [folder / f"{stem}.json", folder / f"{stem}-{content_hash(signature)}.json"]
    for path in paths:
        with suppress(InputError):
            # A quantised checkpoint only shows that it is one once it is loaded.
            if (result := load_result(path)).signature.replace("quantised+", "") == signature:
                return path, result
    return paths[paths[0].exists()], None
