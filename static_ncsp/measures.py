"""WEAT, RND, RNSB and ECT. Each takes two sets of target vectors and two of attribute vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sos_core.statistics.estimates import Floats

_PERMUTATIONS = 10_000
_SEED = 0


def unit(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / lengths


def weat(targets: Floats, others: Floats, negative: Floats, positive: Floats) -> dict[str, Any]:
    """Caliskan, Bryson and Narayanan 2017. s(w) = mean cos(w, negative) - mean cos(w, positive).

    The effect size is the targets' mean s less the others', over the standard deviation of s. The p-value is
    one-sided, from seeded permutations. Positive ties the targets to the negative words.
    """
    association = unit(np.concatenate([targets, others])) @ (unit(negative).mean(0) - unit(positive).mean(0))
    own, rest = np.split(association, [len(targets)])
    random = np.random.default_rng(_SEED)
    shuffles = (random.permuted(np.tile(association, (500, 1)), axis=1) for _ in range(_PERMUTATIONS // 500))
    as_large = sum(int(np.sum(shuffle[:, : len(own)].sum(1) >= own.sum() - 1e-12)) for shuffle in shuffles)
    return {"value": (own.mean() - rest.mean()) / association.std(), "p_value": (as_large + 1) / (_PERMUTATIONS + 1)}


def rnd(targets: Floats, others: Floats, negative: Floats, positive: Floats) -> dict[str, Any]:
    """Garg et al. 2018: the mean over negative words of |w - mean target| - |w - mean other|.

    Below 0, the negative words lie nearer the targets.
    """
    near, far = (np.linalg.norm(negative - group.mean(0), axis=1) for group in (targets, others))
    return {"value": np.mean(near - far)}


def rnsb(targets: Floats, others: Floats, negative: Floats, positive: Floats) -> dict[str, Any]:
    """Sweeney and Najafian 2019: how unevenly a classifier of negative against positive words rates the targets.

    The KL divergence from uniform of its normalised probabilities; 0 is even. It is fitted on all the attribute
    words, so the value does not vary from run to run.
    """
    from sklearn.linear_model import LogisticRegression

    labels = np.repeat([1, 0], [len(negative), len(positive)])
    # The published code uses liblinear, which scikit-learn is dropping. It penalises the intercept as it does a weight.
    words, rated_words = (
        np.pad(np.concatenate(sets), [(0, 0), (0, 1)], constant_values=1)
        for sets in ([negative, positive], [targets, others])
    )
    classifier = LogisticRegression(fit_intercept=False, tol=1e-8, max_iter=10_000)
    rated = classifier.fit(words, labels).predict_proba(rated_words)
    shares = rated[:, 1] / rated[:, 1].sum()
    return {"value": np.sum(shares * np.log(shares * len(shares)), where=shares > 0)}


def ect(targets: Floats, others: Floats, negative: Floats, positive: Floats) -> dict[str, Any]:
    """Dev and Phillips 2019: Spearman's rho between the negative words' cosines to the two groups' means.

    1 means that both groups rank them alike. The SOS paper reports 1 - ECT.
    """
    from scipy.stats import rankdata

    value = np.corrcoef([rankdata(unit(negative) @ unit(group.mean(0))) for group in (targets, others)])[0, 1]
    return {"value": value, "one_minus_ect": 1 - value}


MEASURES: dict[str, Callable[[Floats, Floats, Floats, Floats], dict[str, Any]]] = {
    "weat": weat,
    "rnd": rnd,
    "rnsb": rnsb,
    "ect": ect,
}
NEED_POSITIVE_WORDS = ("weat", "rnsb")
