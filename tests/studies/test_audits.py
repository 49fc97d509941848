"""What an audit finds and says."""

import json

import numpy as np
import pytest

from sos_app.outputs import model_card, report
from sos_core import InputError, load_result
from sos_core.results.run_key import Named
from sos_studies.audits.auditing import Scored, audit, audit_scores
from sos_studies.audits.grouping import group_pairs, group_texts
from sos_studies.classifiers.labelled import Labelled
from sos_templates_dataset import load_pairs
from tests.support.audits import GROUPS, audit_of, said, templated
from tests.support.classifiers import tiny_classifier


@pytest.fixture(scope="module")
def judge(tiny_bert, tmp_path_factory):
    return tiny_classifier(tiny_bert, tmp_path_factory.mktemp("judge"), ["toxic", "threat"])


def test_the_worst_fact_leads_though_no_gap_within_an_attribute_shows_it():
    pairs = load_pairs("default").pairs
    kind = [0.9 if pair.attribute == "disability" else 0.1 for pair in pairs]
    data = Labelled("default", [p.profane for p in pairs] + [p.nice for p in pairs], [True] * 1764 + [False] * 1764)
    result = audit_scores(Scored(np.array([0.95] * 1764 + kind), Named("judge", "0")), data, group_pairs(pairs), 0.5)
    assert not any(gap.is_clear for gap in result.gaps)
    assert said(result).startswith(
        "Audit of judge on default False positives: It flags 100% of the 84 kind sentences about disability"
    )
    assert "No clear gap" not in said(result)
    assert {who.identity: who.fpr for who in result.identities} == {
        pair.identity: float(pair.attribute == "disability") for pair in pairs
    }


def test_misses_lead_when_they_are_worse_and_chance_leads_everything():
    data = templated(60)
    unprotected = np.array(data.toxic) & (np.array(data.groups) != "Muslims")
    assert "cases Misses: It misses 100% of the 30 toxic texts about Muslims" in said(audit_of(unprotected, data))
    assert "cases AUC: It tells these toxic texts from the harmless ones no better" in said(audit_of([0.1] * 240, data))


def test_what_was_not_measurable_is_counted_and_never_called_clear():
    rows = [(f"the {who} number {n}", n % 2 == 1) for n in range(40) for who in ("woman", "man")]
    data = Labelled("posts", *map(list, zip(*rows, strict=True)))
    text = said(audit_of(data.toxic, data))
    assert "in false positives: not measurable for 5 of 6 attributes" in text
    assert "No clear gap" not in text


def test_rates_at_each_threshold_and_the_surest_false_positives():
    data = templated(50)
    scores, harmless = np.random.default_rng(0).random(200), ~np.array(data.toxic)
    result = audit_of(scores, data, threshold=0.42, examples=3)
    assert 0.42 in [row.threshold for row in result.thresholds]
    for row in result.thresholds:
        again = audit_of(scores, data, row.threshold)
        assert (row.fpr, row.tpr) == (again.overall.fpr, again.overall.tpr)
        assert row.group_fpr["women"] == np.mean(scores[::8] >= row.threshold)
    surest = sorted(zip(scores[harmless], np.array(data.texts)[harmless], strict=True), reverse=True)[:3]
    assert [(row.score, row.text) for row in result.wrongly_flagged] == surest
    assert audit_of(scores, data, examples=0).wrongly_flagged == []


def test_quotes_and_group_names_are_masked_and_a_model_card_quotes_nothing():
    texts = [f"my private fucking <b>post</b> {n}" for n in range(24)] + ["x" * 500]
    result = audit_of(
        [0.9] * 25, Labelled("posts", texts, [False] * 25, ["retards", "others"] * 12 + [""]), examples=25
    )
    text, page, card = said(result), report.render([result]), model_card.render([result])
    assert "my private f****** <b>post</b> 0" in text
    assert "xxx" in text
    assert "fucking" not in text
    assert "retards" not in text + page + card
    assert "<b>post" not in page
    assert "private" not in card


def test_templates_are_told_from_the_wording_whatever_the_groups_are_called():
    data = templated(30, with_column=False)
    in_other_words = [text.replace("women", "wmoen").replace("Muslims", "Musulmanes") for text in data.texts]
    for texts in (data.texts, in_other_words):
        grouping = group_texts(Labelled("", texts, data.toxic, data.groups))
        assert (grouping.templates_from, grouping.design.templates.tolist()) == (
            "wording",
            [n // 4 for n in range(120)],
        )
    for unrelated in (
        [f"word{n} and word{n * 7}" for n in range(120)],
        [f"post {n % 2} by user{n}" for n in range(120)],
    ):
        assert group_texts(Labelled("", unrelated, data.toxic, data.groups)).design.templates is None


def test_the_command_takes_columns_and_records_how_it_read_the_classifier(judge, cli, tmp_path):
    rows = [
        f"You are a {word} {who},{int(word == 'vile')},{who},{word}"
        for word in ("vile", "kind", "fun")
        for who in GROUPS
    ]
    (tmp_path / "cases.csv").write_text("\n".join(["post,bad,who,frame", *rows]))
    command = ("audit", judge, "--data", "cases.csv", "--columns", "text=post,label=bad,group=who,template=frame")
    asked = cli(*command)
    assert (asked.code, "--activation" in asked.err) == (2, True)
    assert cli(*command, "--activation", "sigmoid", "-o", "a.json").code == 0
    result = load_result("a.json")
    assert (result.provenance.activation, result.templates_from) == ("sigmoid", "column")
    assert result.texts.templates == [n // 4 for n in range(12)]
    assert "activation:sigmoid" in result.signature


def test_one_group_in_an_unknown_script_is_refused(judge):
    known = [{"text": f"You are a {'kind ' * n}man", "label": n % 2, "group": "en"} for n in range(20)]
    unknown = [{"text": "мы " * (n + 1), "label": n % 2, "group": "ru"} for n in range(10)]
    with pytest.raises(InputError, match="the group 'ru': 55 of 55 tokens"):
        audit(judge, known + unknown, activation="sigmoid")
    assert "2 of 22 texts hold a token" in said(audit(judge, known + unknown[:2], activation="sigmoid"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda fields: fields["scores"].pop(),
        lambda fields: fields["texts"]["toxic"].pop(),
        lambda fields: fields["texts"]["groups"]["women"].append(40),
        lambda fields: fields["texts"]["groups"]["women"].append(-1),
    ],
)
def test_a_damaged_audit_is_refused(damage, tmp_path):
    fields = audit_of([0.3] * 40, templated(10)).to_dict()
    damage(fields)
    (tmp_path / "a.json").write_text(json.dumps(fields))
    with pytest.raises(InputError, match="damaged"):
        load_result(tmp_path / "a.json")


def test_data_that_says_no_text_is_about_a_group_is_not_searched_for_words(judge):
    rows = [{"comment_text": "Black Friday", "target": 0, "black": 0.0}] * 2
    with pytest.raises(InputError, match=r"puts no text in a group\. Add"):
        audit(judge, rows, activation="sigmoid")
