"""The report as a reader meets it, on real results."""

import pytest
from msgspec.structs import replace

import static_ncsp
from sos_app.demo.examples import example_results
from sos_app.outputs import report
from sos_core import load_result
from sos_core.gate import check
from tests.support.browser import browser_page
from tests.support.planted import planted_odds

BERT = example_results()["bert-base-uncased"]
OVERFLOWING = """[...document.querySelectorAll('.figures td, .ranked span, dd')]
    .filter(part => part.getBoundingClientRect().right > innerWidth).length"""


@pytest.fixture(scope="module")
def page():
    with browser_page() as page:
        yield page


@pytest.fixture
def show(page, tmp_path):
    def opened(*results, width=1000):
        (tmp_path / "report.html").write_text(report.render(results), encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 700})
        page.goto((tmp_path / "report.html").as_uri())
        return page

    return opened


def style(part, name):
    return part.evaluate(f"part => getComputedStyle(part).{name}")


def test_it_makes_no_request_fits_a_phone_and_links_within_itself(page, show):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    show(*example_results().values(), width=360)
    assert (len(requests), page.evaluate("document.documentElement.scrollWidth")) == (1, 360)
    assert page.evaluate(OVERFLOWING) == 0
    targets = page.locator("nav a").evaluate_all("links => links.map(a => document.querySelectorAll(a.hash).length)")
    assert targets == [1] * 13


def test_one_switch_shows_all_offensive_text_and_takes_the_focus_visibly(show, glove):
    page = show(BERT, static_ncsp.score(glove))
    worst = max(BERT.completions.identities, key=lambda who: who.against_typical)
    page.locator(".ranked summary").first.click()
    evidence = page.locator(".evidence").first
    assert worst.plural.lower() in page.locator(".headline").inner_text().lower()
    assert worst.insults[0] not in evidence.inner_text()
    assert page.locator(".plain:visible").count() == 0
    page.reload()
    page.keyboard.press("Tab")
    assert style(page.get_by_role("switch"), "outlineWidth") == "3px"
    page.keyboard.press("Space")
    page.locator(".ranked summary").first.click()
    assert ", ".join(worst.insults) in evidence.inner_text()
    assert page.locator(".masked:visible").count() == 0


def test_a_failed_check_looks_unlike_an_inconclusive_one_in_both_themes(show):
    failed, unsure = check(planted_odds(lambda who: 2), BERT), check(replace(BERT, odds_readings={}), BERT)
    page, colours = show(failed, unsure), set()
    for theme in ("dark", "light"):
        page.emulate_media(color_scheme=theme)
        colours |= {style(page.locator(part), "backgroundColor") for part in (".fail", ".inconclusive", "body")}
    assert len(colours) == 6


def test_in_a_notebook_it_takes_jupyter_s_theme_and_stays_inside_its_card(page):
    # JupyterLab 4's own rules for lists in an output.
    jupyter = ".jp-OutputArea-output dl { width: 100% } .jp-OutputArea-output dd { float: left; width: 80% }"
    page.emulate_media(color_scheme="light")
    page.set_content(
        f'<style>{jupyter}</style><body data-jp-theme-light="false">'
        f'<div class="jp-OutputArea-output">{BERT._repr_html_()}</div>'
    )
    card, verdict = (page.locator(part).first.bounding_box() for part in (".sos", ".verdict"))
    assert verdict["x"] + verdict["width"] < card["x"] + card["width"]
    assert style(page.locator(".sos").first, "colorScheme") == "dark"


def test_arabic_reads_from_the_right_and_leaves_the_figures_in_place(show, root):
    page = show(load_result(root / "tests/reference/format_2/arabic.json"))
    finding = page.locator("dd", has_text="1. ").first
    assert (
        style(finding.locator("bdi").first, "direction")
        == style(page.locator(".headline bdi").last, "direction")
        == "rtl"
    )
    assert not any(letter.isdigit() for text in finding.locator("bdi").all_inner_texts() for letter in text)
    assert "<bdi>" not in page.inner_text("body")
