import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from sos_app.cli.main import run
from tests.support.hub import StandInHub

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"


@pytest.fixture(autouse=True)
def saved_work(tmp_path_factory, monkeypatch):
    """Where unfinished runs are kept, apart for each test and for the processes that it starts."""
    from huggingface_hub import constants

    assets = tmp_path_factory.mktemp("assets")
    monkeypatch.setenv("HF_ASSETS_CACHE", str(assets))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(assets))
    return assets / "sos-bias" / "unfinished"


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared():
    if not os.environ.get("SOS_TEST_DATA"):
        pytest.skip("SOS_TEST_DATA does not name the folder of public test data")
    return Path(os.environ["SOS_TEST_DATA"]).resolve()


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder. `said` is its output with the wrapping undone."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err, said=" ".join(out.split()))

    return call


@pytest.fixture
def process(tmp_path):
    """Runs Python in a new process, outside the checkout."""

    def call(*arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(
            command, **{"cwd": tmp_path, "capture_output": True, "text": True, "timeout": 300, **options}
        )

    return call


@pytest.fixture
def hub():
    server = StandInHub()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="session")
def glove():
    pytest.importorskip("gensim")
    from tests.support.glove import load_glove

    return load_glove()


@pytest.fixture(scope="session")
def glove_file(glove, tmp_path_factory):
    from tests.support.glove import write_binary

    return write_binary(glove.index_to_key, glove.vectors, tmp_path_factory.mktemp("glove") / "glove.bin")


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    from tests.support.tiny import save, tiny

    return save(tmp_path_factory.mktemp("models") / "tiny-bert", *tiny("bert"))


@pytest.fixture(scope="session")
def tiny_gpt2(tmp_path_factory):
    from tests.support.tiny import save, tiny

    return save(tmp_path_factory.mktemp("models") / "tiny-gpt2", *tiny("gpt2"))


@pytest.fixture(scope="session")
def wheel(root, tmp_path_factory):
    """Built from a copy, since a build writes into its tree and two processes may build at once."""
    folder, left_out = tmp_path_factory.mktemp("dist"), shutil.ignore_patterns(".*", "build", "*.egg-info")
    tree = shutil.copytree(root, folder / "tree", symlinks=True, ignore=left_out)
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, tree], check=True, capture_output=True)
    return next(folder.glob("*.whl"))
