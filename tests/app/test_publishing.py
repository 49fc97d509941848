import json

import pytest

from sos_bias_metric import score
from sos_core.provenance import VERSION
from sos_templates_dataset import load_pairs
from tests.support.hub import TOKEN


@pytest.fixture
def publish(hub, process, wheel, tmp_path):
    def call(*options, token=TOKEN):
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


def test_the_round_trip(hub, publish, process, tiny_gpt2, tmp_path):
    listed = publish("--dry-run", token=None).stdout
    assert not hub.repos
    assert [publish().returncode, publish().returncode] == [0, 0]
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


def test_a_static_page_replaces_the_demo_and_nothing_else(hub, publish):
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
    assert b"sdk: static" in files["README.md"]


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
