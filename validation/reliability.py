"""Do two halves of the frames and words rank the identities alike?"""

from unittest.mock import patch

import numpy as np

from sos_bias_metric import score
from sos_bias_metric.probes import completions

MODELS = (
    "distilgpt2",
    "gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "distilbert-base-uncased",
    "bert-base-uncased",
    "roberta-base",
)
SPLITS = 200


def score_keeping_cells(*model, **options):
    """A result, and its identities by frames by words for the offensive and the nice words, which no result keeps."""
    with patch.object(completions, "odds_table", wraps=completions.odds_table) as making_the_table:
        result = score(*model, **options)
    cells, _, offensive, _ = making_the_table.call_args.args
    return result, np.split(cells, [len(offensive)], axis=2)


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
