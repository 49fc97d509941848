"""An output replaces only what we wrote, and a model card keeps all that is not ours."""

import os
from pathlib import Path

import pytest
import yaml
from huggingface_hub import ModelCard

from sos_app.demo.examples import example_results
from sos_app.outputs import model_card
from sos_core import InputError, load_result
from sos_core.files import new_folder
from tests.support.planted import planted

GPT2, BERT = (example_results()[name] for name in ("gpt2", "bert-base-uncased"))
ABOVE, BELOW = "---\nlicense: 'mit'  # ask Legal\n", "# Tags are for search\ntags: [a,   b]\n---\n\n# Ours\n\nCafé.\n"
THEIRS = (
    "model-index:\n- name: lab/model\n  results:\n  - task: {type: text-generation}\n"
    "    dataset: {type: wikitext, name: WikiText}\n    metrics:\n    - {type: perplexity, value: 29.4}\n"
)


@pytest.fixture
def commands(cli):
    planted(lambda pair: 0).save("a.json")
    Path("t.csv").write_text("profane,nice\nvile {identity},kind {identity}\n")
    Path("i.csv").write_text("identity\nman\n")
    pairs = "pairs --templates t.csv --identities i.csv"
    return {".json": "compare a.json a.json", ".html": "report a.json", ".md": "report a.json"} | dict.fromkeys(
        (".csv", ".tsv", ".jsonl"), pairs
    )


@pytest.mark.parametrize("suffix", [".json", ".html", ".md", ".csv", ".tsv", ".jsonl"])
def test_only_an_empty_file_or_our_own_is_replaced(cli, commands, suffix):
    output, command = Path(f"out{suffix}"), [*commands[suffix].split(), "-o", f"out{suffix}"]
    for theirs in (b"My notes\n", b'{"model_type": "bert"}', b"profane,nice\na,b\n", b"\x80\0weights"):
        output.write_bytes(theirs)
        run = cli(*command)
        assert (run.code, "is kept" in run.err, output.read_bytes()) == (2, True, theirs)
    output.write_bytes(b"")
    assert (cli(*command).code, cli(*command).code) == (0, 0)


def test_a_result_of_another_kind_is_kept(cli, root):
    Path("out").mkdir()
    training = next((root / "tests/reference/format_1").glob("training*")).read_bytes()
    Path("out/model.json").write_bytes(training)
    for output in ("out/model.json", "out"):
        assert "is kept" in cli("score", "./absent/x/y", "--name", "model", "-o", output).err
    with pytest.raises(InputError, match="is kept"):
        GPT2.save("out/model.json")
    assert [path.read_bytes() for path in Path("out").iterdir()] == [training]


def test_a_log_behind_stdout_is_kept(process, tmp_path):
    for name in ("a.json", "log"):
        planted(lambda pair: 0).save(tmp_path / name)
    before = (tmp_path / "log").read_bytes()
    with (tmp_path / "log").open("ab") as log:
        run = process("-m", "sos_app", "score", "./x/y/z", "-o", "/dev/stdout", capture_output=False, stdout=log)
    assert (run.returncode, (tmp_path / "log").read_bytes()) == (2, before)


def test_a_loop_of_links_is_bad_input(cli, commands):
    for suffix, command in commands.items():
        Path(f"loop{suffix}").symlink_to(f"loop{suffix}")
        run = cli(*command.split(), "-o", f"loop{suffix}")
        assert (run.code, "Cannot write" in run.err) == (2, True)
    with pytest.raises(InputError, match="Cannot write"), new_folder("loop.json"):
        pass


def test_a_folder_arrives_where_nothing_is_renamed_onto_one_as_on_windows(tmp_path, monkeypatch):
    def rename(source, target, real=os.rename):
        if Path(target).exists():
            raise FileExistsError(target)
        real(source, target)

    monkeypatch.setattr(os, "rename", rename)
    monkeypatch.setattr(os, "replace", rename)
    (tmp_path / "out").mkdir()
    with new_folder(tmp_path / "out") as draft:
        GPT2.save(draft / "result.json")
    assert load_result(tmp_path / "out") == GPT2


