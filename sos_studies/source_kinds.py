"""Telling a language model from word vectors, for the commands that take either."""

from pathlib import Path

from sos_core.files import PathLike
from sos_core.hub_access import find_repo
from static_ncsp.sources import names_a_vector_file


def is_checkpoint(source: PathLike) -> bool:
    if Path(source).is_dir():
        files = [path.name for path in Path(source).iterdir()]
    elif names_a_vector_file(source):
        return False
    else:
        files = find_repo(str(source)).files
    return "config.json" in files or "adapter_config.json" in files
