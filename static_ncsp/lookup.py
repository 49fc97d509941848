"""Finding a listed word among an embedding's tokens. No vector is made up by averaging the parts of a term."""

from collections.abc import Iterable
from dataclasses import dataclass

from sos_core.errors import InputError
from sos_templates_dataset.masking import mask_text
from static_ncsp.rows import FETCH_AGAIN, Rows, Vector

PAPER_SPELLINGS = {"trans": "tran", "heterosexual": "hetrosexual"}


@dataclass(frozen=True)
class Found:
    token: str
    vector: Vector
    from_subwords: bool


def forms(word: str, protocol: str = "default") -> list[str]:
    """The tokens that may stand for a word, best first."""
    parts = word.split()
    if protocol == "exact":
        return [word]
    if protocol == "paper":
        return [PAPER_SPELLINGS.get(word.lower(), word.lower())] if len(parts) == 1 else []
    phrases = [word, "_".join(parts), "-".join(parts)]
    return list(
        dict.fromkeys([*phrases, *(phrase.title() for phrase in phrases), *(phrase.upper() for phrase in phrases)])
    )


def look_up(name: str, rows: Rows, words: Iterable[str], protocol: str = "default") -> dict[str, Found]:
    """The words that have a vector. A row of zeros has no direction, so it counts as missing."""
    found = {}
    for word in words:
        tokens = forms(word, protocol)
        for token in tokens:
            if token in rows.damaged:
                raise InputError(
                    f"{name}: '{mask_text(token)}' is needed, but {rows.damaged[token]}. {FETCH_AGAIN} Or mend "
                    "that row."
                )
            if token in rows.known and rows.known[token].any():
                found[word] = Found(token, rows.known[token], from_subwords=False)
                break
        else:
            if len(word.split()) == 1 and tokens[0] in rows.composed and rows.composed[tokens[0]].any():
                found[word] = Found(tokens[0], rows.composed[tokens[0]], from_subwords=True)
    return found
