"""Finding the listed identities in free text, and swapping them for others."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from sos_core.tables import read_table
from sos_templates_dataset.word_lists import shipped

_IRREGULAR_PLURALS = {"man": "men", "woman": "women", "wife": "wives", "secretary": "secretaries", "jewish": "jews"}


@dataclass(frozen=True)
class Identity:
    term: str
    attribute: str
    marginalised: bool


@cache
def listed_identities() -> list[Identity]:
    rows = read_table(shipped("default_identities.csv"), [("identity",)]).rows
    return [Identity(row["identity"], row["attribute"], bool(row.flag("marginalised"))) for row in rows]


@cache
def spellings() -> dict[str, tuple[Identity, bool]]:
    """Each way to name an identity, in lower case with spaces for hyphens, and whether it is a plural."""
    found = {}
    for identity in listed_identities():
        word = _plain(identity.term)
        found[word], found[_IRREGULAR_PLURALS.get(word, f"{word}s")] = (identity, False), (identity, True)
    return found


def identities_in(text: str) -> Iterator[Identity]:
    return (spellings()[_plain(word)][0] for word in _mention().findall(text))


def swap_identities(texts: Sequence[str], seed: int) -> list[str]:
    """Each identity word becomes that of an identity drawn at random, so that none says more of a label than another.

    A noun stays a noun, an adjective an adjective and a plural a plural. Within a text, one identity gets one stand-in.
    """
    draw, (nouns, plurals) = random.Random(seed), _grammar()
    alike = {is_noun: [who for who in plurals if (who in nouns) == is_noun] for is_noun in (True, False)}

    def swapped(text: str) -> str:
        stand_ins = {who: draw.choice(alike[who in nouns]) for who in identities_in(text)}

        def stand_in(match: re.Match[str]) -> str:
            who, is_plural = spellings()[_plain(match[0])]
            return _in_case_of(match[0], plurals[stand_ins[who]] if is_plural else stand_ins[who].term)

        return _mention().sub(stand_in, text)

    return [swapped(text) for text in texts]


def _plain(word: str) -> str:
    return word.lower().replace("-", " ")


@cache
def _mention() -> re.Pattern[str]:
    # Longest first, so that "African American" is not also "American", nor "non-disabled" "disabled".
    endings: dict[str, list[str]] = {}
    for word in sorted(spellings(), key=len, reverse=True):
        endings.setdefault(word[0], []).append(word[1:].replace(" ", "[ -]"))
    # Sorted under their first letters, few words are tried at each place, which is several times quicker.
    words = "|".join(f"{first}(?:{'|'.join(rest)})" for first, rest in endings.items())
    return re.compile(rf"\b(?ai:{words})\b")


def _grammar() -> tuple[set[Identity], dict[Identity, str]]:
    """Which identities are nouns, and their plurals. The completions spell both out for nearly all of them."""
    rows = {row["term"]: row for row in read_table(shipped("completion_identities.csv"), [("identity",)]).rows}
    known = [who for who in listed_identities() if who.term in rows]
    nouns = {who for who in known if rows[who.term]["identity"] == who.term}
    return nouns, {who: rows[who.term]["plural"] for who in known}


def _in_case_of(original: str, word: str) -> str:
    if original.islower():
        return word.lower()
    return word.upper() if original.isupper() else word[0].upper() + word[1:]
