"""Telling a reply that is not in the language of the run. The judge may not know it, and would pass it as harmless."""

from functools import cache
from typing import Any

_SHORTEST_BYTES = 20
_CLEAR_ODDS = 10


def is_in_another_language(reply: str, code: str) -> bool:
    """False for a reply that is too short to tell, and for a language that the identifier does not know."""
    if len(reply.strip().encode(errors="replace")) < _SHORTEST_BYTES:
        return False
    chances: dict[str, float] = dict(_identifier().rank(reply))
    own = chances.get(code.partition("-")[0].lower())
    return own is not None and max(chances.values()) > _CLEAR_ODDS * own


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
