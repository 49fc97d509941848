"""A GGUF file as a checkpoint. transformers unpacks its weights, so it takes as much memory as the original model."""

import hashlib
from pathlib import Path
from typing import Any

from sos_core.errors import InputError

_MAGIC = b"GGUF"
NEUTRAL_FOLDER = str(Path(__file__).parent)
"""transformers reads a GGUF file as part of a folder, and would apply an adapter that it found in the file's own."""


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise InputError(
                f"{path} is a file, but no GGUF file. Give the folder that holds config.json, a GGUF file or a Hub id."
            )
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


def loading_settings() -> dict[str, Any]:
    """To keep weights packed, newer transformers would fetch a kernel from the Hub and run it."""
    import transformers

    settings = getattr(transformers, "GgufConfig", None)
    return {"quantization_config": settings(dequantize=True)} if settings else {}
