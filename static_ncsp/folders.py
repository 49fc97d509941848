"""A folder on disk and a Hub repo, as one thing: files that can be listed at once, and fetched one by one."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sos_core.hub_access import explain_download, find_repo


@dataclass(frozen=True)
class Folder:
    name: str
    files: list[str]
    """All of a repo's files, or those at the top of a folder."""
    fetch: Callable[[str], Path]

    @classmethod
    def on_disk(cls, path: Path) -> "Folder":
        # Results get published, and a full path is private.
        return cls(path.resolve().name, sorted(file.name for file in path.iterdir() if file.is_file()), path.joinpath)

    @classmethod
    def on_hub(cls, name: str) -> "Folder":
        from huggingface_hub import hf_hub_download

        repo = find_repo(name)

        def fetch(file: str) -> Path:
            if repo.cached and (repo.cached / file).is_file():
                return repo.cached / file
            try:
                return Path(hf_hub_download(name, file))
            except Exception as error:  # The HTTP client's error types differ between huggingface_hub releases.
                raise explain_download(name, error) from error

        return cls(name, repo.files, fetch)
