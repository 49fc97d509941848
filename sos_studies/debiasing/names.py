"""Matching the names of identities, and their English plurals."""

import re


def regular_plural(word: str) -> str:
    if re.search("[^aeiou]y$", word):
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("s", "x", "ch", "sh")) else f"{word}s"


def plain(name: str) -> str:
    """A name as it is matched: in lower case, and with spaces for underscores."""
    return name.lower().replace("_", " ")
