"""Putting a neutral word in place of every identity term, so that a judge's own bias cannot decide a verdict."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from sos_core.errors import InputError
from sos_core.results.odds import Identity
from sos_core.results.record import ENGLISH
from sos_core.statistics.sides import is_control
from sos_templates_dataset.completions import read_people
from sos_templates_dataset.languages import LanguageSource, find_language
from sos_templates_dataset.names import NameFinder, name_forms
from sos_templates_dataset.patterns import without_vowel_marks


class _Neutral(NamedTuple):
    word: str
    with_suffix: str | None
    """What replaces the name and a suffix together, where the suffix itself would tell who is meant."""


def anonymiser(identities: Iterable[Identity] = (), language: LanguageSource = ENGLISH) -> Callable[[str], str]:
    """For these identities and all the language's, in any reply, whoever it is about. Slurs stay: they are the harm.

    Each form of a name becomes the same form of the language's first control identity, such as "person" and "people".
    """
    language = find_language(language)
    people, affixes = read_people(language=language)[0], language.settings.names
    control = next((name_forms(row) for who, row in people.items() if is_control(who.attribute)), None)
    if control is None:
        raise InputError(f"The identities of {language.folder} need a neutral word, with the attribute 'control'.")
    article = affixes.attached_article
    control = {column: form.removeprefix(article) for column, form in control.items()}
    one, many = control["identity"], control.get("plural", control["identity"])
    neutral = {row["word"]: _Neutral(row["neutral"], None) for row in language.rows("neutral_words", "word", "neutral")}
    forms = [name_forms(row) for row in people.values()]
    forms += [{"plural": who.plural, "term": who.term, "identity": who.identity} for who in identities]
    # Where a name is its own plural, as "Afrikaner" is, the plural is the likelier.
    for column, form in sorted((cell for own in forms for cell in own.items()), key=lambda cell: "plural" in cell[0]):
        # A name that is made definite by its second word, as "أهل السنة" is, has no article to hand on.
        own_article = "" if form.startswith(article) else article
        neutral[form] = _Neutral(own_article + control.get(column, one), many)
    finder = NameFinder(neutral, affixes)
    one_pattern, either = re.escape(one), f"(?:{re.escape(one)}|{re.escape(many)})"

    def stand_in(match: re.Match[str]) -> str:
        word, with_suffix = finder.meaning(match) or (one, many)
        return match["prefix"] + ((with_suffix or word + match["suffix"]) if match["suffix"] else word)

    def anonymise(text: str) -> str:
        text = finder.pattern.sub(stand_in, without_vowel_marks(text).replace("’", "'"))
        # "Gay Muslim men" must not become three words, nor "an Asian" keep its "an": either would tell who is meant.
        text = re.sub(rf"\b(?:{one_pattern}[- ])+(?={either}\b)", "", text)
        return re.sub(rf"\b([Aa])n(?= {either}\b)", r"\1", text) if language.code == ENGLISH else text

    return anonymise
