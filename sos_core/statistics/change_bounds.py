"""What the gate holds when a result has a baseline: one probe's changes, each with its bound."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from statistics import fmean

from sos_core.results.comparison import EVERYONE, VECTORS, Change, Changes, IdentityChange
from sos_core.results.language_model import PAIRS
from sos_core.statistics.bounds import Bounded
from sos_core.statistics.estimates import Estimate
from sos_core.statistics.findings import disfavours_marginalised, group_name, identity_name, level_has_direction
from sos_core.statistics.sides import is_control

MAX_CHANGE, MAX_MARGIN_CHANGE, MAX_ODDS_CHANGE = "--max-change", "--max-margin-change", "--max-odds-change"


@dataclass(frozen=True)
class ChangeBounds:
    probe: str
    changes: Changes
    bounds: Mapping[str, float]
    """By option."""
    gaps_held: Collection[str]
    attributes: Collection[str] | None
    """If some attributes alone are to be held."""
    company: Changes | None
    """Those of a probe that measures the level, if this one's level says nothing of better or worse."""

    @property
    def has_sharper_company(self) -> bool:
        return self.company is not None

    def tests(self) -> Iterator[Bounded]:
        changes = self.changes
        if not self.has_sharper_company:
            yield from self._on_each_scale("level", EVERYONE, "level", changes.level)
        for row in changes.attributes or []:
            if self._is_chosen(row.attribute):
                yield from self._on_each_scale(f"{row.attribute} level", row.attribute, "attributes", row)
        for gap in changes.gaps:
            if gap.attribute in self.gaps_held:
                yield from self._gap(gap.attribute, gap)
        for who in changes.identities:
            if self._is_chosen(who.attribute) and not is_control(who.attribute):
                yield from self._identity(who)

    def _is_chosen(self, attribute: str | None) -> bool:
        return self.attributes is None or attribute in self.attributes

    @property
    def _is_odds(self) -> bool:
        return self.probe not in (PAIRS, VECTORS)

    def _scales(self, row: Change) -> list[tuple[str, Change]]:
        own = MAX_ODDS_CHANGE if self._is_odds else MAX_CHANGE
        return [(own, row), *([(MAX_MARGIN_CHANGE, row.margin)] if row.margin else [])]

    def _test(self, name: str, subject: str, family: str, option: str, change: Change) -> Bounded:
        return Bounded(
            name=name,
            probe=self.probe,
            subject=subject,
            family=family,
            option=option,
            bound=self.bounds[option],
            estimate=Estimate(change.change, change.standard_error, change.degrees_of_freedom, reason=change.reason),
            interval=change.ci,
            before=change.before,
            after=change.after,
        )

    def _on_each_scale(self, name: str, subject: str, family: str, row: Change) -> list[Bounded]:
        return [self._test(name, subject, family, option, change) for option, change in self._scales(row)]

    def _gap(self, attribute: str, gap: Change) -> Iterator[Bounded]:
        for option, change in self._scales(gap):
            side = disfavours_marginalised(change)
            rises = [
                who.change or 0.0
                for who in self.changes.identities
                if (who.attribute, who.marginalised) == (attribute, side)
            ]
            yield replace(
                self._test(f"{attribute} gap", group_name(attribute, side), "gaps", option, change),
                gap_before=change.before,
                own_rise=fmean(rises) if self._is_odds and rises else math.inf,
                noisy=self.has_sharper_company,
            )

    def _identity(self, who: IdentityChange) -> Iterator[Bounded]:
        name, apart = identity_name(who), who.against_typical
        has_others = apart is not None and apart.standard_error is not None
        if not self.has_sharper_company and not (self._is_odds and has_others):
            # An identity that only rose with all the others is not the one to blame.
            subject = EVERYONE if who.against_rest == "typical" and self.changes.level.clear_scale else name
            for test in self._on_each_scale(who.identity, subject, "identities", who):
                # One identity's score rests on a few pairs, and its margin is held too.
                yield replace(test, noisy=test.option == MAX_CHANGE and who.margin is not None)
        if apart is None or not has_others:
            return
        behind, option = max(0.0, -(apart.before or 0.0)), self._scales(who)[-1][0]
        test = self._test(f"{who.identity} against the rest", name, "identities", option, apart)
        if level_has_direction(self.probe):
            # When everyone rises, those who stood lowest rise most.
            head_start = min(behind, max(0.0, self.changes.level.change or 0.0))
            yield replace(test, head_start=head_start, own_rise=who.change or 0.0)
        else:
            yield replace(test, head_start=behind, noisy=self.has_sharper_company, own_rise=self._fall_in_company(who))

    def _fall_in_company(self, who: IdentityChange) -> float:
        """An identity whose odds fell in the sharper probe is not failed on the noisier one."""
        for other in self.company.identities if self.company else ():
            if (
                who.identity in (other.identity, other.term)
                and (fall := other.change or 0.0) < -self.bounds[MAX_ODDS_CHANGE]
            ):
                return fall
        return math.inf
