"""What every reader returns: the rows that were asked for."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from sos_core.errors import InputError
from sos_core.limits import MAX_DIMENSION

Vector = NDArray[np.float32]
Wanted = Collection[str] | None
"""The tokens to read, or None for all of them."""
FETCH_AGAIN = "Download or export the file again."


@dataclass(frozen=True)
class Subwords:
    """fastText's character n-grams."""

    min_n: int
    max_n: int
    buckets: int

    def buckets_of(self, word: str) -> list[int]:
        marked = f"<{word}>"
        grams = (
            marked[start : start + n] for n in range(self.min_n, self.max_n + 1) for start in range(len(marked) - n + 1)
        )
        return [_fnv(gram.encode(errors="surrogateescape")) % self.buckets for gram in grams if gram not in ("<", ">")]


@dataclass
class Rows:
    dimension: int
    n_words: int = 0
    known: dict[str, Vector] = field(default_factory=dict)
    composed: dict[str, Vector] = field(default_factory=dict)
    """Vectors made from subwords, for tokens outside the vocabulary."""
    damaged: dict[str, str] = field(default_factory=dict)
    """What is wrong with a token's row. It stops the work only if that row is the one to be used."""
    subword_model: tuple[Subwords, Vector, Vector] | None = None
    """When all of a fastText model is read: its n-gram settings, and its word and n-gram matrices."""
    last_token: str = ""
    """Shows how the source spells its keys, when none of the wanted ones is there."""

    def __post_init__(self) -> None:
        if not 1 <= self.dimension <= MAX_DIMENSION:
            raise InputError(
                f"its vectors have {self.dimension:,} dimensions, and the limit is 1 to {MAX_DIMENSION:,}."
            )

    def add(self, token: str, vector: Vector, row: int) -> None:
        """The first row of a token wins, as in gensim."""
        if token in self.known or token in self.damaged:
            return
        if np.isfinite(vector).all():
            self.known[token] = vector
        else:
            self.damaged[token] = f"row {row:,} holds a NaN or an infinite number"


def rows_of_matrix(
    words: Sequence[str],
    dimension: int,
    fetch: Callable[[list[int]], Vector],
    wanted: Wanted,
    subwords: Subwords | None = None,
) -> Rows:
    """Rows from a stored matrix, which `fetch` reads by ascending index. N-gram rows follow the words' own."""
    rows = Rows(dimension, len(words), last_token=str(words[-1]) if words else "")
    asked = None if wanted is None else set(wanted)
    parts: dict[str, list[int]] = {}
    for index, word in enumerate(words):
        if asked is None or word in asked:
            parts.setdefault(word, [index])
    in_vocabulary = set(parts)
    if subwords:
        for word in in_vocabulary if asked is None else asked:
            parts[word] = parts.get(word, []) + [len(words) + bucket for bucket in subwords.buckets_of(word)]
    everything = range(len(words) + (subwords.buckets if subwords else 0))
    needed = list(everything) if asked is None else sorted({index for part in parts.values() for index in part})
    matrix = np.asarray(fetch(needed), dtype=np.float32)
    place = everything if asked is None else {index: at for at, index in enumerate(needed)}
    with np.errstate(all="ignore"):
        for word, part in parts.items():
            vector = matrix[[place[index] for index in part]].mean(0) if part else None
            if vector is not None and word in in_vocabulary:
                rows.add(word, vector, part[0] + 1)
            elif vector is not None and np.isfinite(vector).all():
                rows.composed[word] = vector
            elif vector is not None:
                rows.damaged[word] = "a subword row holds a NaN or an infinite number"
    if subwords and asked is None:
        rows.subword_model = subwords, matrix[: len(words)], matrix[len(words) :]
    return rows


def decode_token(token: bytes) -> str:
    """Loses nothing, so a token that is not UTF-8 never equals one that is."""
    return token.decode(errors="surrogateescape")


def _fnv(data: bytes) -> int:
    """FNV-1a as fastText computes it, with signed bytes."""
    value = 2166136261
    for byte in data:
        value = (value ^ (byte if byte < 128 else byte | 0xFFFFFF00)) * 16777619 & 0xFFFFFFFF
    return value
