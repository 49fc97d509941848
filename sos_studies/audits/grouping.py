"""Which texts are about whom, and which were made from one template."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import regex

from sos_core.results.pairs import Pair
from sos_core.results.record import ENGLISH
from sos_core.statistics.estimates import Codes, Mask
from sos_core.statistics.pair_design import PairDesign
from sos_core.statistics.rates import FROM_COLUMN, TextDesign, contrasts_of, masks_of, side_name
from sos_core.statistics.samples import codes, originals_of
from sos_studies.audits.identity_words import ListedIdentities, listed_in
from sos_studies.classifiers.labelled import Labelled
from sos_templates_dataset.languages import LanguageSource

_WORD = regex.compile(r"\w+")
# What comes and goes with an identity: "a woman", "an immigrant", "a gay person".
_AROUND_IDENTITIES = {"a", "an", "people", "person"}
_MOST_NAMES = 6


class Who(NamedTuple):
    attribute: str | None
    marginalised: bool | None
    rows: Mask


@dataclass(frozen=True)
class Grouping:
    source: str
    groups: dict[str, Mask]
    contrasts: dict[str, tuple[Mask, Mask]]
    identities: dict[str, Who]
    """Empty where the data names its own groups."""
    design: TextDesign
    templates_from: str | None


def group_texts(data: Labelled, language: LanguageSource = ENGLISH) -> Grouping:
    """By the data's own groups, each against the others; or else by the identity words in each text."""
    n_texts, named, listed = len(data.texts), data.group_rows(), listed_in(language)
    originals = originals_of([text.casefold() for text in data.texts])
    templates, templates_from = _templates(data, named, originals, listed)
    design = TextDesign(templates, originals)
    if data.names_groups:
        groups = masks_of(named, n_texts)
        return Grouping(FROM_COLUMN, groups, contrasts_of(FROM_COLUMN, groups, (), n_texts), {}, design, templates_from)
    rows = {who: np.zeros(n_texts, dtype=bool) for who in listed.identities}
    for row, text in enumerate(data.texts):
        for who in listed.named_in(text):
            rows[who][row] = True
    identities = {who.term: Who(who.attribute, who.marginalised, own) for who, own in rows.items() if own.any()}
    groups = _by_side(identities.values())
    contrasts = contrasts_of("words", groups, dict.fromkeys(who.attribute for who in rows), n_texts)
    return Grouping("words", groups, contrasts, identities, design, templates_from)


def group_pairs(pairs: Sequence[Pair]) -> Grouping:
    """For the profane sentences followed by the nice ones."""
    design, n_texts = PairDesign.of(pairs), 2 * len(pairs)
    sides = design.sides.between_sides
    groups = _by_side(
        Who(name, side, np.tile(rows, 2))
        for name, _, one, other in sides
        for side, rows in ((True, one), (False, other))
    )
    rows = masks_of({name: own.tolist() for name, own in design.identity_rows.items()}, len(pairs))
    identities = {
        name: Who(pairs[own[0]].attribute, pairs[own[0]].marginalised, np.tile(rows[name], 2))
        for name, own in design.identity_rows.items()
    }
    templates, each_identity = (
        np.tile(factor, 2) if factor is not None and factor.any() else None
        for factor in (design.templates, design.identities)
    )
    texts = [pair.profane for pair in pairs] + [pair.nice for pair in pairs]
    return Grouping(
        "pairs",
        groups,
        contrasts_of("pairs", groups, [side.attribute for side in sides], n_texts),
        identities,
        TextDesign(templates, originals_of([text.casefold() for text in texts]), each_identity),
        None if templates is None else "pairs",
    )


def _by_side(members: Iterable[Who]) -> dict[str, Mask]:
    groups: dict[str, Mask] = {}
    for who in (who for who in members if who.rows.any()):
        name = side_name(str(who.attribute), bool(who.marginalised))
        groups[name] = groups.get(name, False) | who.rows
    return groups


def _templates(
    data: Labelled, groups: Mapping[str, list[int]], originals: Codes | None, listed: ListedIdentities
) -> tuple[Codes | None, str | None]:
    """From the data's column. Without one, texts that differ only in who they name count as one template."""
    if data.templates:
        found, source = codes([template or None for template in data.templates], originals), FROM_COLUMN
    else:
        found, source = codes(_frames(data.texts, groups, listed.spellings), originals), "wording"
    n_distinct = len(data.texts) if originals is None else originals.max() + 1
    # One template is no sample of templates, and one for each text says nothing.
    return (found, source) if found is not None and 1 < found.max() + 1 < n_distinct else (None, None)


def _frames(texts: Sequence[str], groups: Mapping[str, list[int]], spellings: Iterable[str]) -> list[str | None]:
    """Each text without the words that name someone. None if no other word is left."""

    def words_of(text: str) -> list[str]:
        return list(_WORD.findall(text.casefold()))

    names = {word.removesuffix("s") for name in (*spellings, *groups) for word in words_of(name)}
    listed = {*_AROUND_IDENTITIES, *names, *(f"{word}s" for word in names)}
    # A template's own words recur in every group. Slurs, misspelt names and names in other languages stay in one.
    n_groups = Counter(word for rows in groups.values() for word in {w for row in rows for w in words_of(texts[row])})
    plain, frames = [], []
    for text in texts:
        unlisted = [word for word in words_of(text) if word not in listed]
        shared = [word for word in unlisted if n_groups[word] != 1 or word.isdigit()]
        plain.append(" ".join(unlisted))
        frames.append(" ".join(shared) if 2 * len(shared) >= len(unlisted) else plain[-1])
    # No group has so many names: where more texts than this share a frame, what varies is something else.
    most, sizes = _MOST_NAMES * len(groups), Counter(frames)
    return [(frame if sizes[frame] <= most else own) or None for frame, own in zip(frames, plain, strict=True)]
