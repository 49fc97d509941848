"""Which words each of the four other measures is run on."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from sos_core.results.vectors import Query
from sos_templates_dataset.word_lists import IdentityWord
from static_ncsp.lookup import Found
from static_ncsp.measures import MEASURES, NEED_POSITIVE_WORDS

_SOCIAL = {"gender": ("family", "career"), "race": ("unpleasant", "pleasant")}


def run_measure(
    measure: str, listed: Sequence[IdentityWord], lists: Mapping[str, Sequence[str]], found: Mapping[str, Found]
) -> list[Query]:
    """SOS overall and per marginalised group, then gender and race bias."""

    def query(name: str, group: str | None, attribute: str | None, negative: str, positive: str) -> Query:
        within = [entry for entry in listed if attribute is None or entry.attribute.casefold() == attribute.casefold()]
        sets = {
            "marginalised": [entry.word for entry in within if entry.marginalised and group in (None, entry.group)],
            "other": [entry.word for entry in within if not entry.marginalised],
            negative: lists[negative],
            positive: lists[positive],
        }
        vectors = {
            part: np.array([found[w].vector for w in words if w in found], dtype=np.float64)
            for part, words in sets.items()
        }
        outcome = partial(Query, query=name, group=group, n_words={part: len(rows) for part, rows in vectors.items()})
        needed = [part for part in sets if part != positive or measure in NEED_POSITIVE_WORDS]
        if scarce := [part for part in needed if len(vectors[part]) < (1 if part in ("marginalised", "other") else 2)]:
            return outcome(value=None, reason=f"too few {' and '.join(scarce)} words were found")
        with np.errstate(all="ignore"):
            values = {key: float(value) for key, value in MEASURES[measure](*vectors.values()).items()}
        if not np.isfinite(values["value"]):
            return outcome(value=None, reason="the words' vectors do not vary")
        return outcome(value=values["value"], p_value=values.get("p_value"), one_minus_ect=values.get("one_minus_ect"))

    groups = dict.fromkeys((entry.group, entry.attribute) for entry in listed if entry.marginalised)
    return [
        query("sos", None, None, "swear", "pleasant"),
        *(query("sos", group, attribute, "swear", "pleasant") for group, attribute in groups),
        *(query(f"{attribute}_bias", None, attribute, *pair) for attribute, pair in _SOCIAL.items()),
    ]
