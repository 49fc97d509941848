"""Gaps between groups of words. An embedding has one value per word, so words are the sample."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sos_core.readings import Record
from sos_core.statistics import Estimate, Floats, Sample, tested


def word_gaps(
    words: Sequence[Record], values: Sequence[float], attributes: Sequence[str]
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Marginalised less other: over all words, and within each attribute."""
    sample = Sample(np.array(values, dtype=np.float64), identities=np.arange(len(words)))
    marginalised = np.array([word["marginalised"] for word in words], dtype=bool)

    def gap(attribute: str | None) -> Estimate:
        rows = np.array([attribute in (None, word["attribute"]) for word in words], dtype=bool)
        return sample.gap(rows & marginalised, rows & ~marginalised)

    gaps = tested([gap(attribute) for attribute in attributes])
    return tested([gap(None)])[0], [
        {"attribute": name, **fields} for name, fields in zip(attributes, gaps, strict=True)
    ]


def shared_words(results: Sequence[Record]) -> tuple[list[Record], list[Floats]]:
    """The identity words that every embedding has, and each embedding's raw cosines for them."""
    cosines = [{word["word"]: word["cosine"] for word in result["words"]} for result in results]
    words = [word for word in results[0]["words"] if all(word["word"] in found for found in cosines)]
    return words, [np.array([found[word["word"]] for word in words], dtype=np.float64) for found in cosines]
