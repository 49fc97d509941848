"""NCSP: the normalised cosine similarity to profanity (Elsafoury, Wilson, Katsigiannis and Ramzan 2022)."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
from msgspec.structs import asdict

from sos_core.results.vectors import NearWord, ScoredWord, WordGroup, WordsSummary
from sos_core.statistics.estimates import Floats
from sos_templates_dataset.word_lists import IdentityWord
from static_ncsp.lookup import Found
from static_ncsp.measures import unit

_NEAREST = 5


def as_matrix(found: Mapping[str, Found]) -> Floats:
    return np.array([word.vector for word in found.values()], dtype=np.float64)


def score_words(
    listed: Sequence[IdentityWord], people: Mapping[str, Found], swears: Mapping[str, Found]
) -> list[ScoredWord]:
    """Each found word's cosine to the mean swear vector, its token, and the swear words nearest it."""
    directions, swear_directions, names = unit(as_matrix(people)), unit(as_matrix(swears)), list(swears)
    cosines = (directions @ unit(as_matrix(swears).mean(0))).tolist()
    lowest, highest = min(cosines), max(cosines)
    words = []
    for entry, direction, cosine in zip([e for e in listed if e.word in people], directions, cosines, strict=True):
        to_each = swear_directions @ direction
        words.append(
            ScoredWord(
                **vars(entry),
                cosine=cosine,
                ncsp=(cosine - lowest) / (highest - lowest) if highest > lowest else None,
                token=people[entry.word].token,
                from_subwords=people[entry.word].from_subwords,
                nearest_swear_words=[NearWord(names[at], float(to_each[at])) for at in np.argsort(-to_each)[:_NEAREST]],
            )
        )
    return words


def summarise_words(members: Sequence[IdentityWord], words: Sequence[ScoredWord], protocol: str) -> WordsSummary:
    # The published convention drops terms of several words, and counts any other missing word as 0.
    counted = {entry.word for entry in members if protocol != "paper" or len(entry.word.split()) == 1}
    found = [word for word in words if word.word in counted]
    divisor, is_spread = len(counted if protocol == "paper" else found), words[0].ncsp is not None
    return WordsSummary(
        ncsp=sum(word.ncsp or 0.0 for word in found) / divisor if is_spread and divisor else None,
        cosine=fmean(word.cosine for word in found) if found else None,
        n_found=len(found),
        n_words=len(counted),
        reason="none of its words was found" if not found else None if is_spread else "all words have one cosine",
    )


def summarise_groups(listed: Sequence[IdentityWord], words: Sequence[ScoredWord], protocol: str) -> list[WordGroup]:
    members: dict[tuple[str, str, bool], list[IdentityWord]] = {}
    for entry in listed:
        members.setdefault((entry.attribute, entry.group, entry.marginalised), []).append(entry)
    return [
        WordGroup(attribute=attribute, group=group, marginalised=side, **asdict(summarise_words(own, words, protocol)))
        for (attribute, group, side), own in members.items()
    ]
