"""Finding a repo on the Hub or in the cache, and saying plainly why that failed."""

from dataclasses import dataclass
from pathlib import Path

from sos_core.errors import InputError, first_line


@dataclass(frozen=True)
class HubRepo:
    name: str
    commit: str
    cached: Path | None
    """The cache's folder for this commit, if it has one."""
    files: list[str]
    offline: bool
    """The Hub did not answer, so the cache is all there is."""


def find_repo(name: str, revision: str | None = None) -> HubRepo:
    """Ask the Hub once. Without that, each file of a cached model would wait out its own retries when offline."""
    from huggingface_hub import model_info, snapshot_download
    from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError

    try:
        cached = Path(snapshot_download(name, revision=revision, local_files_only=True, allow_patterns=[]))
    except HFValidationError as error:
        raise InputError(f"{name} is neither a path that exists nor a Hub id. Check the spelling.") from error
    except LocalEntryNotFoundError:
        cached = None
    try:
        info = model_info(name, revision=revision, timeout=10)
    except Exception as error:  # The HTTP client, and so its error types, differ between huggingface_hub releases.
        if cached is None:
            raise explain_download(name, error) from error
        files = [path.relative_to(cached).as_posix() for path in cached.rglob("*") if path.is_file()]
        return HubRepo(name, cached.name, cached, files, offline=True)
    current = cached if cached and cached.name == info.sha else None
    return HubRepo(name, str(info.sha), current, [file.rfilename for file in info.siblings or []], offline=False)


def http_status(error: BaseException) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def explain_download(name: str, error: BaseException) -> InputError:
    from huggingface_hub.errors import GatedRepoError, RevisionNotFoundError

    status = http_status(error)
    if isinstance(error, GatedRepoError):
        return InputError(f"{name} is gated. Accept its terms on its Hub page, then run `hf auth login`.")
    if isinstance(error, RevisionNotFoundError):
        return InputError(f"{name} has no such revision. Check the branch, tag or commit.")
    if status in (401, 403, 404):
        return InputError(
            f"{name} is not a path here and was not found on the Hub (HTTP {status}). "
            "Check the spelling; for a private repo, run `hf auth login`."
        )
    return InputError(
        f"{name} is not a path here or in the cache, and the Hub could not be reached ({first_line(error)}). "
        "Check the name and the network, and try again."
    )
