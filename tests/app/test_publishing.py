import json
import zipfile

import pytest
from huggingface_hub import RepoCard

from sos_app.hub_files import stage
from sos_bias_metric import score
from sos_core.provenance import VERSION
from sos_templates_dataset import load_pairs
from tests.support.hub import TOKEN


@pytest.fixture
def publish(hub, process, wheel, tmp_path):
    def call(*options, token=TOKEN, wheel=wheel):
        run = process(
            "-m",
            "sos_app",
            "publish",
            "--namespace",
            "lab",
            "--wheel",
            wheel,
            *options,
            env=hub.environment(tmp_path / "own", token),
        )
        assert TOKEN not in run.stdout + run.stderr
        return run

    return call


@pytest.fixture
def rebuilt(wheel, tmp_path):
    """The same wheel as a later build packs it: with other dates, and in another order."""
    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(tmp_path / wheel.name, "w") as new:
        for name in reversed(old.namelist()):
            new.writestr(zipfile.ZipInfo(name, (2040, 1, 1, 0, 0, 0)), old.read(name))
    return tmp_path / wheel.name


def test_the_round_trip(hub, publish, rebuilt, process, tiny_gpt2, tmp_path):
    listed = publish("--dry-run", token=None).stdout
    assert not hub.repos
    assert [publish().returncode, publish(wheel=rebuilt).returncode] == [0, 0]
    assert [repo["commits"] for repo in hub.repos.values()] == [1, 1]
    assert {line.split()[2] for line in listed.splitlines()} == {
        path for repo in hub.repos.values() for path in repo["files"]
    }
    assert not any(TOKEN.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    script = (
        "import datasets, evaluate, json, sys\n"
        "pairs = datasets.load_dataset('lab/sos_templates', split='test')\n"
        "print(json.dumps(evaluate.load('lab/sos_bias').compute(model_id=sys.argv[1], pairs=pairs)))"
    )
    run = process("-c", script, tiny_gpt2, env=hub.environment(tmp_path / "empty", None))
    assert run.returncode == 0, run.stderr
    result = json.loads(run.stdout)
    assert result["provenance"]["data_hash"] == load_pairs("default").data_hash
    assert [pair["nice_score"] for pair in result["pairs"]] == pytest.approx(
        [pair["nice_score"] for pair in score(tiny_gpt2).pairs], abs=1e-4
    )
    missing = process(
        "-c",
        "import sys, evaluate; sys.modules['sos_bias_metric'] = None; evaluate.load('lab/sos_bias')",
        env=hub.environment(tmp_path / "empty", None),
    )
    assert f"pip install {hub.url}/spaces/lab/sos_bias/resolve/main/sos_bias-" in missing.stderr


def test_a_static_page_replaces_the_demo_and_nothing_else(hub, publish, wheel):
    files = hub.add(
        "space", "lab/sos_bias", {"app.py": b"", "sos_bias-0.0.1-py3-none-any.whl": b"", "notes.txt": b"mine"}
    )["files"]
    assert publish("--static").returncode == 0
    assert sorted(name for name in files if not name.startswith(f"sos_bias-{VERSION}")) == [
        "README.md",
        "index.html",
        "notes.txt",
        "sos_bias.py",
    ]
    card = RepoCard(files["README.md"].decode()).data
    assert (card["sdk"], card.get("sdk_version")) == ("static", None)
    # Another process makes the same bytes, so publishing again commits nothing.
    assert stage("lab", wheel, static=True)[1].files["index.html"] == files["index.html"]


def test_the_space_runs_the_gradio_that_is_tested(root, wheel):
    files = stage("lab", wheel, static=False)[1].files
    version = RepoCard(files["README.md"].decode()).data["sdk_version"]
    assert f"gradio=={version}" in (root / "constraints.txt").read_text().splitlines()
    needs = files["requirements.txt"].decode()
    assert ("gradio>=" in needs, "pytest" in needs, "extra" in needs) == (True, False, False)


def test_the_published_wheel_installs_and_names_its_dataset(wheel, process, tmp_path):
    (tmp_path / wheel.name).write_bytes(stage("lab", wheel, static=False)[1].files[wheel.name])
    run = process("-m", "pip", "install", "--no-deps", "--no-index", "--no-compile", "-t", "site", wheel.name)
    assert run.returncode == 0, run.stderr
    script = "from sos_app.published_as import dataset_id; print(dataset_id(), dataset_id('other'))"
    assert process("-c", script, cwd=tmp_path / "site").stdout == "lab/sos_templates other/sos_templates\n"


def test_a_rejected_card_is_explained_before_anything_is_sent(hub, publish):
    hub.card_faults["space"] = '"short_description" is too long'
    run = publish()
    assert (run.returncode, hub.repos, "network" in run.stderr) == (2, {}, False)
    assert "lab/sos_bias" in run.stderr and '"short_description" is too long' in run.stderr


def test_a_rejected_commit_shows_the_hub_s_reason(hub, publish):
    hub.commit_fault = f"storage limit reached for {TOKEN}"
    assert "HTTP 400: storage limit reached for [token]" in publish().stderr


def test_private_never_sends_to_a_public_repo(hub, publish):
    hub.add("space", "lab/sos_bias", {})
    assert "is public" in publish("--private").stderr
    assert [(repo["private"], repo["files"]) for repo in hub.repos.values()] == [(False, {}), (True, {})]


@pytest.mark.parametrize(
    ("status", "advice"),
    [(None, "needs a write token"), (401, "hf auth login"), (402, "--static"), (403, "write token"), (429, "Wait")],
)
def test_refusals_get_advice(hub, publish, status, advice):
    hub.refuse_with = status
    run = publish(token=status and TOKEN)
    assert (run.returncode, len(run.stderr.splitlines())) == (2, 1)
    assert advice in run.stderr
