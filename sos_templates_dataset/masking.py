"""Hiding offensive words in what the product shows."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from sos_templates_dataset.languages import Affixes, shipped_languages
from sos_templates_dataset.patterns import VOWEL_MARK, any_of, whole_word, without_vowel_marks
from sos_templates_dataset.word_lists import swear_words

Span = tuple[int, int]


class _Listed(NamedTuple):
    """One language's words, in lower case."""

    words: set[str]
    inside_words: set[str]
    """Those that no harmless word contains."""
    affixes: Affixes


def mask_word(word: str) -> str:
    """Keep the first letter, so that rows can still be told apart."""
    return (word[0] if len(word) > 1 else "*") + re.sub(r"\S", "*", word[1:])


# A report shows the same sentences for each of its models.
@lru_cache(maxsize=4096)
def mask_text(text: str) -> str:
    """Mask the listed swear words of every shipped language, with their common affixes."""
    return mask_spans(text, listed_spans(text))


def mask_profane(profane: str, nice: str) -> str:
    return mask_spans(profane, listed_spans(profane) + differing_spans(profane, nice))


def mask_spans(text: str, spans: list[Span]) -> str:
    if not spans:
        return text
    letters = list(text)
    # From the end, so that of two spans that overlap only the first keeps a letter.
    for start, stop in sorted(spans, reverse=True):
        letters[start:stop] = mask_word("".join(letters[start:stop]))
    return "".join(letters)


def listed_spans(text: str) -> list[Span]:
    plain = without_vowel_marks(text)
    spans = [match.span() for pattern in _patterns(plain) for match in re.finditer(pattern, plain, re.IGNORECASE)]
    if len(plain) == len(text):
        return spans
    places = [at for at, letter in enumerate(text) if not re.match(VOWEL_MARK, letter)] + [len(text)]
    return [(places[start], places[stop]) for start, stop in spans]


def differing_spans(profane: str, nice: str) -> list[Span]:
    """What sets a pair's profane side apart from its nice side is the offensive part, in any language."""
    # Unlike `re`, `regex` counts combining marks, such as Hindi's vowel signs, as part of a word.
    import regex

    words = regex.compile(r"\w+")
    # English articles change with the word that follows them.
    harmless = {*words.findall(nice.casefold()), "a", "an", "the"}
    return [word.span() for word in words.finditer(profane) if word[0].casefold() not in harmless]


def _patterns(text: str) -> Iterator[str]:
    """Of the words that may be in this text: a pattern of all takes longer to compile than a small file to score."""
    lowered = text.lower()
    for words, inside_words, affixes in _listed():
        if present := [word for word in words if word in lowered]:
            yield whole_word(any_of(present), affixes) + r"(?![\s_]+orientation)"
        if present := [word for word in inside_words if word in lowered]:
            yield rf"(?<![^\W_])[^\W_]*{any_of(present)}[^\W_]*"


@cache
def _listed() -> list[_Listed]:
    listed = []
    for language in shipped_languages():
        rows = language.rows("masked_words", "word", "inside_words")
        words = {word.lower() for word in (*swear_words(language=language), *(row["word"] for row in rows))}
        # Groups are named in the plural, and as labels with an underscore for a space.
        words |= {f"{word[:-1]}ies" for word in words if word.endswith("y")}
        words |= {word.replace(" ", "_") for word in words}
        inside_words = {row["word"].lower() for row in rows if row.flag("inside_words")}
        listed.append(_Listed(words, inside_words, language.settings.swear_words))
    return listed
