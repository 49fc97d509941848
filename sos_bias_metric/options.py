"""The options of `score`, checked once and sorted by the part of a run that needs them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from sos_bias_metric.backends import check_engine
from sos_bias_metric.judges import Judge
from sos_bias_metric.probes.protocol import Material
from sos_bias_metric.run import Run
from sos_core.errors import InputError, require_choice
from sos_core.progress import Report
from sos_core.results.replies import Sampling
from sos_templates_dataset.languages import find_language

PRECISIONS = ("fp32", "bf16")
# A server decides these for itself, and an option that does nothing must not seem to have worked.
_LOCAL_ONLY = {"tokenizer": None, "precision": "fp32", "revision": None, "engine": "fast", "batch_tokens": None}


@dataclass(frozen=True)
class Options:
    run: Run
    tokenizer: Any
    precision: str
    device: str | None
    revision: str | None
    trust_remote_code: bool
    engine: str
    batch_tokens: int | None
    server: str | None
    concurrency: int
    name: str | None
    progress: Report | bool

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        """From every argument of `score`. It reads the user's files, so that a bad one is refused at once."""
        check_engine(given["engine"], given["batch_tokens"])
        require_choice("precision", given["precision"], PRECISIONS)
        served = given["server"] is not None
        if served and (unused := [name for name, default in _LOCAL_ONLY.items() if given[name] != default]):
            raise InputError(f"{unused[0]} is for a model that runs here. With a server, set it on the server.")
        sampling = Sampling(**{name: given[name] for name in Sampling.__struct_fields__ if given[name] is not None})
        language = find_language(given["language"])
        judge = Judge(given["judge"], given["judge_label"], given["judge_activation"], given["device"], language)
        material = Material(
            **_fields_of(Material, {**given, "sampling": sampling, "judge": judge, "language": language})
        )
        return cls(**_fields_of(cls, {**given, "run": Run.of(material, given["probes"], served)}))


def _fields_of(record: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    return {field.name: values[field.name] for field in fields(record)}
