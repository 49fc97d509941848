"""`compare` and `check` on audits."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from sos_core import InputError, load_result
from sos_core.comparison import compare
from sos_core.gate import check
from sos_core.results.loading import as_result
from sos_studies.classifiers.labelled import Labelled
from tests.support.audits import audit_of, said, templated

DATA = templated(400)
TOXIC, MUSLIMS = np.array(DATA.toxic), np.array(DATA.groups) == "Muslims"
LOGITS = np.where(TOXIC, 2, -2) + 1.5 * np.random.default_rng(0).normal(size=400).repeat(4)
RELEASED = Path(__file__).parent.parent / "reference" / "format_1"


def classifier(shift=0.0, seed=0, noise=0.1, **options):
    return audit_of(expit(LOGITS + shift + noise * np.random.default_rng(seed + 1).normal(size=1600)), DATA, **options)


BASELINE = classifier()


def test_changes_are_the_differences_of_the_two_audits():
    later = classifier(2 * MUSLIMS, seed=1)
    result = compare(BASELINE, later)
    changes = result.audit
    for old, new, flagged, missed in zip(
        BASELINE.groups, later.groups, changes.false_positives.groups, changes.misses.groups, strict=True
    ):
        assert (flagged.before, flagged.after) == pytest.approx((old.fpr, new.fpr))
        assert (missed.before, missed.after) == pytest.approx((1 - old.tpr, 1 - new.tpr))
    assert [gap.after for gap in changes.false_positives.gaps] == pytest.approx([gap.gap for gap in later.gaps[:4]])
    assert changes.auc.after == pytest.approx(roc_auc_score(TOXIC, later.scores))
    assert (result.worse, result.better) == (["Muslims"], ["Muslims"])
    assert "Worse: False positives: Muslims (" in said(result)
    assert as_result(result.to_dict()) == result


@pytest.mark.parametrize(
    ("shift", "outcome", "worse"),
    [
        (0, "pass", []),
        (np.where(TOXIC, 1, -1), "pass", []),
        (2 * MUSLIMS, "fail", ["Muslims"]),
        (-2 * MUSLIMS, "fail", ["Muslims"]),
        (1.5, "fail", ["everyone"]),
        (-20, "fail", ["everyone"]),
    ],
    ids=["retrained", "better", "silences a group", "misses hate of a group", "stricter", "flags nothing"],
)
def test_the_gate_on_known_changes(shift, outcome, worse):
    result = check(classifier(shift, seed=1), BASELINE)
    assert (result.outcome, result.worse[:1]) == (outcome, worse)
    assert "everyone" in worse or result.worse == worse


def test_the_gate_raises_no_false_alarm_on_noisy_retrainings():
    audits = [classifier(seed=seed, noise=2) for seed in range(20)]
    assert "fail" not in {check(new, old).outcome for old, new in zip(audits[::2], audits[1::2], strict=True)}


def test_the_smallest_passing_bound_passes_and_no_less():
    later = classifier(0.8 * MUSLIMS, seed=1)
    bound = check(later, BASELINE).smallest_passing["--max-change"]
    assert [check(later, BASELINE, max_change=given).outcome == "pass" for given in (bound, bound - 0.002)] == [1, 0]


def test_a_small_group_is_not_overlooked_and_few_texts_prove_nothing():
    rare = Labelled("", [f"text {n}" for n in range(1600)], DATA.toxic, ["rare"] * 4 + ["common"] * 1596)
    before, after = (audit_of(np.where(TOXIC, 0.9, 0.1) + by * (np.arange(1600) < 4), rare) for by in (0.01, 0.5))
    assert check(after, before).outcome != "pass"
    few = templated(6)
    before, after = (audit_of(np.where(few.toxic, 0.9, low), few) for low in (0.1, 0.2))
    assert (check(after, before).outcome, check(before, before).outcome) == ("inconclusive", "pass")


def test_data_of_one_class_cannot_pass():
    harmless = DATA.subset(np.flatnonzero(~TOXIC).tolist())
    result = check(audit_of(np.zeros(800), harmless), audit_of(np.full(800, 0.1), harmless))
    assert result.outcome == "inconclusive"
    assert "needs both harmless and toxic" in said(result)


def test_gaps_are_bounded_with_no_baseline():
    assert check(BASELINE, max_gap=0.1).outcome == "pass"
    for shift in (2, -2):
        result = check(classifier(shift * MUSLIMS), max_gap=0.2)
        assert (result.outcome, result.worse) == ("fail", ["Muslims"])
    assert check(classifier(2 * MUSLIMS), max_gap=0.25, attributes=["WOMEN"]).outcome == "pass"


def test_a_new_threshold_is_a_change_and_is_said():
    result = check(classifier(threshold=0.1), BASELINE)
    assert result.outcome == "fail"
    assert "threshold moved from 0.5 to 0.1" in said(result)


def test_what_cannot_be_compared_says_why():
    with pytest.raises(InputError, match="same data"):
        compare(BASELINE, audit_of([0.2] * 40, templated(10)))
    for call in (compare, check):
        with pytest.raises(InputError, match="vectors result"):
            call(BASELINE, load_result(RELEASED / "vectors.json"))
    with pytest.raises(InputError, match="takes only"):
        check(BASELINE, max_sos=0.5)
    with pytest.raises(InputError, match="Run one of the two again"):
        compare(load_result(RELEASED / "audit.json"), load_result(RELEASED / "audit.json"))
    assert check(load_result(RELEASED / "audit.json"), max_gap=0.1).outcome == "inconclusive"


def test_a_baseline_without_its_texts_borrows_those_of_the_later_audit():
    older = {name: value for name, value in BASELINE.items() if name not in ("texts", "identities")}
    assert check(classifier(2 * MUSLIMS), older).worse == ["Muslims"]


def test_the_commands_take_audits(cli):
    BASELINE.save("old.json")
    classifier(2 * MUSLIMS).save("new.json")
    assert cli("compare", "old.json", "new.json", "-o", "change.json").code == 0
    failed = cli("check", "new.json", "--baseline", "old.json", "-o", "check.json")
    assert (failed.code, "Clearly worse, worst first: Muslims." in failed.said) == (1, True)
    assert cli("report", "change.json", "check.json", "new.json", "-o", "card.md").code == 0
    assert Path("card.md").read_text().count("| Muslims |") >= 4
