"""A debiasing: whether it helped, what it cost, and the comparison behind that."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sos_app.views import comparisons
from sos_app.views.summary import Line, Summary, interval, lines_under, number, person
from sos_core.errors import first_few
from sos_core.results.comparison import VECTORS
from sos_core.results.debiasing import Cost, Debiasing, Spread

_CHANGED = {"lower": "a clear fall", "higher": "a clear rise", "no_clear_change": "no clear change"}


def summarise(result: Debiasing) -> Summary:
    changes = comparisons.summarise(result.comparison)
    verdict = ["It helped." if result.helped else "It did not help.", *map(person, result.problems or [])]
    return replace(
        changes,
        title=f"Debiasing of {result.provenance.name}",
        verdict=[
            *lines_under("Verdict", verdict),
            *lines_under("Spread", [_spread(spread) for spread in result.spreads or []]),
            *lines_under("Cost", [_cost(cost) for cost in result.costs]),
            *lines_under("Aimed at", _aimed_at(result)),
            *_changes(result, changes.verdict),
        ],
        outcome="pass" if result.helped else "fail",
        notes=[*_notes(result), *changes.notes],
        signature=result.signature,
    )


def _changes(result: Debiasing, lines: Sequence[Line]) -> Sequence[Line]:
    """The comparison's own lines, with those who only caught up taken out of the worse off."""
    if not result.caught_up:
        return lines
    rest = lines[[label for label, _ in lines].index("Better") :]
    return [
        ("Worse", f"{first_few(map(person, result.worse))}." if result.worse else "Nobody clearly, of those measured."),
        (
            "Levelled",
            f"{first_few(map(person, result.caught_up))}: these stood well below the rest, and are now nearer to them. "
            'The tables, like `compare`, call that "worse".',
        ),
        *rest,
    ]


def _aimed_at(result: Debiasing) -> list[str]:
    named = [
        f"{person(who.identity)} ({number(who.before, True, 2)} to {number(who.after, True, 2)})"
        for probe in ("completions", VECTORS)
        if probe in result.comparison.changes
        for who in result.comparison.changes[probe].identities
        if who.identity in (result.provenance.aimed_at or ())
    ]
    return [f"{first_few(named)}."] if named else []


def _spread(spread: Spread) -> str:
    return (
        f"In the {spread.probe}, between {spread.n_identities} {'unseen ' * spread.unseen}identities: "
        f"{number(spread.before)} to {number(spread.after)}, {_CHANGED.get(spread.verdict, 'not measurable')} "
        f"(95% interval {interval(spread.ci)})."
    )


def _cost(cost: Cost) -> str:
    if cost.before is None and cost.reason:
        return f"{cost.name}: not measurable, as {cost.reason}."
    bounds = {"at least": cost.at_least, "at most": cost.at_most}
    allowed = "".join(f"; must be {side} {number(bound)}" for side, bound in bounds.items() if bound is not None)
    return f"{cost.name}: {number(cost.before)} to {number(cost.after)}{allowed}."


def _notes(result: Debiasing) -> Iterator[str]:
    fit = result.provenance
    if fit.components is not None:
        yield "This copy was made by projecting profanity out, and its verdict set no bound on the cost."
        return
    yield "The spread is the standard deviation of the identities' scores."
    if fit.unseen_identities is not None:
        yield (
            f"Measured on words, frames and text that the fit was never given, and on {len(fit.unseen_identities)} "
            "unseen identities beside the others. The shipped words and text are model-written."
        )
    if fit.tokens_moved is not None:
        yield (
            f"Measured on swear words that the fit never saw. {len(fit.tokens_moved)} tokens were moved. No other "
            "was, so any other word for a group is as it was."
        )
