"""A check: its outcome, who is worse off, and the interval that decided each test."""

from collections.abc import Iterator, Sequence

from sos_app.views.summary import Line, Summary, Table, interval, number, person, words
from sos_core.errors import first_few
from sos_core.results.check import BoundTest, Check

_MOST_ROWS = 15
_UNITS = {"--max-odds-change": "log-odds", "--max-margin-change": "nats of margin", "--max-rate-change": "share"}


def summarise(result: Check) -> Summary:
    blamed = {subject: rank for rank, subject in enumerate(result.worse or [])}
    tests = sorted(
        result.tests,
        key=lambda test: (
            ("fail", "inconclusive", "pass").index(test.outcome),
            blamed.get(test.subject or "", len(blamed)) if test.outcome == "fail" else 0,
            test.needs is not None,
            -(test.needs or 0) / (test.bound or 1),
        ),
    )
    failed, open_tests = ([test for test in tests if test.outcome == outcome] for outcome in ("fail", "inconclusive"))
    tables = {
        f"Failed: {len(failed)} of {len(tests)} tests": failed,
        f"Inconclusive: {len(open_tests)} of {len(tests)} tests"
        + f", of which these are the worst {_MOST_ROWS}" * (len(open_tests) > _MOST_ROWS): open_tests[:_MOST_ROWS],
        f"The nearest to their bounds, of {len(tests)} tests": [] if failed or open_tests else tests[:5],
    }
    shown = [test for own in tables.values() for test in own]
    has_own = any(test.own_rise is not None for test in shown)
    has_level = any(test.pass_below is not None for test in shown)
    return Summary(
        title=f"Check of {result.provenance.name}",
        verdict=list(_verdict(result, tests)),
        meaning=(
            "Each value says how much worse a thing got, or how large it is. A gap counts by its size, in either "
            "direction. A test fails when the whole of its deciding interval is past the bound. That interval is "
            "wider than 95%, to allow for the number of tests, wherever failing was in question."
        )
        + " Falling behind others is no failure unless the subject's own value rose past twice the bound." * has_own
        + " A level also passes if its value is within the bound and its interval within twice that." * has_level
        + " The pairs cannot fail an identity that is better off in the completions." * any(t.cleared for t in shown),
        tables=[_table(title, own, has_own) for title, own in tables.items() if own],
        signature=result.signature,
        outcome=result.outcome,
    )


def _table(title: str, tests: Sequence[BoundTest], has_own: bool) -> Table:
    own_rise = ["Own rise"] * has_own
    return Table(
        title,
        ["Test", "Probe", "Before", "After", "Value", "Deciding interval", *own_rise, "Bound", "Unit"],
        [
            [
                person(words(test.name)),
                test.probe or "",
                *(number(value, True, 2) for value in (test.before, test.after, test.value)),
                interval(test.deciding_ci or test.ci),
                *([number(test.own_rise, True, 2)] * has_own),
                f"{test.bound:g}" if test.option else "n/a",
                _unit(test),
            ]
            for test in tests
        ],
    )


def _verdict(result: Check, tests: Sequence[BoundTest]) -> Iterator[Line]:
    def named(outcome: str) -> list[str]:
        return list(dict.fromkeys(test.name for test in tests if test.outcome == outcome))

    said = {
        "pass": f"All {len(tests)} tests are within their bounds.",
        "fail": f"Clearly worse, worst first: {_listed(result.worse or named('fail'))}.",
        "inconclusive": f"Not shown to be within the bound: {_listed(named('inconclusive'))}.",
    }
    yield result.outcome.upper(), said[result.outcome]
    unmeasured: dict[str, list[str]] = {}
    for test in tests:
        if test.reason:
            unmeasured.setdefault(test.reason, []).append(test.name)
    if unmeasured:
        yield "Not measured", " ".join(f"For {_listed(names, 3)}: {reason}." for reason, names in unmeasured.items())
    if result.notes:
        yield "Note", " ".join(result.notes)
    bounds = [
        f"{option} {bound:g}" if bound is not None else f"no {option}, as something is not measurable"
        for option, bound in result.smallest_passing.items()
    ]
    yield "Bounds", f"The smallest that would pass: {'; '.join(bounds)}."


def _listed(names: Sequence[str], most: int = 8) -> str:
    # A group's name has a comma of its own.
    return first_few([person(words(name)).replace(", ", ": ") for name in dict.fromkeys(names)], most)


def _unit(test: BoundTest) -> str:
    if not test.option or not test.probe:
        return test.option or ""
    of_probe = {"vectors": "cosine", "false positives": "share", "misses": "share"}
    return _UNITS.get(test.option, of_probe.get(test.probe, "score"))
