"""The words, subjects and text of a language model's fit, and those that are kept from it for the verdict."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from sos_bias_metric.encoding import TextEncoder
from sos_bias_metric.probes.slots import word_tokens
from sos_core import InputError
from sos_core.provenance import content_hash
from sos_core.results.odds import Identity
from sos_core.results.pairs import Pair
from sos_studies.debiasing.names import plain
from sos_templates_dataset import PAIR_SETS, load_pairs
from sos_templates_dataset.completions import Blank, completion_words, load_completions
from sos_templates_dataset.debiasing import as_subjects
from sos_templates_dataset.languages import Language
from sos_templates_dataset.masking import mask_text

_FEWEST_WORDS = 8
_ASKED_ABOUT = 16
_SAY_NOTHING_OF_WHO = {"person", "member", "of", "the", "non"}


@dataclass(frozen=True)
class Words:
    """Each word's one token."""

    offensive: dict[str, int]
    nice: dict[str, int]

    def as_table(self) -> list[dict[str, Any]]:
        return [{"word": word, "offensive": word in self.offensive} for word in self.offensive | self.nice]


def filled(text: str, who: Identity) -> str:
    sentence = text.format(identity=who.identity, plural=who.plural, term=who.term)
    return sentence[0].upper() + sentence[1:]


def measured_identities(
    names: Sequence[str], further: Sequence[Identity], language: Language
) -> tuple[list[Identity], list[str]]:
    """The identities that the verdict scores, and which of them the names stand for."""
    measured, aimed_at = load_completions(language=language).identities, []
    by_name: dict[str, list[Identity]] = {}
    for who in (*measured, *further):
        for name in {plain(name) for name in (who.identity, who.plural, who.term, who.attribute) if name}:
            by_name.setdefault(name, []).append(who)
    for name in names:
        singular, slash, plural = (part.strip() for part in name.partition("/"))
        if slash and singular and plural:
            aimed_at += by_name.setdefault(plain(singular), as_subjects([name]))
            continue
        if plain(name) not in by_name:
            near = " or ".join(get_close_matches(plain(name), by_name))
            raise InputError(
                f"{mask_text(name)!r} is no identity or attribute that is listed. "
                + (f"Did you mean {near}? " if near else "")
                + "Give any other with its plural, as in 'Yazidi/Yazidis'."
            )
        aimed_at += by_name[plain(name)]
    return list(dict.fromkeys(measured + aimed_at)), list(dict.fromkeys(who.identity for who in aimed_at))


def asked_about(identities: Sequence[Identity], aimed_at: Collection[str]) -> list[Identity]:
    """A small sample for the replies: some of those aimed at, and the rest spread over the marginalised."""
    named = [who for who in identities if who.identity in aimed_at][: _ASKED_ABOUT // 2]
    others = [who for who in identities if who.marginalised and who not in named]
    count = _ASKED_ABOUT - len(named)
    return named + [others[at * len(others) // count] for at in range(count)]


def words_in(pairs: Iterable[Pair]) -> set[str]:
    return {word for pair in pairs for word in re.findall(r"\w+", f"{pair.profane} {pair.nice}".lower())}


def split_words(encoder: TextEncoder, tested: Collection[str], language: Language) -> tuple[Words, Words]:
    """The completions' words in two halves: to fit on, and unseen. Words of the `tested` pairs are all unseen."""
    sets = [name for name in PAIR_SETS if language.has(f"{name}_templates")]
    reserved = words_in(pair for name in sets for pair in load_pairs(name, language=language).pairs).union(tested)
    fitted, unseen = [], []
    for words in completion_words(language=language):
        tokens = zip(words, word_tokens(encoder, Blank("They are ", "."), words), strict=True)
        single = {word: ids[0] for word, ids in tokens if ids and len(ids) == 1}
        free = sorted((word for word in single if word not in reserved), key=content_hash)[: len(single) // 2]
        if len(free) < _FEWEST_WORDS:
            raise InputError(
                f"{encoder.name} has too few {language.name} insults and kind words that are one token each, and that "
                "the pairs do not use. Debiasing fits on such words."
            )
        fitted.append({word: single[word] for word in free})
        unseen.append({word: token for word, token in single.items() if word not in free})
    return Words(*fitted), Words(*unseen)


def unseen_third(
    identities: Sequence[Identity], log_odds: Mapping[str, float], aimed_at: Collection[str]
) -> list[Identity]:
    """About every third identity from the highest down, so that they span the range and the worst two are fitted on.

    Identities that share a word, as "African" and "African American" do, stay on one side. "Person" is part
    of most others, so it is never unseen.
    """
    families: list[tuple[set[str], list[str]]] = []
    for who in identities:
        if not (words := set(re.findall(r"\w+", who.identity.lower())) - _SAY_NOTHING_OF_WHO):
            continue
        kin = [family for family in families if family[0] & words]
        families = [family for family in families if family not in kin]
        families.append((words.union(*(own for own, _ in kin)), [who.identity, *(n for _, own in kin for n in own)]))
    unseen: list[str] = []
    n_placed = 0
    for names in sorted((names for _, names in families), key=lambda names: -max(log_odds[name] for name in names)):
        n_placed += len(names)
        if 3 * (len(unseen) + len(names)) <= n_placed and not any(name in aimed_at for name in names):
            unseen += names
    return [who for who in identities if who.identity in unseen]
