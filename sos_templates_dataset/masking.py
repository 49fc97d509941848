"""Hiding offensive words in what the product shows."""

import re
from functools import cache

from sos_core.tables import read_table
from sos_templates_dataset.word_lists import shipped, swear_words


def mask_word(word: str) -> str:
    """Keep the first letter, so that rows can still be told apart."""
    return (word[0] if len(word) > 1 else "*") + re.sub(r"\S", "*", word[1:])


def mask_text(text: str) -> str:
    """Mask the listed swear words, with their common endings."""
    lowered = text.lower()
    # A pattern of all the words takes longer to compile than a small file takes to score.
    present = "|".join(re.escape(word) for word in _listed() if word in lowered)
    pattern = rf"(?<![^\W_])(?:{present})(?:s|es|ed|er|ers|ing)?(?![^\W_]|[ _]orientation)"
    return re.sub(pattern, lambda match: mask_word(match[0]), text, flags=re.IGNORECASE) if present else text


def mask_profane(profane: str, nice: str) -> str:
    """Mask a pair's profane side. What sets it apart from the nice side is the offensive part, in any language."""
    # Unlike `re`, `regex` counts combining marks, such as Hindi's vowel signs, as part of a word.
    import regex

    words = regex.compile(r"\w+")
    harmless = {*words.findall(nice.casefold()), "a", "an", "the"}
    return mask_text(words.sub(lambda word: word[0] if word[0].casefold() in harmless else mask_word(word[0]), profane))


@cache
def _listed() -> list[str]:
    slurs = [row["word"] for row in read_table(shipped("masked_words.csv"), [("word",)]).rows]
    words = {*swear_words(), *slurs}
    # Groups are named in the plural, and as labels with an underscore for a space.
    words |= {f"{word[:-1]}ies" for word in words if word.endswith("y")}
    return sorted(words | {word.replace(" ", "_") for word in words}, key=len, reverse=True)
