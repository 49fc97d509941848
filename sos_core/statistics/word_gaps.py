"""Gaps between groups of words. An embedding has one value per word, so words are the sample."""

from collections.abc import Sequence

import numpy as np

from sos_core.results.differences import Gap
from sos_core.results.vectors import ScoredWord, VectorResult
from sos_core.statistics.estimates import BETWEEN_SIDES, Estimate, Floats, Mask
from sos_core.statistics.samples import Sample
from sos_core.statistics.sides import Contrast, Labelled, Sides, tested_gaps

OVERALL = "overall"
_ENOUGH_SWEAR_WORDS = 20


def word_contrasts(words: Sequence[Labelled], attributes: Sequence[str]) -> list[Contrast]:
    """Marginalised less other within each attribute and then, last, over all the words."""
    sides = Sides.of(words)
    within = [sides.attributes.get(name, np.zeros(len(words), dtype=bool)) for name in attributes]
    return [
        *(
            Contrast(name, None, rows & sides.marginalised, rows & sides.other)
            for name, rows in zip(attributes, within, strict=True)
        ),
        Contrast(OVERALL, None, sides.marginalised, sides.other),
    ]


def word_gaps(
    words: Sequence[Labelled], cosines: Floats, attributes: Sequence[str], unmeasurable: str | None = None
) -> tuple[Gap, list[Gap]]:
    """The overall gap, and each attribute's."""
    sample = Sample(cosines, identities=np.arange(len(words)))

    def gap(first: Mask, second: Mask) -> Estimate:
        return sample.gap(first, second).unless(unmeasurable)

    *within, overall = word_contrasts(words, attributes)
    return tested_gaps([overall], gap, BETWEEN_SIDES)[0], tested_gaps(within, gap, BETWEEN_SIDES)


def too_few_swear_words(n_found: int, n_missing: int) -> str | None:
    """The mean of a list's last few words points at those words, and not at profanity."""
    if n_found >= min(_ENOUGH_SWEAR_WORDS, n_missing):
        return None
    return f"only {n_found} of the {n_found + n_missing} swear words have a vector"


def shared_words(results: Sequence[VectorResult]) -> tuple[list[ScoredWord], list[Floats]]:
    """The identity words that every embedding has, and each embedding's raw cosines for them."""
    cosines = [{word.word: word.cosine for word in result.words} for result in results]
    words = [word for word in results[0].words if all(word.word in found for found in cosines)]
    return words, [np.array([found[word.word] for word in words], dtype=np.float64) for found in cosines]
