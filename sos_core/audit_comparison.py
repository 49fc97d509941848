"""Comparing two audits, text by text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

import numpy as np

from sos_core.errors import InputError
from sos_core.provenance import content_hash
from sos_core.results.classifiers import Audit, Training
from sos_core.results.comparison import EVERYONE, Comparison, ComparisonProvenance
from sos_core.results.rate_changes import AuditChanges, ErrorChanges, RateChange
from sos_core.results.record import Result
from sos_core.results.run_key import Named, RunKey
from sos_core.statistics.estimates import OVER_TIME, Estimate, Floats, Mask, with_verdicts
from sos_core.statistics.rates import FROM_COLUMN, TextDesign, auc_terms, contrasts_of, masks_of

Audited = Audit | Training
# Another batch size or kernel moves a probability by less than this.
_ACCURACY = 1e-4


class _Subject(NamedTuple):
    name: str
    attribute: str | None
    sides: tuple[Mask, ...]
    """Its texts, and for a gap those that they are set against."""


def audit_in(result: Result) -> Audit:
    """A trained classifier's result stands for the audit of its test texts."""
    if not isinstance(result, Audited):
        raise InputError(f"An audit cannot be set against a {result.kind} result. Give two results of `audit`.")
    return result.audit if isinstance(result, Training) else result


def compare_audits(before: Result, after: Result) -> Comparison:
    old, new = audit_in(before), audit_in(after)
    changes = _Paired.of(old, new).changes()
    key = RunKey({"before": content_hash(before.signature), "after": content_hash(after.signature)})
    return Comparison(
        signature=key.signature,
        provenance=ComparisonProvenance(
            name=f"{old.provenance.name} to {new.provenance.name}",
            run_key=key.digest,
            before=before.signature,
            after=after.signature,
        ),
        of="audit",
        better=_clearly("lower", changes),
        worse=_clearly("higher", changes),
        notes=list(_notes(old, new)),
        changes={},
        audit=changes,
    )


def behind_overall_change(changes: ErrorChanges) -> str:
    """Everyone, unless the overall rate moved only because a few groups did. Then the one that moved it most."""
    overall, groups = changes.overall.change, [group for group in changes.groups if group.change is not None]
    if not overall or not groups or median((group.change or 0.0) / overall for group in groups) > 0.5:
        return EVERYONE
    largest = max(groups, key=lambda group: group.n * (group.change or 0.0) / overall)
    return largest.name if (largest.change or 0.0) / overall > 1 else EVERYONE


