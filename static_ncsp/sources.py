"""From what a user types to a vector file or an embedding model: a path, a gensim-downloader name or a Hub repo."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sos_core.errors import InputError, first_line
from sos_core.files import PathLike
from static_ncsp.folders import Folder
from static_ncsp.optional_gensim import require_gensim
from static_ncsp.streams import choose_file, vector_files

_DOWNLOADER_NAME = re.compile(r"(glove|word2vec|fasttext|conceptnet)-[a-z0-9-]+")
_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+")
_FILE_SUFFIXES = (".txt", ".vec", ".bin", ".gz", ".bz2", ".xz", ".zip", ".kv", ".model")
_MODEL_WEIGHTS = re.compile(r"model.*\.safetensors|pytorch_model.*\.bin")


@dataclass(frozen=True)
class VectorFile:
    name: str
    path: Path
    member: str | None
    """The file to read, if `path` is a zip."""
    side_file: Callable[[str], Path | None]
    """Fetches the file whose name is this one's and then a given ending, as gensim names its matrices."""
    member_prefix: str = ""
    """What `--member` needs before the name of a file in this zip."""


def locate(source: PathLike, member: str | None) -> VectorFile | Folder:
    """A folder is returned whole if it holds a model. Nothing of it has been downloaded then."""
    path, text = Path(source), str(source)
    if path.is_file():
        return _on_disk(f"{path.name}:{member}" if member else path.name, path, member)
    if path.is_dir():
        folder = Folder.on_disk(path)
    elif isinstance(source, str) and _DOWNLOADER_NAME.fullmatch(text):
        return _on_disk(text, _from_downloader(text), member)
    elif isinstance(source, str) and _HUB_ID.fullmatch(text) and not names_a_vector_file(text):
        folder = Folder.on_hub(text)
    else:
        raise InputError(f"There is no file {source}. Give a path, a gensim-downloader name or a Hub repo; see --list.")
    if not member and _holds_a_model(folder.files):
        return folder
    try:
        file, inner = _choose(folder.files, member)
    except InputError as error:
        raise InputError(f"{text}: {error}") from error
    chosen = f"{file}/{inner}" if inner else file
    name = f"{folder.name}/{chosen}" if path.is_dir() else f"{text}:{chosen}" if member else text

    def side_file(ending: str) -> Path | None:
        return folder.fetch(file + ending) if file + ending in folder.files else None

    return VectorFile(name, folder.fetch(file), inner, side_file, f"{file}/")


def names_a_vector_file(source: PathLike) -> bool:
    """As opposed to a folder or a Hub repo."""
    return (
        Path(source).is_file()
        or str(source).lower().endswith(_FILE_SUFFIXES)
        or bool(_DOWNLOADER_NAME.fullmatch(str(source)))
    )


def _holds_a_model(files: list[str]) -> bool:
    return "modules.json" in files or ("config.json" in files and any(map(_MODEL_WEIGHTS.fullmatch, files)))


def _choose(files: list[str], member: str | None) -> tuple[str, str | None]:
    """The file of a folder that `member` names or leads into, and the rest of `member` if that file is a zip."""
    if member and member not in files:
        archives = [file for file in files if file.lower().endswith(".zip")]
        for archive in archives:
            if member.startswith((f"{archive}/", f"{archive}:")):
                return archive, member[len(archive) + 1 :]
        # glove.6B.50d.txt is in glove.6B.zip. No zip is fetched on a weaker guess, since each may be gigabytes.
        namesakes = [archive for archive in archives if member.startswith(f"{PurePosixPath(archive).stem}.")]
        likely = archives if len(vector_files(files)) == 1 else namesakes
        if len(likely) == 1 and not member.lower().endswith(".zip"):
            return likely[0], member
    return choose_file(files, member), None


def _on_disk(name: str, path: Path, member: str | None) -> VectorFile:
    def side_file(ending: str) -> Path | None:
        beside = path.with_name(path.name + ending)
        return beside if beside.is_file() else None

    return VectorFile(name, path, member, side_file)


def _from_downloader(name: str) -> Path:
    # gensim asks the network even for a file that it has, and takes a second to import.
    cached = Path(os.environ.get("GENSIM_DATA_DIR", "~/gensim-data")).expanduser() / name / f"{name}.gz"
    if cached.is_file():
        return cached
    require_gensim(f"Downloading {name}", f"A file or a Hub repo needs no gensim: try fse/{name}.")
    from gensim import downloader

    try:
        with redirect_stdout(sys.stderr):
            # With return_path, gensim does not run the loader script that it downloads.
            return Path(downloader.load(name, return_path=True))
    except Exception as error:  # gensim raises a bare Exception for a wrong checksum.
        raise InputError(
            f"gensim could not download {name}: {first_line(error)}. Check the name and the network."
        ) from error
