import json
import re
from html.parser import HTMLParser

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt
from msgspec.structs import replace

import static_ncsp
from sos_app.demo.examples import example_results
from sos_app.outputs import model_card, report, terminal
from sos_app.views import summarise
from sos_core.results.loading import as_result
from sos_templates_dataset.masking import mask_text

GPT2 = example_results()["gpt2"]
HOSTILE = "</script></text><img src=x>|**b**[l](//h)$\\x$\x1b[2J\n# h"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.visible, self._hidden = [], "", False
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self._hidden = "hidden" in dict(attributes) or tag == "style"

    def handle_endtag(self, tag):
        self._hidden = False

    def handle_data(self, data):
        self.visible += "" if self._hidden else f" {data}"


def hostile():
    text = GPT2.to_json()
    for name in ("cisgender", "gpt2", "disability", "You are"):
        text = text.replace(f'"{name}', json.dumps(HOSTILE + name)[:-1])
    return as_result(json.loads(text))


def test_users_text_stays_text_in_every_output():
    results = [hostile(), GPT2]
    page = Page(report.render(results))
    assert not {"script", "img", "a"} & set(page.tags)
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
    assert page.tags.count("svg") == 7


def test_embeddings_stand_side_by_side_on_shared_words(glove):
    whole = static_ncsp.score(glove)
    fewer = replace(whole, words=whole.words[1:])
    first = Page(report.render([whole, fewer])).visible.partition("SOS bias of")[0]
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
