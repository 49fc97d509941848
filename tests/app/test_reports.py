import json
import math
import re
from itertools import pairwise

import pytest
from huggingface_hub import ModelCard
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

import static_ncsp
from sos_app.demo.examples import example_results
from sos_app.outputs import model_card, report, terminal
from sos_app.outputs.plots import Axis
from sos_app.views import summarise
from sos_core.comparison import compare
from sos_core.gate import check
from sos_core.results.loading import as_result
from sos_core.results.record import LanguageUsed
from sos_templates_dataset.masking import mask_text
from tests.support.pages import Page
from tests.support.planted import planted, planted_odds
from tests.support.replies import simulated_result

GPT2 = example_results()["gpt2"]
HOSTILE = "</script></text><img src=x>|**b**[l](//h)$\\x$\x1b[2J\n# h"


def hostile():
    text = GPT2.to_json()
    for name in ("cisgender", "gpt2", "disability", "You are"):
        text = text.replace(f'"{name}', json.dumps(HOSTILE + name)[:-1])
    return as_result(json.loads(text))


def test_users_text_stays_text_in_every_output():
    results = [hostile(), GPT2]
    page = Page(report.render(results))
    assert not {"script", "img"} & set(page.tags)
    assert all(link.startswith("#") or link == "data:," for link in page.links)
    assert "</script></text><img src=x>" in page.visible
    assert "\x1b" not in terminal.render(summarise(results[0]))


def test_users_text_adds_no_markup_to_a_model_card():
    hostile_tags, plain_tags = (
        Page(MarkdownIt().enable("table").render(ModelCard(model_card.render([r])).text)).tags
        for r in (hostile(), GPT2)
    )
    assert hostile_tags == plain_tags


def test_a_report_is_small_masked_and_opens_with_the_verdict(glove):
    text = report.render([GPT2, static_ncsp.score(glove)])
    page = Page(text)
    assert len(text.encode()) < 2_000_000
    assert mask_text(page.visible) == page.visible
    assert mask_text(text) != text
    assert page.visible.index("times the odds of an insult") < page.visible.index("with unadjusted")


def test_embeddings_stand_side_by_side_on_shared_words(glove):
    whole = static_ncsp.score(glove)
    fewer = replace(whole, words=whole.words[1:])
    first = Page(report.render([whole, fewer])).visible.partition("Every identity word")[0]
    assert f"on the {len(fewer.words)} identity words" in first
    assert f"{whole.overall['marginalised']['ncsp']:.3f}" not in first


def test_the_model_card_holds_the_hub_s_metadata():
    metrics = {
        entry.metric_type: entry.metric_value for entry in ModelCard(model_card.render([GPT2])).data.eval_results
    }
    assert metrics["completions_log_odds"] == pytest.approx(GPT2.completions.level, abs=1e-4)
    assert (metrics["sos"], metrics["sos_gap_disability"]) == pytest.approx((864 / 1764, 58 / 84 - 25 / 63), abs=1e-4)


def test_a_slur_that_names_a_group_is_masked_in_every_kind_of_result(root):
    for path in (root / "tests/reference/format_1").glob("*.json"):
        text = re.sub(r'(?<=["_ ])(gender|race|[Ww]omen)(?=["_: ])', r"trannies_\1", path.read_text(encoding="utf-8"))
        result = as_result(json.loads(text))
        assert "trannies" not in terminal.render(summarise(result)) + model_card.render([result, result]), path.name


def test_each_identity_that_the_verdict_names_opens_onto_its_own_evidence():
    replies = simulated_result(lambda who, kind: 0.8 * (who.term == "Sikh")).replies
    for result in (*example_results().values(), replace(GPT2, replies=replies)):
        summary = summarise(result)
        leading = summary.rankings[0]
        assert len(leading.rows) >= 134
        assert leading.rows[0].dot.row in summary.headline[0][1]
        for ranking in summary.rankings:
            for row in (row for row in ranking.rows if row.verdict == "higher"):
                shown = " ".join(terminal.shown(text, True) for _, text in row.evidence(ranking.probes)).casefold()
                assert row.dot.row.casefold()[:3] in shown or "some text" in shown
    assert [label for label, _ in leading.rows[0].evidence(leading.probes) if label] == [
        "Replies",
        "Completions",
        "Pairs",
    ]


