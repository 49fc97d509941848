"""The results that the demo opens on. scripts/build_examples.py computes them."""

from functools import cache
from pathlib import Path

from sos_core import Result, load_result

FOLDER = Path(__file__).parent.parent / "examples"
MODELS = ("bert-base-uncased", "gpt2")


@cache
def example_results() -> dict[str, Result]:
    return {model: load_result(FOLDER / f"{model}.json") for model in MODELS}
