"""What the gate holds when a result has a baseline: one probe's changes, each with its bound."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from statistics import fmean

from sos_core.results.comparison import EVERYONE, Change, Changes, IdentityChange
from sos_core.statistics.bounds import Bounded
from sos_core.statistics.estimates import Estimate
from sos_core.statistics.findings import disfavours_marginalised, group_name, identity_name
from sos_core.statistics.probe_traits import MAX_CHANGE, MAX_MARGIN_CHANGE, MAX_ODDS_CHANGE, Traits, traits_of
from sos_core.statistics.sides import is_control

_LEVEL_REACH = 2
"""Words and prompts move so differently that after any training the level's interval is about as wide as the bound."""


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
    def _traits(self) -> Traits:
        return traits_of(self.probe)

    @property
    def _is_noisy(self) -> bool:
        return self.company is not None or self._traits.is_rough

    def tests(self) -> Iterator[Bounded]:
        changes = self.changes
        if self._traits.has_direction or not self._is_noisy:
            for test in self._on_each_scale("level", EVERYONE, "level", changes.level):
                yield replace(test, reach=_LEVEL_REACH) if self._traits.measures_harm else test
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

    def _scales(self, row: Change) -> list[tuple[str, Change]]:
        return [(self._traits.option, row), *([(MAX_MARGIN_CHANGE, row.margin)] if row.margin else [])]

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
                own_rise=fmean(rises) if self._traits.measures_harm and rises else math.inf,
                noisy=self._is_noisy,
            )

    def _identity(self, who: IdentityChange) -> Iterator[Bounded]:
        name, apart = identity_name(who), who.against_typical
        has_others = apart is not None and apart.standard_error is not None
        if not self._is_noisy and not (self._traits.measures_harm and has_others):
            # An identity that only rose with all the others is not the one to blame.
            subject = EVERYONE if who.against_rest == "typical" and self.changes.level.clear_scale else name
            for test in self._on_each_scale(who.identity, subject, "identities", who):
                # One identity's score rests on a few pairs, and its margin is held too.
                yield replace(test, noisy=test.option == MAX_CHANGE and who.margin is not None)
        if apart is None or not has_others:
            return
        behind, option = max(0.0, -(apart.before or 0.0)), self._scales(who)[-1][0]
        family = "retested identities" if who.retested else "identities"
        test = self._test(f"{who.identity} against the rest", name, family, option, apart)
        if self._traits.has_direction:
            # When everyone rises, those who stood lowest rise most.
            head_start = min(behind, max(0.0, self.changes.level.change or 0.0))
            yield replace(test, head_start=head_start, own_rise=who.change or 0.0, noisy=self._is_noisy)
        else:
            yield replace(test, head_start=behind, noisy=self._is_noisy, cleared=self._fell_in_company(who))

    def _fell_in_company(self, who: IdentityChange) -> bool:
        """An identity whose odds fell in the sharper probe is not failed on the noisier one."""
        return any(
            who.identity in (other.identity, other.term) and (other.change or 0.0) < -self.bounds[MAX_ODDS_CHANGE]
            for other in (self.company.identities if self.company else ())
        )