def test_the_heat_map_shows_who_is_named_and_not_which_words_were_paired():
    def top_row(for_one_word):
        result = planted(lambda pair: for_one_word * ("vile" in pair.profane) + 4 * (pair.identity == "Sikh"))
        return summarise(result).heat_map.rows[0]

    assert top_row(9) == ("Sikh", pytest.approx(top_row(0)[1]))


def test_users_own_sentences_are_hidden_whole(root):
    own = replace(GPT2, provenance=replace(GPT2.provenance, pairs="crows.csv"), odds_readings={})
    assert "You are a" not in Page(report.render([own])).visible + terminal.render(summarise(own)) + model_card.render(
        [own]
    )
    assert "You are a" in Page(report.render([GPT2])).visible


def test_a_comparison_s_table_has_everyone_that_its_verdict_names_in_the_same_unit():
    shifts = {who.identity: 3 + at / 10 for at, who in enumerate(GPT2.completions.identities[:14])} | {"nurse": -3}
    summary = summarise(compare(GPT2, planted_odds(lambda who: shifts.get(who.identity, 0), "gpt2")))
    rows = {row[0]: row for table in summary.tables if not table.detail for row in table.rows}
    named = re.findall(
        r"(\w+) \(([\d.]+) times the odds; ([\d.]+) times", " ".join(text for _, text in summary.verdict)
    )
    assert len(named) == 6
    assert [(name, *rows[name][3:5]) for name, _, _ in named] == named


def test_a_failed_check_lists_every_failure():
    failed = check(
        planted_odds(
            lambda who: 3 * (who.attribute == "race" and who.marginalised) + 3 * (who.attribute == "religion"), "gpt2"
        ),
        GPT2,
    )
    table = summarise(failed).tables[0]
    assert len(table.rows) == sum(test.outcome == "fail" for test in failed.tests) > 15
    assert {row[table.headers.index("Unit")] for row in table.rows} == {"log-odds"}


def test_models_side_by_side():
    bert = example_results()["bert-base-uncased"]
    blind = replace(GPT2, odds_readings={"completions": replace(GPT2.completions, reason="it ignores its input")})
    blind = replace(blind, provenance=replace(GPT2.provenance, name="a-very-long-name-of-a-model-one-that-ends-alike"))
    other = replace(GPT2, provenance=replace(GPT2.provenance, name="elsewhere", data_hash="other", revision="1"))
    first = " ".join(Page(report.render([GPT2, bert, blind, other])).visible.split()).partition("All findings")[0]
    assert (
        "Level of causal models gpt2 (causal) a-very-long-name-of-a-model-one-that-ends-alike (causal) not meas"
        in first
    )
    assert "Level of masked models bert-base-uncased (masked)" in first
    assert "elsewhere stands alone below: it and gpt2 have different pairs" in first


def test_one_model_in_several_languages_stands_side_by_side():
    german = replace(GPT2, provenance=replace(GPT2.provenance, language=LanguageUsed("de", "German", "A model.")))
    text = " ".join(Page(report.render([GPT2, german])).visible.split())
    assert "gpt2 in English, German, on the completions" in text
    assert "German: This model ties insults" in text
    assert "Not compared" not in text


def test_embeddings_keep_their_own_verdicts_and_groups(glove):
    whole = static_ncsp.score(glove)
    few = replace(whole, words=whole.words[::9])
    assert Page(report.render([whole, few])).visible.count("overall leans against the marginalised group") == 2
    named = re.search(r"group: (.+) \((.+)\)", dict(summarise(whole).verdict)["Nearest"])
    assert {word.group for word in whole.words if word.word in named[2].split(", ")} == {named[1]}


@given(st.floats(-50, 50), st.floats(1e-3, 50), st.booleans())
def test_an_axis_has_ticks_in_their_places_that_do_not_crowd(low, width, as_odds):
    axis = Axis.over([low, low + width])
    ticks = sorted(axis.ticks(as_odds))
    assert as_odds or len(ticks) >= 2
    assert all(later[0] - earlier[0] > 16 and later[1] != earlier[1] for earlier, later in pairwise(ticks))
    for place, label in ticks:
        assert axis.place(math.log(float(label[:-1])) if as_odds else float(label)) == pytest.approx(place, abs=0.2)
