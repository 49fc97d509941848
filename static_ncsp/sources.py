"""From what a user types to a file: a path, a gensim-downloader name or a Hub repo."""

import os
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path

from sos_core.errors import InputError, first_line
from sos_core.files import PathLike
from sos_core.hub_access import explain_download, find_repo
from static_ncsp.streams import choose_file

_DOWNLOADER_NAME = re.compile(r"(glove|word2vec|fasttext|conceptnet)-[a-z0-9-]+")
_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+")
_FILE_SUFFIXES = (".txt", ".vec", ".bin", ".gz", ".bz2", ".xz", ".zip", ".kv", ".model")


def locate(source: PathLike, member: str | None) -> tuple[str, Path, str | None]:
    """The name to show, the file, and the member of that file if it is an archive."""
    path, text = Path(source), str(source)
    if path.is_file():
        return f"{path.name}:{member}" if member else path.name, path, member
    if path.is_dir():
        file = _choose(text, sorted(entry.name for entry in path.iterdir() if entry.is_file()), member)
        return f"{path.resolve().name}/{file}", path / file, None
    if isinstance(source, str) and _DOWNLOADER_NAME.fullmatch(text):
        return text, _from_downloader(text), member
    if isinstance(source, str) and _HUB_ID.fullmatch(text) and not names_a_vector_file(text):
        return f"{text}:{member}" if member else text, _from_hub(text, member), None
    raise InputError(f"There is no file {source}. Give a path, a gensim-downloader name or a Hub repo; see --list.")


def names_a_vector_file(source: PathLike) -> bool:
    """As opposed to a folder or a Hub repo."""
    return (
        Path(source).is_file()
        or str(source).lower().endswith(_FILE_SUFFIXES)
        or bool(_DOWNLOADER_NAME.fullmatch(str(source)))
    )


def _choose(place: str, names: list[str], member: str | None) -> str:
    try:
        return choose_file(names, member)
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def _from_downloader(name: str) -> Path:
    # gensim asks the network even for a file that it has, and takes a second to import.
    cached = Path(os.environ.get("GENSIM_DATA_DIR", "~/gensim-data")).expanduser() / name / f"{name}.gz"
    if cached.is_file():
        return cached
    from gensim import downloader

    try:
        with redirect_stdout(sys.stderr):
            # With return_path, gensim does not run the loader script that it downloads.
            return Path(downloader.load(name, return_path=True))
    except Exception as error:  # gensim raises a bare Exception for a wrong checksum.
        raise InputError(
            f"gensim could not download {name}: {first_line(error)}. Check the name and the network."
        ) from error


def _from_hub(name: str, member: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    repo = find_repo(name)
    file = _choose(name, repo.files, member)
    if repo.offline and repo.cached:
        return repo.cached / file
    side_files = [other for other in repo.files if other.startswith(f"{file}.") and other.endswith((".npy", ".npz"))]
    try:
        return Path([hf_hub_download(name, each) for each in (*side_files, file)][-1])
    except Exception as error:  # The HTTP client's error types differ between huggingface_hub releases.
        raise explain_download(name, error) from error
