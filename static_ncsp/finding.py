"""The vectors of listed words, whether a file holds them or a model computes them."""

import os
from collections.abc import Sequence
from typing import Any

from sos_core.errors import InputError
from sos_core.progress import Report
from static_ncsp import embedding_models
from static_ncsp.folders import Folder
from static_ncsp.lookup import FoundWords, forms, look_up
from static_ncsp.reading import read_vectors
from static_ncsp.sources import locate


def find_words(
    source: Any,
    words: Sequence[str],
    protocol: str,
    key_prefix: str,
    member: str | None,
    progress: Report | bool,
    pickles: bool,
) -> FoundWords:
    if isinstance(source, str | os.PathLike):
        source = locate(source, member)
    if isinstance(source, Folder) or embedding_models.is_loaded_model(source):
        if key_prefix:
            raise InputError("An embedding model has no keys, so leave the key prefix out.")
        texts = {word: spellings[0] for word in words if (spellings := forms(word, protocol))}
        return embedding_models.encode_words(source, texts, progress)
    wanted = {token for word in words for token in forms(word, protocol, key_prefix)}
    name, rows = read_vectors(source, wanted, progress=progress, pickles=pickles)
    found = look_up(name, rows, words, protocol, key_prefix)
    return FoundWords(name, found, rows.n_words, rows.dimension, last_token=rows.last_token)
