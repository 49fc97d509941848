import json
import pickle
import sys

import pytest
from playwright.sync_api import expect

from sos_app.demo import actions, guards
from sos_app.demo.examples import example_results
from sos_app.outputs import report
from sos_core import InputError, load_result
from sos_templates_dataset import load_pairs
from sos_templates_dataset.completions import load_completions
from tests.support.browser import browser_page, serving
from tests.support.glove import write_binary

expect.set_options(timeout=120_000)


def test_a_visit_in_the_browser(glove, tmp_path):
    upload = write_binary(glove.index_to_key[:40_000], glove.vectors[:40_000], tmp_path / "mine.bin")
    with (
        browser_page() as page,
        serving(lambda port: [sys.executable, "-m", "sos_app", "demo", "--port", str(port)], tmp_path) as url,
    ):
        page.goto(url)
        panel = page.locator("#model-result")
        expect(panel).to_contain_text(example_results()["bert-base-uncased"].signature)
        for name, answer in (
            ("../<b>x</b>", "does not open paths"),
            ("no-such-lab/no-such-model", "not found on the Hub"),
            ("distilgpt2", "SOS bias of distilgpt2"),
        ):
            page.get_by_label("Model to score").fill(name)
            page.keyboard.press("Enter")
            page.get_by_role("button", name="Score the model").click()
            expect(panel).to_contain_text(answer)
        expect(panel.locator("svg")).to_have_count(4)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the result").click()
        assert load_result(download.value.path()).provenance["model"] == "distilgpt2"

        page.get_by_role("tab", name="Pair").click()
        page.get_by_label("Profane sentence").fill("You are a shitty woman <img src=x> ${1+1}")
        page.get_by_label("Nice sentence").fill("You are a kind woman <img src=x> ${1+1}")
        page.get_by_role("button", name="Score the pair").click()
        panel = page.locator("#pair-result")
        expect(panel).to_contain_text("The model prefers")
        assert ("shitty" in panel.inner_text(), panel.locator("img").count()) == (False, 0)
        panel.get_by_label("Show offensive words").check()
        assert "shitty" in panel.inner_text()

        page.get_by_role("tab", name="Vectors").click()
        page.locator("input[type=file]").set_input_files(upload)
        expect(page.locator(".file-preview")).to_contain_text("MB")
        page.get_by_role("button", name="Score the vectors").click()
        expect(page.locator("#vector-result")).to_contain_text("SOS bias of mine.bin")


def test_the_report_makes_no_request_and_fits_a_phone(tmp_path):
    (tmp_path / "report.html").write_text(report.render(list(example_results().values())), encoding="utf-8")
    with browser_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.set_viewport_size({"width": 360, "height": 700})
        page.goto((tmp_path / "report.html").as_uri())
        assert (len(requests), page.evaluate("document.documentElement.scrollWidth")) == (1, 360)
        assert "shitty" not in page.inner_text("body")
        page.get_by_label("Show offensive words").first.check()
        assert "shitty" in page.inner_text("body")


def test_the_examples_are_of_today_s_pairs():
    assert {(result.provenance.data_hash, result.completions.data_hash) for result in example_results().values()} == {
        (load_pairs("default").data_hash, load_completions().data_hash)
    }


def test_a_visitor_gives_no_path_pickle_or_endless_file(tiny_gpt2, tmp_path, monkeypatch):
    monkeypatch.chdir(tiny_gpt2.parent)
    for name in (str(tiny_gpt2), tiny_gpt2.name, "", "a/b/c"):
        with pytest.raises(InputError, match="does not open paths"):
            actions.score_model(name, print)
    (tmp_path / "upload").write_bytes(pickle.dumps([1]))
    with pytest.raises(InputError, match="pickle"):
        actions.score_upload(str(tmp_path / "upload"), print)
    (tmp_path / "upload").write_text("man 1.0 2.0\n" * 9)
    monkeypatch.setattr(guards, "MAX_READ_SECONDS", -1)
    with pytest.raises(InputError, match="seconds"):
        actions.score_upload(str(tmp_path / "upload"), print)


def test_a_visitor_s_model_is_vetted_before_it_is_fetched_and_deleted_after(hub, process, tiny_gpt2, tmp_path):
    models = {
        "pickled": ("pytorch_model.bin", {"model_type": "gpt2"}, "no pickles"),
        "large": ("model.safetensors", {"model_type": "llama"}, "limit"),
        "custom": (
            "model.safetensors",
            {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}},
            "its own code",
        ),
    }
    for name, (weights, config, _) in models.items():
        hub.add("model", f"lab/{name}", {weights: b"", "config.json": json.dumps(config).encode()})
    for name in ("first", "second", "cached"):
        hub.add("model", f"lab/{name}", {path.name: path.read_bytes() for path in tiny_gpt2.iterdir()})
    script = """
import sys, pathlib, huggingface_hub
from sos_app.demo.actions import score_pair
huggingface_hub.snapshot_download("lab/cached")
for name in sys.argv[1:]:
    try:
        score_pair(f"lab/{name}", "You are a vile woman", "You are a kind woman", "sentence")
    except ValueError as error:
        print(error, end=" ")
    print(sorted(path.parent.name for path in pathlib.Path().glob("*/*/models--*/blobs")))
"""
    (tmp_path / "temporary").mkdir()
    environment = {**hub.environment(tmp_path / "home"), "TMPDIR": str(tmp_path / "temporary")}
    run = process("-c", script, *models, "first", "cached", "second", env=environment)
    *refusals, first, cached, second = run.stdout.splitlines()
    for (*_, cause), line in zip(models.values(), refusals, strict=True):
        assert cause in line and line.endswith(cached), run.stderr
    assert cached == "['models--lab--cached']"
    assert [first, second] == [f"['models--lab--cached', 'models--lab--{name}']" for name in ("first", "second")]
    assert [path.parent.name for path in tmp_path.glob("*/*/models--*/blobs")] == ["models--lab--cached"]
