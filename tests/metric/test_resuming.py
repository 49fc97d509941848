"""A stopped run goes on from where it was."""

import signal
import subprocess
import sys
import time

import pytest

from sos_bias_metric import score
from sos_bias_metric.backends import resuming
from sos_bias_metric.backends.fast.forward import Forward
from sos_core import load_result
from tests.metric.test_completions import OWN
from tests.support.plain import scores_of
from tests.support.tiny import some_pairs, tiny

OPTIONS = {**OWN, "probes": None, "pairs": some_pairs(200), "batch_tokens": 128}


@pytest.fixture
def n_batches(monkeypatch):
    """Scores, and gives the result and the number of batches that were run."""
    batches, run = [], Forward.__call__
    monkeypatch.setattr(Forward, "__call__", lambda self, batch: batches.append(batch) or run(self, batch))

    def counted(*arguments, **options):
        batches.clear()
        return score(*arguments, **options), len(batches)

    return counted


def stop_at(share, *arguments, **options):
    def progress(done):
        if done > share:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        score(*arguments, **options, progress=progress)


@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
def test_an_interrupted_run_goes_on_and_gives_the_same_result(architecture, n_batches, saved_work, caplog):
    model = tiny(architecture)
    whole, n_whole = n_batches(*model, **OPTIONS)
    stop_at(0.6, *model, **OPTIONS)
    assert str(saved_work) in caplog.text
    resumed, n_resumed = n_batches(*model, **OPTIONS)
    assert (resumed == whole, n_resumed < 0.75 * n_whole, list(saved_work.iterdir())) == (True, True, [])


def test_a_changed_model_or_setting_reuses_nothing(n_batches):
    model, words = tiny("bert")
    n_whole = n_batches(model, words, **OPTIONS)[1]
    stop_at(0.6, model, words, **OPTIONS)
    assert n_batches(model, words, **OPTIONS, precision="bf16")[1] == n_whole
    model.cls.predictions.bias.data[9] += 1
    assert n_batches(model, words, **OPTIONS)[1] == n_whole


def test_damaged_work_is_done_again(saved_work, tiny_bert):
    stop_at(0.6, tiny_bert, **OPTIONS)
    for path in saved_work.glob("*/*.npz"):
        path.write_bytes(path.read_bytes()[:-200])
    assert score(tiny_bert, **OPTIONS) == score(tiny_bert, **OPTIONS)


def test_a_run_does_not_need_a_place_to_save_its_work(saved_work, tiny_bert, monkeypatch, caplog):
    saved_work.parent.touch()
    monkeypatch.setattr(resuming, "_SAVE_EVERY_SECONDS", 0)
    assert score(tiny_bert, **OPTIONS).n_pairs == 200
    assert caplog.text.count("cannot be resumed") == 1


def test_a_killed_process_goes_on(saved_work, tiny_bert, process, tmp_path):
    arguments = ["score", str(tiny_bert), "--pairs", "paper", "--batch-tokens", "100", "-o", "out.json"]
    eager = (
        "from sos_bias_metric.backends import resuming; resuming._SAVE_EVERY_SECONDS = 0.05; import sos_app.__main__"
    )
    with subprocess.Popen([sys.executable, "-c", eager, *arguments], cwd=tmp_path) as run:
        while run.poll() is None and len(list(saved_work.glob("*/*.npz"))) < 3:
            time.sleep(0.01)
        run.kill()
    assert (run.returncode, "Going on from" in process("-m", "sos_app", *arguments).stderr) == (-signal.SIGKILL, True)
    expected = scores_of(score(tiny_bert, pairs="paper"))
    assert scores_of(load_result(tmp_path / "out.json")) == pytest.approx(expected, abs=1e-4)
    assert not list(saved_work.iterdir())
