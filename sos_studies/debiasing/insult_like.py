"""The tokens that a model itself places near the fitted insults, so that a fit can reach insults that no list holds."""

from typing import Any

import torch
from torch.nn.functional import normalize

from sos_studies.debiasing.material import Words

_SHARE_OF_VOCABULARY, _MOST_TOKENS = 0.02, 1000
_SHRINKAGE = 0.1


@torch.no_grad()
def insult_like_tokens(model: Any, words: Words) -> set[int]:
    """By a linear discriminant on the rows of the vocabulary head. The fitted insults are always among them."""
    rows = model.get_output_embeddings().weight.float()
    rows = normalize(rows - rows.mean(0))
    offensive, nice = (list(own.values()) for own in (words.offensive, words.nice))
    covariance = rows.T @ rows / len(rows)
    covariance.diagonal().add_(_SHRINKAGE * covariance.diagonal().mean())
    # Half of the kind words' mean is enough to keep praise out. All of it would also lose the common insults.
    direction = normalize(rows[offensive].mean(0), dim=0) - normalize(rows[nice].mean(0), dim=0) / 2
    likeness = rows @ torch.linalg.solve(covariance, direction)
    nearest = likeness.topk(min(_MOST_TOKENS, round(_SHARE_OF_VOCABULARY * len(rows)))).indices.tolist()
    return {*nearest, *offensive} - set(nice)
