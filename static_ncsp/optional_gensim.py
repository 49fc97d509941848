"""gensim is installed only on the Pythons that it has wheels for. Reading and scoring a file never needs it."""

from importlib.util import find_spec

from sos_core.errors import InputError


def require_gensim(job: str, instead: str = "") -> None:
    """Call before importing gensim. `job` starts the message, as in "Saving debiased vectors"."""
    if find_spec("gensim") is None:
        raise InputError(
            f"{job} needs gensim, which is not installed. Run `pip install gensim`; if pip has none for this Python, "
            f"use Python 3.13. {instead}".strip()
        )
