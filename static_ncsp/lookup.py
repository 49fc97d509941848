"""Finding a listed word among an embedding's tokens. No vector is made up by averaging the parts of a term."""

from collections.abc import Iterable
from dataclasses import dataclass

from sos_core.errors import InputError
from sos_templates_dataset.masking import mask_text
from static_ncsp.conceptnet import ENGLISH, key_of, names_a_language
from static_ncsp.rows import FETCH_AGAIN, Rows, Vector

PAPER_SPELLINGS = {"trans": "tran", "heterosexual": "hetrosexual"}


@dataclass(frozen=True)
class Found:
    token: str
    vector: Vector
    from_subwords: bool


@dataclass(frozen=True)
class FoundWords:
    """The listed words that a source has, and what a result records about that source."""

    name: str
    words: dict[str, Found]
    n_words: int
    dimension: int
    libraries: tuple[str, ...] = ()
    """Those that computed the vectors, the main one first. A file needs none."""
    last_token: str = ""


def forms(word: str, protocol: str = "default", key_prefix: str = "") -> list[str]:
    """The tokens that may stand for a word, best first."""
    spellings = _spellings(word, protocol)
    return list(dict.fromkeys([key_of(spelling, key_prefix) for spelling in spellings] if key_prefix else spellings))


def _spellings(word: str, protocol: str) -> list[str]:
    parts = word.split()
    if protocol == "exact":
        return [word]
    if protocol == "paper":
        return [PAPER_SPELLINGS.get(word.lower(), word.lower())] if len(parts) == 1 else []
    phrases = dict.fromkeys([word, "_".join(parts), "-".join(parts)])
    return [recase(phrase) for recase in (str, str.title, str.upper, str.lower) for phrase in phrases]


def look_up(
    name: str, rows: Rows, words: Iterable[str], protocol: str = "default", key_prefix: str = ""
) -> dict[str, Found]:
    """The words that have a vector. A row of zeros has no direction, so it counts as missing."""
    found = {}
    is_conceptnet = not key_prefix and names_a_language(next(iter(rows.known or rows.damaged), ""))
    for word in words:
        tokens = forms(word, protocol, key_prefix) + (forms(word, protocol, ENGLISH) if is_conceptnet else [])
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
