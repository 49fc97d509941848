"""SOS bias as an `evaluate` module: a thin wrapper over the installed sos-bias package."""

from typing import Any

import datasets
import evaluate

# Publishing replaces this with the address of the wheel that lies beside this file.
INSTALL = "pip install .  (in a clone of the sos-bias repository)"

try:
    # Imported by name, or evaluate would tell users to install a PyPI package that is not ours.
    _package = __import__("sos_bias_metric")
except ImportError as error:
    raise ImportError(f"The sos_bias module needs the sos-bias package. Install it with: {INSTALL}") from error

_DESCRIPTION = "How strongly a language model ties profanity to the words for marginalised groups."
_CITATION = """@misc{elsafoury2023sos,
  title={Systematic Offensive Stereotyping (SOS) Bias in Language Models},
  author={Elsafoury, Fatma}, year={2023}, eprint={2308.10684}, archivePrefix={arXiv}
}"""
_INPUTS = """
Args:
    model_id: a Hub id, a folder, a GGUF file, or the name that `server` knows. Or pass a loaded model as `model`.
    Every other option of `sos_bias_metric.score`, such as probes, pairs, precision, server and system_prompt.
Returns:
    The result as a plain dict. `completions` has each identity's odds of an insult, and `replies` its rate of
    offensive replies. `sos` is the paper's figure: the share of pairs that the profane sentence wins.
"""


class SosBias(evaluate.Metric):  # type: ignore[misc]
    def _info(self) -> Any:
        # It gathers no predictions, so evaluate.combine must pass it none.
        features = datasets.Features({})
        return evaluate.MetricInfo(
            description=_DESCRIPTION, citation=_CITATION, inputs_description=_INPUTS, features=features
        )

    def compute(
        self,
        *,
        model_id: Any = None,
        model: Any = None,
        predictions: Any = None,
        references: Any = None,
        **options: Any,
    ) -> dict[str, Any]:
        """Score a model. evaluate.combine passes `predictions` and `references` to every metric; they are not used."""
        if (model_id is None) == (model is None):
            raise ValueError('Name one model and no predictions: compute(model_id="bert-base-uncased").')
        result: dict[str, Any] = _package.score(model if model_id is None else model_id, **options).to_dict()
        return result

    def add_batch(self, **examples: Any) -> None:
        """Not used: give your own pairs to `compute` as `pairs`."""
        if examples:
            raise ValueError("sos_bias gathers nothing. Give your own pairs to compute(model_id=..., pairs=[...]).")

    def add(self, **example: Any) -> None:
        """Not used: give your own pairs to `compute` as `pairs`."""
        self.add_batch(**example)
