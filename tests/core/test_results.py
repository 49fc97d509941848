import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from sos_app.demo.examples import example_results
from sos_app.outputs import model_card, report, terminal
from sos_app.views import summarise
from sos_core import InputError, load_result, results
from sos_core.files import new_folder, write_atomically
from sos_core.result_shapes import SHAPES

RESULT = example_results()["gpt2"]


@pytest.mark.parametrize("kind", SHAPES)
def test_every_kind_saved_in_format_1_opens_whole_and_shows(root, kind):
    """These files stand for users' saved results. Never regenerate them."""
    path = root / "tests/reference/format_1" / f"{kind}.json"
    result = load_result(path)
    assert result.to_dict() == json.loads(path.read_text())
    title = summarise(result).title
    assert title in terminal.render(summarise(result))
    assert title in report.render([result])
    assert "## " in model_card.render([result])


def test_a_result_loads_back_whole(tmp_path):
    RESULT.save(tmp_path / "a.json")
    assert load_result(tmp_path / "a.json") == RESULT


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:5000], "cut short"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "newer"),
        (lambda text: text.replace('"nice_score"', '"x"', 1), r"pairs\[0\].nice_score"),
        (lambda text: text.replace('"sos": ', '"sos": NaN, "x": ', 1), "NaN"),
        (lambda text: "[1]", "not an sos-bias result"),
    ],
)
def test_damaged_results(tmp_path, damage, cause):
    (tmp_path / "a.json").write_text(damage(RESULT.to_json()))
    with pytest.raises(InputError, match=cause):
        load_result(tmp_path / "a.json")


def test_a_result_past_the_limit(tmp_path, monkeypatch):
    RESULT.save(tmp_path / "a.json")
    monkeypatch.setattr(results, "MAX_RESULT_BYTES", 1000)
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
