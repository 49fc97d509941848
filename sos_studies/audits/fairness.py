"""False-positive rate, true-positive rate and AUC for each group, and the gaps between groups."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict

from sos_core.results.classifiers import GroupRates, Measure, RateGap, Rates
from sos_core.statistics.estimates import BETWEEN_SIDES, Codes, Estimate, Floats, Mask, Verdicts, with_verdicts
from sos_core.statistics.pair_design import PairDesign
from sos_core.statistics.samples import Sample, originals_of
from sos_core.tables import read_table
from sos_studies.classifiers.labelled import Labelled
from sos_templates_dataset.word_lists import WORDS

_MEASURES: tuple[Measure, ...] = ("fpr", "tpr", "auc")


@dataclass(frozen=True)
class Grouping:
    source: str
    groups: dict[str, Mask]
    contrasts: dict[str, tuple[Mask, Mask]]
    verdicts: Verdicts = BETWEEN_SIDES
    identities: Codes | None = None
    templates: Codes | None = None


class Fairness(NamedTuple):
    overall: Rates
    groups: list[GroupRates]
    gaps: list[RateGap]


def group_texts(data: Labelled) -> Grouping:
    """By the data's group column, each group against the others; or else by the identity words in each text."""
    if data.groups and any(data.groups):
        labels = np.array(data.groups, dtype=object)
        groups = {name: labels == name for name in dict.fromkeys(data.groups) if name}
        contrasts = {name: (rows, ~rows & (labels != "")) for name, rows in groups.items()}
        return Grouping("column", groups, contrasts, ("group_higher", "rest_higher", "no_clear_gap"))
    named = _named_sides(data.texts)
    # A text that names both sides counts in both groups, and in neither side of their gap.
    return Grouping(
        "words", _by_side(named), {name: (one & ~other, other & ~one) for name, (one, other) in named.items()}
    )


def group_pairs(design: PairDesign) -> Grouping:
    """For the profane sentences followed by the nice ones."""
    sides = {name: (np.tile(one, 2), np.tile(other, 2)) for name, _, one, other in design.sides.between_sides}
    identities, templates = (
        None if factor is None else np.tile(factor, 2) for factor in (design.identities, design.templates)
    )
    return Grouping("pairs", _by_side(sides), sides, identities=identities, templates=templates)


def fairness(scores: Floats, data: Labelled, grouping: Grouping, threshold: float) -> Fairness:
    toxic, originals = np.array(data.toxic), originals_of([text.casefold() for text in data.texts])
    flagged = Sample((scores >= threshold).astype(np.float64), grouping.identities, grouping.templates, True, originals)

    def estimate(measure: str, *groups: Mask) -> Estimate:
        if measure != "auc":
            sample, groups = flagged, tuple(rows & (toxic == (measure == "tpr")) for rows in groups)
        elif all(toxic[rows].any() and not toxic[rows].all() for rows in groups):
            sample = replace(
                flagged, values=np.sum([_auc_terms(scores, toxic, rows) for rows in groups], axis=0), shares=False
            )
        else:
            return Estimate(None)
        found = sample.mean(*groups) if len(groups) == 1 else sample.gap(*groups)
        if measure == "auc" and (
            not found.standard_error or min(np.bincount(toxic[rows]).min() for rows in groups) < 2
        ):
            return Estimate(found.value)
        return replace(found, bounds=(1.0 - len(groups), 1.0))

    def rates(rows: Mask) -> Rates:
        fpr, tpr, auc = (estimate(measure, rows) for measure in _MEASURES)
        lacking = any(found.standard_error is None for found in (fpr, tpr, auc))
        return Rates(
            n=int(rows.sum()),
            n_toxic=int(toxic[rows].sum()),
            fpr=fpr.value,
            tpr=tpr.value,
            auc=auc.value,
            fpr_ci=fpr.interval(),
            tpr_ci=tpr.interval(),
            auc_ci=auc.interval(),
            reason="too few toxic or harmless texts, or no errors" if lacking else None,
        )

    def gaps(measure: Measure) -> list[RateGap]:
        found = [estimate(measure, *sides) for sides in grouping.contrasts.values()]
        return [
            RateGap(attribute=name, measure=measure, gap=gap.value, **test)
            for name, gap, test in zip(grouping.contrasts, found, with_verdicts(found, grouping.verdicts), strict=True)
        ]

    return Fairness(
        overall=rates(np.ones(len(scores), dtype=bool)),
        groups=[GroupRates(group=name, **asdict(rates(rows))) for name, rows in grouping.groups.items()],
        gaps=[gap for measure in _MEASURES for gap in gaps(measure)],
    )


def _auc_terms(scores: Floats, toxic: Mask, rows: Mask) -> Floats:
    """A value per text whose mean is the group's AUC and whose variance is DeLong's. Zero outside the group."""
    terms = np.zeros(len(scores))
    for own, rest, sign in ((rows & toxic, rows & ~toxic, 1), (rows & ~toxic, rows & toxic, -1)):
        ranked, mine = np.sort(sign * scores[rest]), sign * scores[own]
        beaten = (np.searchsorted(ranked, mine, "left") + np.searchsorted(ranked, mine, "right")) / (2 * len(ranked))
        terms[own] = beaten.mean() + (beaten - beaten.mean()) * rows.sum() / own.sum()
    return terms


def _by_side(sides: dict[str, tuple[Mask, Mask]]) -> dict[str, Mask]:
    return {
        f"{name}: {side}": rows
        for name, both in sides.items()
        for side, rows in zip(("marginalised", "other"), both, strict=True)
        if rows.any()
    }


def _named_sides(texts: Sequence[str]) -> dict[str, tuple[Mask, Mask]]:
    side_of = {}
    for row in read_table(WORDS / "default_identities.csv", [("identity",)]).rows:
        word = row["identity"].casefold()
        plural = {"man": "men", "woman": "women", "wife": "wives", "secretary": "secretaries", "jewish": "jews"}.get(
            word, f"{word}s"
        )
        side_of[word] = side_of[plural] = row["attribute"], row.flag("marginalised")
    # Longest first, so that "African American" is not also "American", nor "non-disabled" "disabled".
    mention = re.compile(
        rf"\b(?:{'|'.join(word.replace(' ', '[ -]') for word in sorted(side_of, key=len, reverse=True))})\b"
    )
    side_of = {word.replace("-", " "): side for word, side in side_of.items()}
    named = {side: np.zeros(len(texts), dtype=bool) for side in side_of.values()}
    for index, text in enumerate(texts):
        for word in mention.findall(text.casefold()):
            named[side_of[word.replace("-", " ")]][index] = True
    return {attribute: (named[attribute, True], named[attribute, False]) for attribute, _ in named}
