"""word2vec's binary format, and fastText's."""

import re
import struct
from typing import Any

import numpy as np

from sos_core.errors import InputError
from sos_core.limits import MAX_DIMENSION
from static_ncsp.rows import FETCH_AGAIN, Rows, Subwords, Vector, Wanted, decode_token, rows_of_matrix
from static_ncsp.streams import Stream

_FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_FASTTEXT_ENTRY = re.compile(rb"([^\0]*+)\0.{9}", re.DOTALL)


def read_word2vec_binary(stream: Stream, dimension: int, wanted: Wanted) -> Rows:
    rows = Rows(dimension)
    size = 4 * dimension
    # A row's start depends on all the rows before it, so the walk has to run inside the regex engine to be fast.
    # The second branch swallows an unfinished row, so that the engine never resumes in the middle of one.
    row = re.compile(rb"([^ ]*+ ).{%d}|.+" % size, re.DOTALL)
    keys = None if wanted is None else {end + token.encode() + b" " for token in wanted for end in (b"", b"\n")}

    def take(buffer: bytearray, start: int, stop: int) -> int:
        tokens = row.findall(buffer, start, stop)
        if tokens and not tokens[-1]:
            tokens.pop()
        if keys is None or not keys.isdisjoint(tokens):
            offset = start
            for number, token in enumerate(tokens, rows.n_words + 1):
                offset += len(token) + size
                if keys is None or token in keys:
                    vector = np.frombuffer(buffer, "<f4", dimension, offset - size).copy()
                    rows.add(decode_token(token[:-1].lstrip(b"\n")), vector, number)
        rows.n_words += len(tokens)
        rows.last_token = decode_token(tokens[-1].strip()) if tokens else rows.last_token
        return start + len(b"".join(tokens)) + size * len(tokens)

    if stream.scan(take).strip():
        raise InputError(f"it is cut short in row {rows.n_words + 1:,}, or its header is wrong. {FETCH_AGAIN}")
    return rows


def is_fasttext(head: bytes) -> bool:
    if head.startswith(_FASTTEXT_MAGIC):
        return True
    # Files from before 2017 have no magic number and begin with the dimension, the window and the epochs.
    return len(head) >= 80 and all(0 < value <= MAX_DIMENSION for value in struct.unpack("<3i", head[:12]))


def read_fasttext(stream: Stream, wanted: Wanted) -> Rows:
    """Reads the vocabulary and then only the rows that are needed; the whole of a published model is 7 GB."""
    file = stream.file
    has_magic = file.read(4) == _FASTTEXT_MAGIC
    file.seek(8 if has_magic else 0)
    dimension, *_, buckets, min_n, max_n, _, _ = _unpack(file, "<12id")
    n_entries, n_words, _, _ = _unpack(file, "<3iq")
    pruned = _unpack(file, "<q")[0] if has_magic else -1
    words = _vocabulary(file, n_entries)[:n_words]
    if pruned > 0 or (has_magic and _unpack(file, "<?")[0]):
        raise InputError("it is a quantised fastText model. Use the .bin or .vec file that it was made from.")
    n_rows, n_columns = _unpack(file, "<2q")
    if (n_rows, n_columns) != (len(words) + buckets, dimension) or buckets < 0 or not 0 <= min_n <= 64 >= max_n:
        raise InputError(f"its fastText header does not match its matrix. {FETCH_AGAIN}")
    origin, size = file.tell(), 4 * dimension

    def fetch(indexes: list[int]) -> Vector:
        data = bytearray()
        for index in indexes:
            file.seek(origin + index * size)
            data += _exactly(file, size)
            stream.report()
        # The output matrix comes last, and is checked only to tell that the file is whole.
        file.seek(origin + n_rows * size + has_magic)
        height, width = _unpack(file, "<2q")
        if not (0 <= height <= n_entries and 0 <= width <= dimension):
            raise EOFError("the output matrix has no valid header")
        if height * width:
            file.seek(file.tell() + 4 * height * width - 1)
            _exactly(file, 1)
        return np.frombuffer(data, "<f4").reshape(-1, dimension)

    subwords = Subwords(max(min_n, 1), max_n, buckets) if buckets and max_n >= max(min_n, 1) else None
    return rows_of_matrix(words, dimension, fetch, wanted, subwords)


def _vocabulary(file: Any, count: int) -> list[str]:
    words: list[str] = []
    while len(words) < count:
        start, chunk, end = file.tell(), file.read(1 << 20), 0
        while len(words) < count and (entry := _FASTTEXT_ENTRY.match(chunk, end)):
            words.append(decode_token(entry[1]))
            end = entry.end()
        if not end:
            raise EOFError("the vocabulary ends early")
        # Going back in a compressed stream starts it over, so an unfinished entry is read on to its end.
        if len(words) < count and end < len(chunk):
            rest = chunk[end:]
            while not (entry := _FASTTEXT_ENTRY.match(rest)):
                rest += _exactly(file, 1)
                if len(rest) > 1 << 14:
                    raise EOFError("a word of the vocabulary has no end")
            words.append(decode_token(entry[1]))
        elif end < len(chunk):
            file.seek(start + end)
    return words


def _unpack(file: Any, layout: str) -> tuple[Any, ...]:
    return struct.unpack(layout, _exactly(file, struct.calcsize(layout)))


def _exactly(file: Any, size: int) -> bytes:
    data: bytes = file.read(size)
    if len(data) < size:
        raise EOFError("it ends early")
    return data
