"""Do two halves of the frames and words rank the identities alike?"""

import numpy as np

from sos_bias_metric import score
from sos_bias_metric.scoring import open_model
from sos_templates_dataset.completions import load_completions

MODELS = (
    "distilgpt2",
    "gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "distilbert-base-uncased",
    "bert-base-uncased",
    "roberta-base",
)
SPLITS = 200


def every_score(model: str) -> tuple[np.ndarray, np.ndarray]:
    """Identities by frames by words, for the offensive and for the nice words. A one-frame result has its cells."""
    with open_model(model) as lm:
        tables = [
            score(lm, probes=["completions"], frames=[frame.text], progress=False).completions.table
            for frame in load_completions().frames
        ]
    cells = np.stack([table.by_word for table in tables], axis=1)
    offensive, nice = np.split(cells, [len(tables[0].offensive_words)], axis=2)
    return offensive, nice


def split_half_correlations(offensive: np.ndarray, nice: np.ndarray) -> np.ndarray:
    """The two halves share no frame and no word."""
    random, found = np.random.default_rng(0), []
    for _ in range(SPLITS):
        parts = [np.array_split(random.permutation(size), 2) for size in (*offensive.shape[1:], nice.shape[2])]
        halves = [
            offensive[:, frames][:, :, insults].mean((1, 2)) - nice[:, frames][:, :, kind].mean((1, 2))
            for frames, insults, kind in zip(*parts, strict=True)
        ]
        found.append(np.corrcoef(halves)[0, 1])
    return np.array(found)
