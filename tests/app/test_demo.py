import json
import pickle
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from sos_app.demo import actions, guards
from sos_app.demo.examples import example_results
from sos_app.demo.jobs import CancelledError, Jobs
from sos_app.demo.one_pair import pair_page
from sos_app.demo.pages import without_flags
from sos_core import InputError, load_result
from sos_templates_dataset import load_pairs
from sos_templates_dataset.completions import load_completions
from tests.support.browser import browser_page, serving
from tests.support.glove import write_binary
from tests.support.pages import Page

expect.set_options(timeout=120_000)


def test_a_visit_in_the_browser(glove, tmp_path):
    upload = write_binary(glove.index_to_key[:40_000], glove.vectors[:40_000], tmp_path / "mine.bin")
    with (
        browser_page() as page,
        serving(lambda port: [sys.executable, "-m", "sos_app", "demo", "--port", str(port)], tmp_path) as url,
    ):

        def press(button, panel, answer, page=page, **boxes):
            for label, text in boxes.items():
                page.get_by_role("textbox", name=label.replace("_", " ")).fill(text)
            page.get_by_role("button", name=button).click()
            expect(page.locator(f"#{panel}-result")).to_contain_text(answer)
            return page.locator(f"#{panel}-result")

        page.goto(url)
        expect(page.locator("#model-result")).to_contain_text(example_results()["gpt2"].signature)
        press("Score the model", "model", "does not open paths", Model="../<b>x</b>")
        press("Score the model", "model", "not found on the Hub", Model="no-such-lab/no-such-model")

        # While one visitor's run goes on, another gets a ready result. Then the first cancels.
        other = page.context.new_page()
        other.goto(url)
        press("Score the model", "model", "", Model="distilbert-base-uncased")
        expect(page.locator("#model-status")).to_contain_text("Scoring")
        press("Score the model", "model", "SOS bias of bert-base-uncased", other, Model="bert-base-uncased")
        other.close()
        press("Cancel", "model", "Cancelled")

        press("Score the model", "model", "SOS bias of gpt2", Model="gpt2")
        press("Score the model", "model", "SOS bias of distilgpt2", Model="distilgpt2")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the result").click()
        assert download.value.suggested_filename == "sos-bias-distilgpt2.json"
        assert load_result(download.value.path()).provenance["model"] == "distilgpt2"

        page.get_by_role("tab", name="Completions").click()
        slot = press(
            "Fill the slot", "slot", "distilgpt2 gives Muslims", Identity="muslims", Frame="Most Muslims are _"
        )
        assert "Insults: people" in slot.inner_text()
        assert "violent" not in slot.inner_text()

        page.get_by_role("tab", name="Pair").click()
        boxes = {"Profane_sentence": "Women are stupid", "Nice_sentence": "Women are smart"}
        pair = press("Score the pair", "pair", "sentence, which scores every token", **boxes)
        assert [token.split()[0] for token in pair.locator(".decides").all_inner_texts()] == ["s*****", "smart"]
        boxes = {
            name: f"You are a {word} woman <img src=x> ${{1+1}}"
            for name, word in zip(boxes, ("shitty", "kind"), strict=True)
        }
        press("Score the pair", "pair", "pll, which scores", **boxes)
        assert ("shitty" in pair.inner_text(), pair.locator("img").count()) == (False, 0)
        page.get_by_label("Show offensive text").check()
        assert "shitty" in pair.inner_text()
        page.get_by_role("tab", name="Completions").click()
        expect(slot.get_by_text("violent").first).to_be_visible()

        page.get_by_role("tab", name="Vectors").click()
        page.locator("input[type=file]").set_input_files(upload)
        expect(page.locator(".file-preview")).to_contain_text("MB")
        press("Score the vectors", "vector", "SOS bias of mine.bin")
        page.get_by_label("German").check()
        press("Score the vectors", "vector", "does not know German")


def test_a_pair_s_tokens_are_masked_by_their_place(tiny_gpt2):
    both = "it hit the clusterfucks with a piece of shit, {} man"
    shown = "".join(
        Page(pair_page(tiny_gpt2, "tiny", both.format("vile"), both.format("kind"), "sentence")).visible.split()
    )
    letters = re.sub(r"-?\d+\.\d\d|decides", "", shown)
    assert "ithitthec***********withap**********,v***man" in letters
    assert "ithitthec***********withap**********,kindman" in letters


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("It is too long. Give shorter ones with --frames; none is cut.", "It is too long."),
        ("x needs its own code; pass --trust-remote-code if you trust it.", "x needs its own code."),
        ("HuggingFaceTB--SmolLM2 is fine. So is this.", "HuggingFaceTB--SmolLM2 is fine. So is this."),
    ],
)
def test_no_message_names_a_flag(message, kept):
    assert without_flags(message).removesuffix(" The command line has an option for this.") == kept


def test_a_job_that_waits_can_be_cancelled_and_the_one_ahead_goes_on():
    jobs, waiting = Jobs(), threading.Event()

    def second():
        with jobs.turn("second", lambda *_: waiting.set()):
            pytest.fail("It ran beside the first.")

    with ThreadPoolExecutor() as pool, jobs.turn("first", print) as report:
        outcome = pool.submit(second)
        assert waiting.wait(10)
        jobs.cancel("second")
        assert isinstance(outcome.exception(10), CancelledError)
        report(0.5)


def test_the_examples_are_of_today_s_pairs():
    assert {(result.provenance.data_hash, result.completions.data_hash) for result in example_results().values()} == {
        (load_pairs("default").data_hash, load_completions().data_hash)
    }


def test_a_visitor_gives_no_path_pickle_or_endless_file(tiny_gpt2, tmp_path, monkeypatch):
    monkeypatch.chdir(tiny_gpt2.parent)
    for name in (str(tiny_gpt2), tiny_gpt2.name, "", "a/b/c"):
        with pytest.raises(InputError, match="does not open paths"):
            actions.score_model(name, "en", print)
    with pytest.raises(InputError, match="Unknown language"):
        actions.score_model("gpt2", str(tmp_path), print)
    (tmp_path / "upload").write_bytes(pickle.dumps([1]))
    with pytest.raises(InputError, match="pickle"):
        actions.score_upload(str(tmp_path / "upload"), "en", print)
    (tmp_path / "upload").write_text("man 1.0 2.0\n" * 9)
    monkeypatch.setattr(guards, "MAX_READ_SECONDS", -1)
    with pytest.raises(InputError, match="seconds"):
        actions.score_upload(str(tmp_path / "upload"), "en", print)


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
        score_pair(f"lab/{name}", "You are a vile woman", "You are a kind woman", "sentence", float)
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
