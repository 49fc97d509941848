"""The examples in the README, the cards and the manual run as they are written."""

import gzip
import re
import shlex
import shutil

import pytest

from tests.support.glove import write_binary


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "sos_bias_metric/hub/README.md",
        "sos_templates_dataset/hub/README.md",
        pytest.param("docs/extending.md", marks=pytest.mark.long),
    ],
)
def test_the_examples_run(page, root, glove, cli, process, tmp_path, monkeypatch):
    text = (root / page).read_text(encoding="utf-8")
    name = "glove-wiki-gigaword-50"
    (tmp_path / "cache" / name).mkdir(parents=True)
    common = write_binary(glove.index_to_key[:20_000], glove.vectors[:20_000], tmp_path / "common")
    (tmp_path / "cache" / name / f"{name}.gz").write_bytes(gzip.compress(common.read_bytes(), 1))
    monkeypatch.setenv("GENSIM_DATA_DIR", str(tmp_path / "cache"))
    shutil.copytree(root / "docs", tmp_path / "docs")
    # A `text` block needs something that the page does not make, such as a server.
    shell, blocks = (re.findall(rf"(?s)```{kind}\n(.*?)```", text) for kind in ("bash", "python"))
    commands = re.findall(r"(?m)^sos-bias (.*)", "".join(shell))
    assert commands or blocks
    for command in [*commands, "init"]:
        run = cli(*shlex.split(command, comments=True))
        assert run.code == 0, (command, run.err)
    run = process("-c", "\n".join(blocks))
    assert run.returncode == 0, run.stderr


def test_a_probe_and_a_backend_are_added_as_the_manual_shows(root, process):
    blocks = re.findall(r"(?s)```python\n(.*?)```", (root / "docs/extending.md").read_text(encoding="utf-8"))
    run = process("-c", "\n".join([*blocks, "result.save('new.json')"]))
    assert run.returncode == 0, run.stderr
    # A process that never heard of the probe still opens, compares and shows it.
    assert "In the questions, no clear change" in process("-m", "sos_app", "compare", "new.json", "new.json").stdout


def test_links_between_pages_lead_somewhere(root):
    for page in [root / "README.md", *root.glob("docs/*.md")]:
        for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            assert not heading or f"# {heading.replace('-', ' ')}\n" in target.read_text(encoding="utf-8").lower()
