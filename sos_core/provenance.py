"""What a result records about how it was made."""

import hashlib
import json
import platform
from functools import cache

VERSION = "0.2.0"


@cache
def library_version(library: str) -> str:
    from importlib import metadata

    return metadata.version(library)


def content_hash(content: object) -> str:
    """A short, stable hash of bytes or of anything that JSON can hold."""
    data = content if isinstance(content, bytes) else json.dumps(content, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:12]


def library_versions(*libraries: str) -> dict[str, str]:
    versions = {name: library_version(name) for name in ("numpy", *libraries)}
    return {"sos-bias": VERSION, "python": platform.python_version(), **versions}
