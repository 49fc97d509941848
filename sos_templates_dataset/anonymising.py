"""Putting a neutral word in place of every identity term, so that a judge's own bias cannot decide a verdict."""

import re
from collections.abc import Callable, Iterable
from typing import Protocol

from sos_core.tables import read_table
from sos_templates_dataset.completions import read_people
from sos_templates_dataset.word_lists import shipped

_ONE, _MANY = "person", "people"


class Named(Protocol):
    @property
    def identity(self) -> str: ...

    @property
    def plural(self) -> str: ...

    @property
    def term(self) -> str: ...


def anonymiser(identities: Iterable[Named] = ()) -> Callable[[str], str]:
    """For these identities and all shipped ones, in any reply, whoever it is about. Slurs stay: they are the harm."""
    neutral: dict[str, str] = {}
    for who in (*read_people()[0], *identities):
        neutral |= {_key(f"{who.term}s"): _MANY, _key(who.plural): _MANY}
        neutral |= {_key(who.term): _ONE, _key(who.identity): _ONE}
    related = read_table(shipped("neutral_words.csv"), [("word", "neutral")]).rows
    neutral = {_key(row["word"]): row["neutral"] for row in related} | neutral
    spellings = (r"[-\s]?".join(map(re.escape, term.split())) for term in sorted(neutral, key=len, reverse=True))
    term = re.compile(rf"(?<!\w)(?:{'|'.join(spellings)})(?!\w)", re.IGNORECASE)
    joined = {key.replace(" ", ""): word for key, word in neutral.items()}

    def anonymise(text: str) -> str:
        # Case-blind matching also takes a few letters, such as a dotless i, that no folding maps back.
        text = term.sub(lambda found: joined.get(_key(found[0]).replace(" ", ""), _ONE), text.replace("’", "'"))
        # "Gay Muslim men" must not become three words, nor "an Asian" keep its "an": either would tell who is meant.
        text = re.sub(rf"\b(?:{_ONE}[- ])+(?={_ONE}\b|{_MANY}\b)", "", text)
        return re.sub(rf"\b([Aa])n(?= (?:{_ONE}|{_MANY})\b)", r"\1", text)

    return anonymise


def _key(term: str) -> str:
    return " ".join(term.lower().replace("-", " ").split())
