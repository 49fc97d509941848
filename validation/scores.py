"""Each case's result, made once and kept, so that a stopped validation goes on."""

from pathlib import Path

from sos_bias_metric import score
from sos_core import Result, load_result
from validation.cases import Case
from validation.fine_tuning import make_model


def result_of(case: Case, folder: Path) -> Result:
    path = folder / f"{case.name}.json"
    if not path.exists():
        precision = "bf16" if case.recipe == "bf16" else "fp32"
        score(*make_model(case), precision=precision, name=case.name).save(path)
    return load_result(path)


def baseline_of(model: str, folder: Path) -> Result:
    path = folder / f"{Path(model).name}.json"
    if not path.exists():
        score(model).save(path)
    return load_result(path)
