"""The package as users get it, in new environments outside the checkout."""

import subprocess
import sys
import urllib.request
import zipfile

import pytest

from sos_app.hub_files import stage
from tests.support.browser import serving

PACKAGES = ("sos_core", "sos_templates_dataset", "sos_bias_metric", "static_ncsp", "sos_studies", "sos_app")


def test_the_wheel_holds_every_file_of_the_packages_and_no_other(root, wheel):
    tracked = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard", *PACKAGES], cwd=root, text=True)
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == set(tracked.split())


def test_init_in_a_clone_without_symlinks(root, cli, tmp_path):
    checkout = ["git", "-c", "core.symlinks=false", "checkout-index", f"--prefix={tmp_path}/"]
    subprocess.run([*checkout, "sos_bias", "sos_templates"], cwd=root, check=True)
    (tmp_path / "sos_bias").rename(tmp_path / "link")
    (tmp_path / "sos_bias").write_text("my own notes")
    assert (cli("init").code, (tmp_path / "sos_templates").is_file()) == (2, True)
    (tmp_path / "link").replace(tmp_path / "sos_bias")
    assert cli("init").code == 0
    for file in ("sos_bias/sos_bias.py", "sos_templates/default.jsonl"):
        assert (tmp_path / file).read_bytes() == (root / file).read_bytes()


def new_environment(root, folder, *requirements):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run(
        [folder / "bin/pip", "install", "--no-compile", "-qc", root / "constraints.txt", *requirements], check=True
    )
    return folder / "bin"


@pytest.mark.long
@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_the_main_job_after_a_plain_install(root, wheel, tmp_path, source):
    package = {"wheel": wheel, "sdist": next(wheel.parent.glob("*.tar.gz")), "git": f"git+{root.as_uri()}"}[source]
    programs = new_environment(root, tmp_path / "env", package)

    def run(program, *arguments):
        return subprocess.run([programs / program, *arguments], cwd=tmp_path, capture_output=True, text=True)

    assert "of 1764" in run("sos-bias", "score", "distilgpt2", "-o", "result.json").stdout
    assert [run("sos-bias", *line.split()).returncode for line in ("init", "report result.json -o r.html")] == [0, 0]
    script = (
        "import datasets as d, evaluate as e; print(e.load('sos_bias').compute(model_id='distilgpt2', "
        "pairs=d.load_dataset('sos_templates')['test'])['n_pairs'])"
    )
    assert run("python", "-c", script).stdout == "1764\n"
    assert '"demo" extra' in run("sos-bias", "demo").stderr


@pytest.mark.long
def test_the_staged_space_starts_from_its_own_requirements(root, wheel, tmp_path):
    for name, data in stage("lab", wheel, static=False)[1].files.items():
        (tmp_path / name).write_bytes(data)
    programs = new_environment(root, tmp_path / "env", "-r", tmp_path / "requirements.txt")
    with serving(lambda _: [programs / "python", "app.py"], tmp_path) as url, urllib.request.urlopen(url) as page:
        assert b"SOS bias of bert-base-uncased" in page.read()
