"""Compute the results that the demo opens on."""

from sos_app.demo.examples import FOLDER, MODELS
from sos_bias_metric import score

for model in MODELS:
    score(model).save(FOLDER / f"{model}.json")
