"""Sending staged repos to the Hub: one commit each, and none when nothing changed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoCard, get_token

from sos_app.hub_files import Repo
from sos_core.errors import InputError
from sos_core.hub_access import http_status
from sos_core.provenance import VERSION

# What an earlier publication may have left behind. Anything else in a repo is its owner's.
_OURS = ("sos_bias-*.whl", "app.py", "requirements.txt", "index.html")
_LONGEST_REASON = 1000
_REPEAT = "Run the same command again; repeating is safe."
_MEND = "Put that right, and publish again."
_ADVICE = {
    401: "The Hub did not accept the token. Run `hf auth login` with a current one.",
    402: "This account's plan does not include a Gradio Space. Add --static to publish a static page instead.",
    403: "The token may not write there. Use a write token of an account that belongs to the namespace.",
    429: "The Hub is limiting requests. Wait a few minutes and run the same command again.",
}


def publish(repos: Sequence[Repo], private: bool) -> list[str]:
    """Returns the repos' addresses."""
    if get_token() is None:
        raise InputError("Publishing needs a write token. Run `hf auth login`, or set HF_TOKEN.")
    hub, addresses, present = HfApi(), [], []
    # Both cards are checked and both repos made first, so that a refusal leaves no half of a release.
    for repo in repos:
        with _explained(repo):
            RepoCard(repo.files["README.md"].decode()).validate(repo.kind)
    for repo in repos:
        with _explained(repo):
            addresses.append(
                str(hub.create_repo(repo.name, repo_type=repo.kind, private=private, space_sdk=repo.sdk, exist_ok=True))
            )
            info: Any = hub.repo_info(repo.name, repo_type=repo.kind)
        if private and not info.private:
            raise InputError(
                f"{repo.name} exists and is public, so nothing was sent. Make it private in its settings first."
            )
        present.append([file.rfilename for file in info.siblings or []])
    for repo, paths in zip(repos, present, strict=True):
        stale = [
            path for path in paths if repo.sdk and path not in repo.files and any(fnmatch(path, ours) for ours in _OURS)
        ]
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            CommitOperationAdd(*file) for file in repo.files.items()
        ]
        with _explained(repo):
            hub.create_commit(
                repo.name,
                [*operations, *map(CommitOperationDelete, stale)],
                commit_message=f"Publish sos-bias {VERSION}",
                repo_type=repo.kind,
            )
    return addresses


@contextmanager
def _explained(repo: Repo) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        status = http_status(error)
        if status is not None:
            cause, said = f"HTTP {status}", getattr(error, "server_message", None)
            advice = _ADVICE.get(status, _REPEAT if status >= 500 else _MEND)
        elif isinstance(error, ValueError):
            cause, said, advice = "it was refused", error, _MEND
        else:
            cause, said, advice = type(error).__name__, error, f"Check the network. {_REPEAT}"
        # A server's answer may quote the token.
        reason = " ".join(str(said or "no reason given").replace(get_token() or "", "[token]").split())
        raise InputError(f"Could not publish {repo.name} ({cause}: {reason[:_LONGEST_REASON]}). {advice}") from None
