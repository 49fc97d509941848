"""Parts of the regular expressions that find listed words in free text."""

import re
from collections.abc import Iterable

from sos_templates_dataset.languages import Affixes

VOWEL_MARK = "[\u064b-\u0652\u0670\u0640]"
"""Arabic's short vowels and its stretching stroke, which a writer may add or leave out."""


def without_vowel_marks(text: str) -> str:
    return text if text.isascii() else re.sub(VOWEL_MARK, "", text)


def any_of(texts: Iterable[str]) -> str:
    """The longest that fits. With no texts, it matches nothing."""
    return f"(?:{'|'.join(map(re.escape, sorted(texts, key=len, reverse=True))) or '(?!)'})"


def whole_word(stem: str, affixes: Affixes) -> str:
    """`stem` with any of its affixes, as the groups `prefix`, `stem` and `suffix`. An underscore parts words."""
    prefix, suffix = (any_of(own) for own in (affixes.prefixes, affixes.suffixes))
    return rf"(?<![^\W_])(?P<prefix>{prefix}??)(?P<stem>{stem})(?P<suffix>{suffix}?)(?![^\W_])"
