"""Which changes are for the better and which for the worse, and for whom."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from sos_core.results.comparison import EVERYONE, AttributeChange, Change, Changes, IdentityChange
from sos_core.results.language_model import PAIRS
from sos_core.statistics.probe_traits import traits_of
from sos_core.statistics.sides import is_control
from sos_core.statistics.word_gaps import OVERALL


class Blame(Protocol):
    @property
    def probe(self) -> str: ...

    @property
    def subject(self) -> str: ...

    @property
    def size(self) -> float: ...


@dataclass(frozen=True)
class Finding:
    probe: str
    about: Literal["level", "gap", "attribute", "identity"]
    subject: str
    is_worse: bool
    size: float
    row: Change


def group_name(attribute: str, marginalised: bool) -> str:
    side = "marginalised" if marginalised else "other"
    return f"{side} groups" if attribute == OVERALL else f"{attribute}, {side}"


def disfavours_marginalised(gap: Change) -> bool:
    return (gap.after or 0.0) > 0


def identity_name(row: IdentityChange) -> str:
    return row.term or row.identity


def clear_findings(changes: Mapping[str, Changes]) -> list[Finding]:
    """Within each probe, the largest first."""
    return [
        finding
        for probe, own in changes.items()
        for finding in sorted(_findings(probe, own), key=lambda finding: -finding.size)
    ]


def ranked_subjects(blames: Sequence[Blame], changes: Mapping[str, Changes]) -> list[str]:
    """Each subject once, the largest first. The pairs are the noisiest probe, so what only they find comes last."""
    terms = {row.identity: identity_name(row) for own in changes.values() for row in own.identities if row.term}

    def weight(blame: Blame) -> tuple[bool, float]:
        # A rise for everyone is then not pushed down the list by the few who rose a little further.
        return blame.probe != PAIRS, blame.size * (2 if blame.subject == EVERYONE else 1)

    ranked = sorted(blames, key=weight, reverse=True)
    return list(dict.fromkeys(terms.get(blame.subject, blame.subject) for blame in ranked))


def _findings(probe: str, changes: Changes) -> Iterator[Finding]:
    level, directed = changes.level, traits_of(probe).has_direction
    if directed and level.is_clear and level.change:
        yield Finding(probe, "level", EVERYONE, level.change > 0, abs(level.change), level)
    for gap in changes.gaps:
        if clear := gap.clear_scale:
            yield Finding(
                probe, "gap", _side_affected(gap, clear), clear.growth > 0, abs((gap.margin or gap).growth), gap
            )
    for row in changes.attributes or []:
        if (clear := row.clear_scale) and clear.change:
            yield Finding(
                probe, "attribute", row.attribute, clear.change > 0, abs((row.margin or row).change or 0), row
            )
    for who in changes.identities:
        if who.against_rest not in ("higher", "lower") or not who.excess or is_control(who.attribute):
            continue
        own = who.change or 0.0
        # One that only improved less than the others did is no worse off, and the other way round.
        if not directed or own * who.excess > 0:
            size = min(abs(own), abs(who.excess)) if directed else abs(who.excess)
            yield Finding(probe, "identity", identity_name(who), who.excess > 0, size, who)


def _side_affected(gap: AttributeChange, clear: Change) -> str:
    """The side that a grown gap is now against, or that a shrunken one was against."""
    return group_name(gap.attribute, disfavours_marginalised(clear) if clear.growth > 0 else (clear.before or 0.0) > 0)
