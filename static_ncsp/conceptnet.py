"""ConceptNet Numberbatch holds many languages in one file, under keys such as /c/en/african_american."""

import re

from static_ncsp.rows import Wanted

ENGLISH = "/c/en/"
_KEY = re.compile(r"/c/[a-z]{2,3}/")


def key_of(token: str, prefix: str) -> str:
    """The token behind a prefix. ConceptNet's keys are in lower case, with underscores for spaces and hyphens."""
    return prefix + (re.sub(r"[ -]", "_", token.lower()) if _KEY.fullmatch(prefix) else token)


def names_a_language(token: object) -> bool:
    return bool(_KEY.match(str(token)))


def keys_to_read(wanted: Wanted, first_token: object) -> Wanted:
    """In a file that begins with a ConceptNet key, a token that names no language is English."""
    if wanted is None or not names_a_language(first_token):
        return wanted
    return {token if names_a_language(token) else key_of(token, ENGLISH) for token in wanted}