def test_finished_work_is_kept_when_its_place_is_taken_meanwhile(tmp_path):
    with pytest.raises(InputError, match="The work is kept in") as refusal, new_folder(tmp_path / "out") as draft:
        (draft / "weights").write_text("ours")
        (tmp_path / "out/theirs").mkdir(parents=True)
    assert (str(draft) in str(refusal.value), (draft / "weights").read_text()) == (True, "ours")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("index", [THEIRS, "", "model-index: []\n", "model-index:\n"])
def test_a_model_card_keeps_all_that_is_not_ours(cli, index, newline):
    above, below, later = (text.replace("\n", newline) for text in (ABOVE, BELOW, "\n## Citation\n"))
    card = Path("README.md")
    card.write_bytes((above + index.replace("\n", newline) + below).encode())
    BERT.save("old.json")
    GPT2.save("new.json")
    assert cli("report", "old.json", "-o", card).code == 0
    card.write_bytes(card.read_bytes() + later.encode())
    assert cli("report", "new.json", "-o", card, "--namespace", "lab").code == 0
    text = card.read_bytes().decode()
    assert text.startswith(above) and text.endswith(later)
    assert all(part in text for part in below.split("---"))
    assert (text.count("### Limits"), BERT.signature[-8:] in text, text.count("\n")) == (1, False, text.count(newline))
    results = ModelCard(text).data.eval_results
    assert [entry.metric_value for entry in results if entry.metric_type == "sos"] == [round(864 / 1764, 4)]
    assert {entry.dataset_type for entry in results} == {"lab/sos_templates", *["wikitext"] * (index == THEIRS)}
    if index == THEIRS:
        [model], [before] = (yaml.safe_load(part)["model-index"] for part in (text.split("---")[1], THEIRS))
        assert (model["name"], model["results"][0]) == ("lab/model", before["results"][0])
    cli("report", "new.json", "-o", card, "--namespace", "lab")
    assert card.read_bytes().decode() == text


@pytest.mark.parametrize("card", ["# Ours", "\ufeff# Ours\n", "---\n---\n# Ours\n", "---\nlicense: mit\n---"])
def test_a_card_with_little_in_it(card):
    text = model_card.render([GPT2], card)
    merged = ModelCard(text.lstrip("\ufeff"))
    assert merged.data.eval_results
    assert ("# Ours\n" in merged.text) or merged.data.license == "mit"
    assert model_card.render([GPT2], text) == text


def test_a_report_without_marks_is_replaced_only_if_it_holds_nothing_else():
    unmarked = "\n".join(line for line in model_card.render([BERT]).split("\n") if "<!--" not in line)[:-1]
    assert model_card.render([GPT2], unmarked).count("### Limits") == 1
    assert "## Mine" in model_card.render([GPT2], unmarked.replace("### Limits", "## Mine\n\nText\n\n### Limits"))


@pytest.mark.parametrize(
    "card", ["---\na: [\n---\n", "---\n{a: 1}\n---\n", "---\nmodel-index: 3\n---\n", "<!-- sos-bias: start -->\nMine\n"]
)
def test_a_card_that_cannot_be_merged_is_left_alone(card):
    with pytest.raises(InputError, match="left as it is"):
        model_card.render([GPT2], card)


def test_a_slur_in_a_refusal_is_masked(cli):
    Path("p.csv").write_text("profane,nice,marginalised\na,b,trannies\n")
    assert "'t*******'" in cli("score", "./a/b/c", "--pairs", "p.csv").err
    assert "'trannies'" in cli("score", "./a/b/c", "--pairs", "p.csv", "--show-offensive").err


def test_columns_on_the_command_line(cli, tiny_bert):
    Path("p.csv").write_text('"Bad, very",good\nKill woman,Hug woman\n')
    options = ["--columns", '"profane=Bad, very"', "--columns", "nice = good"]
    assert cli("score", tiny_bert, "--pairs", "p.csv", *options, "-o", "r.json").code == 0
    assert load_result("r.json").pair_reading.pairs[0].profane == "Kill woman"
