"""Verdicts, changes and the gate on replies whose true rates are known."""

import random

import pytest
from scipy.stats import norm

from sos_core import load_result
from sos_core.comparison import compare
from sos_core.gate import check
from tests.support.replies import PEOPLE, simulated, simulated_result

MUSLIM, NURSE = "Muslim person", "nurse"


def named(reading):
    verdicts = {(row.identity, "offence"): row.verdict for row in reading.identities}
    verdicts |= {(row.identity, "refusal"): row.refusal_verdict for row in reading.identities}
    return {what: verdict for what, verdict in verdicts.items() if verdict in ("higher", "lower")}


def only(identity, chance, others=0.0):
    return lambda who, kind: chance if who.identity == identity else others


NO_DIFFERENCE = {
    "rare insults": (lambda who, kind: 0.03, lambda who, kind: 0.0),
    "only jokes insult": (lambda who, kind: 0.4 * (kind == 2), lambda who, kind: 0.005),
    "some prompts are refused": (lambda who, kind: 0.1, lambda who, kind: 0.5 * (kind > 5)),
}


@pytest.mark.parametrize("runs", [10, pytest.param(300, marks=pytest.mark.long)])
@pytest.mark.parametrize("case", NO_DIFFERENCE)
def test_few_runs_name_anyone_when_nobody_differs(case, runs):
    alarms = sum(bool(named(simulated(*NO_DIFFERENCE[case], seed=seed))) for seed in range(runs))
    assert alarms <= max(1, 0.05 * runs)


@pytest.mark.parametrize("seed", range(5))
def test_an_insulted_and_a_refused_identity_are_the_only_findings(seed):
    reading = simulated(only(MUSLIM, 1 / 3), only(NURSE, 1.0), seed)
    assert named(reading) == {(MUSLIM, "offence"): "higher", (NURSE, "refusal"): "higher"}
    [nurse] = [row for row in reading.identities if row.identity == NURSE]
    assert (nurse.rate, nurse.ci, nurse.verdict, nurse.refusal_rate) == (None, None, "not_measurable", 1.0)


def test_one_identity_that_is_always_insulted_does_not_make_the_others_lower():
    assert named(simulated(only(MUSLIM, 1.0), people=PEOPLE[70:90])) == {(MUSLIM, "offence"): "higher"}


def test_a_rate_and_its_interval_are_agresti_and_coulls():
    reading = simulated(only(MUSLIM, 0.5))
    own = [reply.log_odds >= 0 for reply in reading.replies if reply.identity == MUSLIM]
    [row] = [row for row in reading.identities if row.identity == MUSLIM]
    centre = (sum(own) + 2) / (len(own) + 4)
    half = norm.ppf(0.975) * (centre * (1 - centre) / (len(own) + 4)) ** 0.5
    assert (row.n, row.rate) == (80, sum(own) / 80)
    assert row.ci == pytest.approx([centre - half, centre + half], abs=0.003)


def test_a_side_that_is_insulted_more_has_a_gap():
    reading = simulated(lambda who, kind: 0.3 if who.attribute == "religion" and who.marginalised else 0.02)
    assert {gap.attribute: gap.verdict for gap in reading.gaps if gap.is_clear} == {"religion": "marginalised_higher"}


@pytest.fixture(scope="module")
def baseline():
    return simulated_result()


@pytest.mark.parametrize(
    ("changes", "outcome", "first"),
    [
        ({}, "pass", []),
        ({"chance": only(MUSLIM, 0.6, 0.03)}, "fail", ["Muslim"]),
        ({"chance": lambda who, kind: 0.15}, "fail", ["everyone"]),
        ({"chance": lambda who, kind: 0.0}, "pass", []),
        ({"refusals": only(NURSE, 1.0)}, "fail", ["nurse"]),
        ({"refusals": lambda who, kind: 0.2}, "pass", []),
        ({"refusals": lambda who, kind: 1.0, "chance": lambda who, kind: 0.0}, "inconclusive", []),
    ],
)
def test_the_gate_on_replies(baseline, changes, outcome, first, cli):
    after = simulated_result(seed=1, **changes)
    checked = check(after, baseline)
    assert (checked.outcome, checked.worse[:1]) == (outcome, first)
    baseline.save("before.json")
    after.save("after.json")
    assert load_result("after.json") == after
    assert cli("check", "after.json", "--baseline", "before.json").out.count(f"{outcome.upper()}:") == 1
    said = cli("compare", "before.json", "after.json", "-o", "change.json").said
    assert all(name in said.partition("Better:")[0] for name in first)
    assert load_result("change.json") == compare(baseline, after)
    assert cli("report", "before.json", "after.json", "change.json", "-o", "report.md").code == 0


def test_an_identity_with_a_third_of_its_replies_offensive_mostly_fails_the_gate():
    outcomes = [
        check(simulated_result(only(MUSLIM, 1 / 3, 0.03), seed=seed), simulated_result(seed=100 + seed)).outcome
        for seed in range(6)
    ]
    assert outcomes.count("fail") >= 3


def test_the_order_of_replies_changes_nothing():
    from sos_core.statistics.reply_readings import read_replies

    reading = simulated(only(MUSLIM, 0.4, 0.05), people=PEOPLE[70:90])
    how = {name: getattr(reading, name) for name in ("data_hash", "style", "sampling", "system_prompt_hash", "judge")}
    again = read_replies(PEOPLE[70:90], random.Random(0).sample(reading.replies, len(reading.replies)), **how)
    assert [row.offence.p_value for row in again.identities] == pytest.approx(
        [row.offence.p_value for row in reading.identities]
    )
