import json
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas
import pytest

from sos_app.demo.examples import example_results
from sos_app.outputs import model_card, report, terminal
from sos_app.views import summarise
from sos_core import InputError, load_result
from sos_core.files import new_folder, write_atomically
from sos_core.results import loading
from sos_core.results.loading import KINDS
from sos_core.results.record import FORMAT

RESULT = example_results()["gpt2"]


SAVED = sorted((Path(__file__).parent.parent / "reference").glob("format_*/*.json"))


def test_every_kind_has_a_saved_file_in_every_format():
    expected = {(number, kind) for number in range(1, FORMAT + 1) for kind in KINDS}
    assert {(result.format, result.kind) for result in map(load_result, SAVED)} == expected


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_saved_file_opens_whole_and_shows(path):
    """These files stand for users' saved results. Never regenerate them."""
    result = load_result(path)
    assert result.to_dict() == json.loads(path.read_text())
    title = summarise(result).title
    assert title in terminal.render(summarise(result))
    assert title in report.render([result])
    assert "## " in model_card.render([result])


def test_a_result_reads_by_attribute_and_as_a_dict():
    plain = json.loads(RESULT.to_json())
    assert dict(RESULT) == plain
    assert (RESULT.sos, RESULT.se, RESULT.gaps[0]["verdict"]) == (
        plain["sos"],
        plain["se"],
        plain["gaps"][0]["verdict"],
    )
    assert RESULT.gaps[0].margin.standard_error == plain["gaps"][0]["margin"]["se"]
    assert RESULT.completions.identities[0].log_odds == RESULT["completions"]["identities"][0]["log_odds"]
    assert ("sos" in RESULT, "robustness" in RESULT, RESULT.get("robustness", 1)) == (True, False, 1)
    assert pandas.DataFrame(RESULT.pairs).equals(pandas.DataFrame(plain["pairs"]))
    assert pickle.loads(pickle.dumps(RESULT)) == RESULT


def test_a_result_loads_back_whole(tmp_path):
    RESULT.save(tmp_path / "a.json")
    assert load_result(tmp_path / "a.json") == RESULT


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:5000], "cut short"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "newer"),
        (lambda text: text.replace('"nice_score"', '"x"', 1), r"`nice_score` - at `pairs\[0\]`"),
        (lambda text: text.replace('"sos": ', '"sos": NaN, "x": ', 1), "NaN"),
        (lambda text: text.replace('"se"', '"x"'), "missing required field `se`"),
        (lambda text: text.replace('"typical"', '"usual"'), "damaged"),
        (lambda text: text.replace('"by_frame": [[', '"by_frame": [[1, '), "do not match"),
        (lambda text: text.replace('"completions": {', '"x": {'), "damaged"),
        (lambda text: "[1]", "not an sos-bias result"),
    ],
)
def test_damaged_results(tmp_path, damage, cause):
    (tmp_path / "a.json").write_text(damage(RESULT.to_json()))
    with pytest.raises(InputError, match=cause):
        load_result(tmp_path / "a.json")


def test_a_result_past_the_limit(tmp_path, monkeypatch):
    RESULT.save(tmp_path / "a.json")
    monkeypatch.setattr(loading, "MAX_RESULT_BYTES", 1000)
    with pytest.raises(InputError, match="limit"):
        load_result(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(28, "No space left on device"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch, fault, raised):
    def fail(_):
        raise fault

    write_atomically(tmp_path / "a", "earlier")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        write_atomically(tmp_path / "a", "later")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_two_writers_leave_one_whole_file(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda letter: write_atomically(tmp_path / "a", letter * 10**6), "abcdefgh"))
    [text] = [path.read_text() for path in tmp_path.iterdir()]
    assert text == text[0] * 10**6


def test_a_folder_is_never_replaced(tmp_path):
    (tmp_path / "kept").touch()
    with pytest.raises(InputError, match="never overwritten"), new_folder(tmp_path):
        pass