@dataclass(frozen=True)
class _Paired:
    before: Audit
    after: Audit
    toxic: Mask
    design: TextDesign
    groups: list[_Subject]
    identities: list[_Subject]
    gaps: list[_Subject]

    @classmethod
    def of(cls, before: Audit, after: Audit) -> "_Paired":
        data = [Named(each.provenance.data, each.provenance.data_hash) for each in (before, after)]
        if data[0].content != data[1].content or len(before.scores) != len(after.scores):
            raise InputError(
                f"These audits cannot be compared: they have different texts, labels or groups ({data[0]} "
                f"and {data[1]}). Audit both classifiers on the same data, with the same options."
            )
        described = after if after.texts else before
        if (texts := described.texts) is None:
            raise InputError("Neither audit records which text is in which group. Run one of the two again.")
        n_texts, source = len(texts.toxic), described.groups_from
        groups, identities = masks_of(texts.groups, n_texts), masks_of(texts.identities, n_texts)
        contrasts = contrasts_of(source, groups, dict.fromkeys(gap.attribute for gap in described.gaps), n_texts)
        attributes = {who.identity: who.attribute for who in described.identities or []}
        templates, originals = (None if own is None else np.array(own) for own in (texts.templates, texts.originals))
        return cls(
            before,
            after,
            np.array(texts.toxic, dtype=bool),
            # A release is judged on these very identities, so only the texts are a sample.
            TextDesign(templates, originals),
            [
                _Subject(name, name if source == FROM_COLUMN else name.rpartition(": ")[0], (rows,))
                for name, rows in groups.items()
            ],
            [_Subject(name, attributes.get(name), (rows,)) for name, rows in identities.items()],
            [_Subject(name, name, sides) for name, sides in contrasts.items()],
        )

    def changes(self) -> AuditChanges:
        scores = np.array([self.before.scores, self.after.scores])
        flagged = scores >= np.array([[self.before.threshold], [self.after.threshold]])
        wrong = (flagged != self.toxic).astype(np.float64)
        is_same = self.before.threshold == self.after.threshold and np.ptp(scores, axis=0).max() < _ACCURACY
        return AuditChanges(
            false_positives=self._errors(wrong, ~self.toxic, is_same),
            misses=self._errors(wrong, self.toxic, is_same),
            auc=self._auc(scores),
        )

    def _errors(self, wrong: Floats, counted: Mask, is_same: bool) -> ErrorChanges:
        def tested(subjects: Sequence[_Subject]) -> list[RateChange]:
            subjects = [who._replace(sides=tuple(rows & counted for rows in who.sides)) for who in subjects]
            estimates = [self.design.rate_change(wrong[1] - wrong[0], *who.sides) for who in subjects]
            if is_same:
                # Equal scores on every text are no luck of the sample: it is the same classifier.
                estimates = [Estimate(0.0, 0.0, 1.0) if found.value == 0 else found for found in estimates]
            return _as_changes(subjects, wrong[0], estimates)

        # One family, so that the chance of naming anyone wrongly does not grow with their number.
        overall, *each = tested([_Subject(EVERYONE, None, (counted,)), *self.groups, *self.identities])
        n_groups = len(self.groups)
        return ErrorChanges(overall=overall, groups=each[:n_groups], identities=each[n_groups:], gaps=tested(self.gaps))

    def _auc(self, scores: Floats) -> RateChange:
        everyone = _Subject(EVERYONE, None, (np.ones(len(self.toxic), dtype=bool),))
        if self.toxic.all() or not self.toxic.any():
            return _as_changes([everyone], scores[0], [Estimate(None)])[0]
        before, after = (auc_terms(own, self.toxic, *everyone.sides) for own in scores)
        change = self.design.sample(after - before).mean()
        return _as_changes([everyone], before, [replace(change, bounds=(-1.0, 1.0))])[0]


def _as_changes(subjects: Sequence[_Subject], before: Floats, estimates: Sequence[Estimate]) -> list[RateChange]:
    changes = []
    for who, estimate, test in zip(subjects, estimates, with_verdicts(estimates, OVER_TIME), strict=True):
        start = end = None
        if estimate.value is not None:
            start = float(np.subtract.reduce([before[rows].mean() for rows in who.sides]))
            end = start + estimate.value
        n = sum(int(rows.sum()) for rows in who.sides)
        changes.append(
            RateChange(
                name=who.name, attribute=who.attribute, n=n, before=start, after=end, change=estimate.value, **test
            )
        )
    return changes


def _clearly(verdict: str, changes: AuditChanges) -> list[str]:
    """Whose errors clearly moved that way, the largest move first."""
    moved = []
    for own in changes.by_error.values():
        named = [(behind_overall_change(own), own.overall), *((row.name, row) for row in own.groups + own.identities)]
        moved += [(name, abs(row.change or 0.0)) for name, row in named if row.verdict == verdict]
    # As between language models, a move for everyone counts double.
    moved.sort(key=lambda move: -move[1] * (2 if move[0] == EVERYONE else 1))
    return list(dict.fromkeys(name for name, _ in moved))


def _notes(before: Audit, after: Audit) -> Iterator[str]:
    if before.threshold != after.threshold:
        yield f"The threshold moved from {before.threshold:g} to {after.threshold:g}, and each is read at its own."
    if before.provenance.revision == after.provenance.revision:
        for what in ("label", "activation"):
            old, new = (getattr(each.provenance, what) for each in (before, after))
            if old and new and old != new:
                yield f"This is one classifier, read with the {what} {old} and then {new}."
