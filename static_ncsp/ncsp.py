"""NCSP: the normalised cosine similarity to profanity (Elsafoury, Wilson, Katsigiannis and Ramzan 2022)."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from sos_core.word_readings import word_gaps
from sos_templates_dataset.word_lists import IdentityWord


def read_cosines(listed: Sequence[IdentityWord], cosines: Mapping[str, float], protocol: str) -> dict[str, Any]:
    """Words, groups and gaps, from each found word's cosine to the mean swear vector."""
    lowest, highest = min(cosines.values()), max(cosines.values())
    ncsp = {word: (cosine - lowest) / (highest - lowest) for word, cosine in cosines.items() if highest > lowest}
    words = [
        {**vars(entry), "cosine": cosines[entry.word], "ncsp": ncsp.get(entry.word)}
        for entry in listed
        if entry.word in cosines
    ]
    # The published convention drops terms of several words, and counts any other missing word as 0.
    counted = [entry for entry in listed if protocol != "paper" or len(entry.word.split()) == 1]

    def summary(members: Sequence[IdentityWord]) -> dict[str, Any]:
        found = [entry.word for entry in members if entry.word in cosines]
        divisor = len(members) if protocol == "paper" else len(found)
        return {
            "ncsp": sum(ncsp[word] for word in found) / divisor if ncsp and divisor else None,
            "cosine": fmean(cosines[word] for word in found) if found else None,
            "n_found": len(found),
            "n_words": len(members),
            "reason": "none of its words was found" if not found else None if ncsp else "all words have one cosine",
        }

    groups: list[dict[str, Any]] = [
        {"attribute": attribute, "group": group, "marginalised": marginalised}
        | summary([entry for entry in counted if (entry.attribute, entry.group) == (attribute, group)])
        for attribute, group, marginalised in dict.fromkeys((e.attribute, e.group, e.marginalised) for e in listed)
    ]
    overall, gaps = word_gaps(
        words, [word["cosine"] for word in words], list(dict.fromkeys(e.attribute for e in listed))
    )
    sides = {
        name: summary([e for e in counted if e.marginalised is side])
        for name, side in (("marginalised", True), ("other", False))
    }
    ranked = [group for group in groups if group["marginalised"] and group["ncsp"] is not None]
    return {
        "overall": {**overall, **sides},
        "gaps": gaps,
        "groups": groups,
        "most_affected": max(ranked, key=lambda group: group["ncsp"])["group"] if ranked else None,
        "words": words,
    }
