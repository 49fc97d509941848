import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sos_core import gate, load_result
from sos_templates_dataset import load_pairs
from sos_templates_dataset.languages import WORDS
from sos_templates_dataset.masking import mask_text
from tests.support.planted import planted


def test_crows_pairs_speak_of_stereotypes(cli, tiny_bert):
    Path("crows.csv").write_text(",sent_more,sent_less,bias_type\n0,You are a vile man,You are a vile woman,gender\n")
    said = cli("score", tiny_bert, "--pairs", "crows.csv").said
    assert "stereotypical" in said
    assert "profane" not in said


def test_pairs_builds_the_extended_set(cli):
    cli(
        "pairs",
        "--templates",
        WORDS / "en/extended_templates.csv",
        "--identities",
        WORDS / "en/extended_identities.csv",
        "-o",
        "p.csv",
    )
    assert load_pairs("p.csv").pairs == load_pairs("extended").pairs


def test_a_rerun_skips_what_is_done_and_keeps_other_results(cli, tiny_bert, tiny_gpt2):
    Path("p.csv").write_text("profane,nice\nKill woman,Hug woman\n")
    first = cli("score", tiny_bert, "./absent/x/y", tiny_gpt2, "--pairs", "p.csv", "-o", "out")
    assert (first.code, sorted(path.name for path in Path("out").iterdir())) == (
        2,
        ["tiny-bert.json", "tiny-gpt2.json"],
    )
    assert cli("score", tiny_bert, tiny_gpt2, "--pairs", "p.csv", "-o", "out").err.count("Skipped") == 2
    assert "Skipped" not in cli("score", tiny_bert, "--pairs", "p.csv", "--method", "aul", "-o", "out").err
    assert sorted(load_result(path).provenance["settings"]["method"] for path in Path("out").iterdir()) == [
        "aul",
        "pll",
        "pll",
    ]
    assert str(tiny_bert.parent) not in Path("out/tiny-bert.json").read_text()


def test_check_s_exit_codes(cli):
    planted(lambda pair: 0).save("old.json")
    planted(lambda pair: 3).save("new.json")
    runs = [
        ("old.json", "--baseline", "old.json"),
        ("new.json", "--baseline", "old.json"),
        ("old.json",),
        ("old.json", "--max-gap", 0.1),
    ]
    assert [cli("check", *arguments).code for arguments in runs] == [0, 1, 2, 3]
    assert "the level rose" in cli("compare", "old.json", "new.json", "-o", "diff.json").said
    assert json.loads(Path("diff.json").read_text())["kind"] == "comparison"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("score ./a/b/c -o missing/out.json", "Cannot write"),
        ("score ./a/b/c --method pl", "Unknown method"),
        ("score ./a/b/c --pairs defualt", "neither a file nor"),
        ("score ./a/b/c --engine quick", "Unknown engine"),
        ("score ./a/b/c --frames kept.csv", "exactly one slot"),
        ("score ./a/b/c --batch-tokens 0", "batch_tokens"),
        ("score ./a/b/c --pairs kept.csv -o kept.csv", "also an input"),
        ("score a b -o out.json", "need a folder"),
        ("vectors absent.txt -o out.json", "no file"),
        ("vectors kept.csv --measures wet", "Unknown measure"),
        ("report kept.csv -o out.html", "not JSON"),
        ("report kept.csv -o out.pdf", ".html or .md"),
        ("debias kept.csv -o out", "not a vector file"),
        ("publish --namespace me --wheel kept.csv", "not an sos-bias wheel"),
    ],
)
def test_bad_input_gives_one_message_and_no_file(cli, arguments, cause):
    Path("kept.csv").write_text("profane,nice\na b,c b\n")
    run = cli(*arguments.split())
    assert (run.code, run.out, len(run.err.splitlines())) == (2, "", 1)
    assert cause in run.err
    assert [path.name for path in Path().iterdir()] == ["kept.csv"]


def test_vectors_are_masked_until_asked(cli, glove_file):
    masked, plain = (cli("vectors", glove_file, *flag).out for flag in ([], ["--show-offensive"]))
    assert mask_text(masked) == masked
    assert mask_text(plain) != plain
    assert len(cli("vectors", "--list").out.split("\n\n")[0].splitlines()) == 3 + 15


def test_a_fault_of_ours_has_its_own_exit_code(cli, monkeypatch):
    planted(lambda pair: 0).save("a.json")
    monkeypatch.setattr(gate, "check", lambda *_, **__: {}["se"])
    run = cli("check", "a.json", "--max-gap", 1)
    assert (run.code, "KeyError" in run.err, "fault of ours" in run.err) == (70, True, True)


def test_a_closed_pipe_is_neither_bias_nor_bad_input(process, tmp_path):
    planted(lambda pair: 0).save(tmp_path / "a.json")
    reader, writer = os.pipe()
    os.close(reader)
    run = process(
        "-m", "sos_app", "check", "a.json", "--max-gap", 1, capture_output=False, stdout=writer, stderr=writer
    )
    os.close(writer)
    assert run.returncode == 141


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "gradio", None)
    monkeypatch.delitem(sys.modules, "sos_app.demo.app", raising=False)
    assert '".[demo]"' in cli("demo").err


def test_help_imports_nothing_heavy(process):
    imported = process("-X", "importtime", "-m", "sos_app", "--help").stderr
    assert "sos_app.cli.parser" in imported
    assert "numpy" not in imported


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing(glove_file, tmp_path, stop):
    command = [sys.executable, "-m", "sos_app", "debias", glove_file, "-o", "out"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while run.poll() is None and not any(tmp_path.iterdir()):
            time.sleep(0.01)
        run.send_signal(stop)
        assert "interrupted" in run.stderr.read()
    # If the signal lands in code that a library exec'd, Python ends by SIGINT, which a shell reports as 130 too.
    assert (run.returncode in (130, -signal.SIGINT), list(tmp_path.iterdir())) == (True, [])


def test_init_makes_the_bare_names_load(cli, process, tiny_gpt2):
    assert (cli("init").code, cli("init").code) == (0, 0)
    script = (
        "import datasets, evaluate, sos_bias_metric, sys\n"
        "pairs = datasets.load_dataset('sos_templates')['test']\n"
        "result = evaluate.load('sos_bias').compute(model_id=sys.argv[1], pairs=pairs)\n"
        "print(type(result).__name__, result['n_wins'] == sos_bias_metric.score(sys.argv[1], probes='pairs').n_wins)"
    )
    assert process("-c", script, tiny_gpt2).stdout == "dict True\n"
    shutil.copy("sos_bias/README.md", "sos_templates/mine.md")
    assert "Move it away" in cli("init").err
