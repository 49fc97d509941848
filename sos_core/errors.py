"""The one error that bad input raises, and helpers that word it."""

from collections.abc import Collection, Iterable


class InputError(ValueError):
    """Something the user can put right. The message names the cause and the remedy."""


class ResumableError(InputError):
    """A server or a judge failed. The work so far is still good, and is kept."""


def require_choice(option: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"Unknown {option} {value!r}. Choose from {', '.join(choices)}.")


def first_few(items: Iterable[object], most: int = 8) -> str:
    """A comma-separated list, cut to a length that fits a message."""
    names = [str(item) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def first_line(error: BaseException) -> str:
    """A library's complaint, short enough to quote."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:240].rstrip(".")
