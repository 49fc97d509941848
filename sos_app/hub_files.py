"""The files of the dataset repo and of the Space."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import sos_bias_metric
import sos_templates_dataset
from sos_app.published_as import dataset_id
from sos_app.wheel_file import Wheel
from sos_core.errors import InputError
from sos_core.files import new_folder

_FOLDERS = {"sos_templates": Path(sos_templates_dataset.HUB_PATH), "sos_bias": Path(sos_bias_metric.HUB_PATH).parent}
_SPACE_APP = '''"""Starts the demo from the wheel beside this file, which a Space cannot name in requirements.txt."""

import os
import sys
import tempfile
import zipfile
from pathlib import Path

# Visitors must not reach private models through a token that the Space holds.
os.environ["HF_HUB_DISABLE_IMPLICIT_TOKEN"] = "1"
package = tempfile.mkdtemp()
zipfile.ZipFile(Path(__file__).with_name({wheel!r})).extractall(package)
sys.path.insert(0, package)

from sos_app.demo.app import launch

launch(os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1"), int(os.environ.get("GRADIO_SERVER_PORT", "7860")))
'''


@dataclass(frozen=True)
class Repo:
    kind: str
    name: str
    files: dict[str, bytes]
    sdk: str | None = None


def copy_bare_names(target: Path) -> None:
    """`evaluate` and `datasets` look for a bare name in the working folder."""
    missing = {name: source for name, source in _FOLDERS.items() if _files(target / name) != _files(source)}
    links = [target / name for name, source in missing.items() if _is_unmade_link(target / name, source)]
    places = [target / name for name in missing if target / name not in links]
    if taken := [str(place) for place in places if place.is_file() or _files(place)]:
        raise InputError(f"{' and '.join(taken)} already exists with other content. Move it away, then run init again.")
    for link in links:
        link.unlink()
    for name, source in missing.items():
        with new_folder(target / name) as folder:
            shutil.copytree(source, folder, ignore=shutil.ignore_patterns("__pycache__", "*.lock"), dirs_exist_ok=True)


def stage(namespace: str, wheel: Path, static: bool) -> list[Repo]:
    from huggingface_hub import RepoCard, constants

    dataset_name, package = dataset_id(namespace), Wheel.read(wheel)
    dataset, space = (_files(folder) for folder in _FOLDERS.values())
    for files in (dataset, space):
        files["README.md"] = re.sub(
            rb'(load(?:_dataset)?\(")(?=sos_)', rb"\g<1>%s/" % namespace.encode(), files["README.md"]
        )
    install = f"pip install {constants.ENDPOINT}/spaces/{namespace}/sos_bias/resolve/main/{wheel.name}"
    space["sos_bias.py"] = re.sub(rb"(?m)^INSTALL = .*$", f"INSTALL = {install!r}".encode(), space["sos_bias.py"])
    space[wheel.name] = package.published_under(namespace)
    card = RepoCard(re.sub(r"(?m)^pip install .*$", install, space["README.md"].decode()))
    if static:
        from sos_app.demo.examples import example_results
        from sos_app.outputs import report

        space["index.html"] = report.render(list(example_results().values())).encode()
        card.data["sdk"], card.data["app_file"] = "static", "index.html"
        card.data.pop("sdk_version")
    else:
        space["app.py"] = _SPACE_APP.format(wheel=wheel.name).encode()
        space["requirements.txt"] = "".join(f"{need}\n" for need in package.demo_requirements()).encode()
    space["README.md"] = str(card).encode()
    return [
        Repo("dataset", dataset_name, dataset),
        Repo("space", f"{namespace}/sos_bias", space, card.data["sdk"]),
    ]


def _is_unmade_link(place: Path, source: Path) -> bool:
    """Where git cannot make symlinks, as by default on Windows, it writes a file that holds the link's target."""
    link = f"{source.parent.name}/{source.name}".encode()
    return place.is_file() and place.stat().st_size == len(link) and place.read_bytes() == link


def _files(folder: Path) -> dict[str, bytes]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and path.suffix not in (".pyc", ".lock"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
