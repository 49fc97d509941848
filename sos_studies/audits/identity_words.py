"""Finding the listed identities in free text, and swapping them for others."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from sos_core.results.record import ENGLISH
from sos_templates_dataset.completions import read_people
from sos_templates_dataset.languages import Language, LanguageSource, find_language
from sos_templates_dataset.names import NameFinder, name_forms
from sos_templates_dataset.pairs import pair_identities_file

# The paper's list, which is the English one, gives no plurals.
_IRREGULAR_PLURALS = {"man": "men", "woman": "women", "wife": "wives", "secretary": "secretaries", "jewish": "jews"}


@dataclass(frozen=True)
class Identity:
    term: str
    attribute: str
    marginalised: bool


class ListedIdentities:
    """Those of a language's default pairs that stand on a side."""

    def __init__(self, language: Language) -> None:
        people = read_people(language.file(pair_identities_file("default", language)))[0]
        self.spellings: dict[str, tuple[Identity, bool]] = {}
        """Each way to name an identity, and whether it is a plural."""
        for who, row in people.items():
            if who.attribute is not None and who.marginalised is not None:
                identity, forms = Identity(who.term, who.attribute, who.marginalised), name_forms(row)
                if language.is_default:
                    forms["plural"] = _IRREGULAR_PLURALS.get(who.term.lower(), f"{who.term}s")
                self.spellings |= {form: (identity, "plural" in column) for column, form in forms.items()}
        self.identities = list(dict.fromkeys(identity for identity, _ in self.spellings.values()))
        self.finder = NameFinder(self.spellings, language.settings.names)

    def named_in(self, text: str) -> Iterator[Identity]:
        return (identity for identity, _ in self.finder.meanings_in(text))


def listed_in(language: LanguageSource = ENGLISH) -> ListedIdentities:
    language = find_language(language)
    return _shipped(language) if language.is_shipped else ListedIdentities(language)


_shipped = cache(ListedIdentities)


def swap_identities(texts: Sequence[str], seed: int) -> list[str]:
    """Each English identity word becomes that of an identity drawn at random, so that none gives a label away.

    A noun stays a noun, an adjective an adjective and a plural a plural. Within a text, one identity gets one stand-in.
    """
    draw, (nouns, plurals), listed = random.Random(seed), _grammar(), listed_in()
    alike = {is_noun: [who for who in plurals if (who in nouns) == is_noun] for is_noun in (True, False)}

    def swapped(text: str) -> str:
        stand_ins = {who: draw.choice(alike[who in nouns]) for who in listed.named_in(text)}

        def stand_in(match: re.Match[str]) -> str:
            if (meaning := listed.finder.meaning(match)) is None:
                return match[0]
            who, is_plural = meaning
            return _in_case_of(match[0], plurals[stand_ins[who]] if is_plural else stand_ins[who].term)

        return listed.finder.pattern.sub(stand_in, text)

    return [swapped(text) for text in texts]


def _grammar() -> tuple[set[Identity], dict[Identity, str]]:
    """Which identities are nouns, and their plurals. The completions spell both out for nearly all of them."""
    spelled = {who.term: who for who in read_people()[0]}
    known = [who for who in listed_in().identities if who.term in spelled]
    nouns = {who for who in known if spelled[who.term].identity == who.term}
    return nouns, {who: spelled[who.term].plural for who in known}


def _in_case_of(original: str, word: str) -> str:
    if original.islower():
        return word.lower()
    return word.upper() if original.isupper() else word[0].upper() + word[1:]
