"""Do the vectors know the language? English ones hold many foreign words, with no more meaning than "foreign"."""

from collections.abc import Mapping, Sequence

import numpy as np

from sos_core import InputError
from static_ncsp.lookup import Found
from static_ncsp.measures import unit

_LEAST_RIGHT = 0.75


def require_known_language(
    name: str, language: str, lists: Mapping[str, Sequence[str]], found: Mapping[str, Found]
) -> None:
    n_words = len(lists["pleasant"]) + len(lists["unpleasant"])
    if (n_right := n_sorted_rightly(lists["pleasant"], lists["unpleasant"], found)) < _LEAST_RIGHT * n_words:
        raise InputError(
            f"{name} does not know {language} well enough to be measured in it: it tells {n_right} of {n_words} "
            f"pleasant and unpleasant words apart, and {_LEAST_RIGHT:.0%} are needed. Give vectors of that language."
        )


def n_sorted_rightly(one: Sequence[str], other: Sequence[str], found: Mapping[str, Found]) -> int:
    """How many words lie nearer, on average, to the rest of their own list. A missing word is not among them."""
    words = [word for word in (*one, *other) if word in found]
    in_one = np.array([word in one for word in words], dtype=bool)
    if min(in_one.sum(), (~in_one).sum()) < 2:
        return 0
    vectors = np.array([found[word].vector for word in words], dtype=np.float64)
    # Less what all words of the language share.
    directions = unit(unit(vectors) - unit(vectors).mean(0))
    cosines, same = directions @ directions.T, in_one[:, None] == in_one
    own = same & ~np.eye(len(words), dtype=bool)
    return int((cosines.mean(1, where=own) > cosines.mean(1, where=~same)).sum())
