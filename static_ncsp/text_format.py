"""word2vec text, GloVe and fastText's .vec: find the few rows that matter without parsing the rest."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from sos_core.errors import InputError
from static_ncsp.conceptnet import ENGLISH
from static_ncsp.rows import FETCH_AGAIN, Rows, Vector, Wanted, decode_token
from static_ncsp.streams import Stream

_NUMBER = re.compile(rb"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|[-+]?(?:nan|inf)", re.IGNORECASE)
_BLANK = np.isin(np.arange(256), list(b" \t\r\n"))
_HASH_BITS = 20


def dimension_of_text(head: bytes) -> int | None:
    """How many numbers most of the first rows end in, or None if they are not rows of text."""
    lines = [line for line in head.split(b"\n", 20)[:20] if line.strip()]
    counts = Counter(_trailing_numbers(line) for line in lines[:-1] or lines)
    if 2 * counts[0] >= counts.total():
        return None
    return counts.most_common(1)[0][0] or None


def read_text(stream: Stream, dimension: int, has_header: bool, wanted: Wanted) -> Rows:
    reader = _TextReader(dimension, int(has_header), wanted)
    if (unended := stream.scan(reader.take)).strip():
        if _ends_inside_a_number(unended, dimension):
            raise InputError(f"it is cut short in row {reader.lines + 1:,}. {FETCH_AGAIN}")
        reader.take(bytearray(unended + b"\n" + bytes(16)), 0, len(unended) + 1)
    if _trailing_numbers(reader.last_row) < dimension:
        raise InputError(
            f"its last row, {reader.lines:,}, has fewer than {dimension} numbers, so it is cut short or its "
            f"header is wrong. {FETCH_AGAIN}"
        )
    reader.rows.damaged.update((token, why) for token, why in reader.too_long.items() if token not in reader.rows.known)
    reader.rows.last_token = decode_token(reader.last_row.split()[0])
    return reader.rows


class _TextReader:
    def __init__(self, dimension: int, lines: int, wanted: Wanted) -> None:
        self.rows, self.lines, self.last_row = Rows(dimension), lines, b""
        self.too_long: dict[str, str] = {}
        self._wanted = None if wanted is None else {token.encode() for token in wanted}
        self._may_be_wanted = np.full(1 << _HASH_BITS, wanted is None)
        # A prefix that all wanted tokens share, such as /c/en/, would leave too few bytes to tell rows apart.
        heads = {token[: len(ENGLISH)] for token in self._wanted or []}
        self._shared = len(heads.pop()) if len(heads) == 1 else 0
        starts = b"".join((token[self._shared :] + b" " * 8)[:8] for token in self._wanted or [])
        self._may_be_wanted[_first_word_hash(np.frombuffer(starts, "<u8"))] = True

    def take(self, buffer: bytearray, start: int, stop: int) -> int:
        data = np.frombuffer(buffer, np.uint8)
        ends = np.flatnonzero(data[start:stop] == 10) + start
        if not len(ends):
            return start
        starts = np.concatenate(([start], ends[:-1] + 1))
        # The eight bytes at every offset, with no copy.
        eights: NDArray[np.uint64] = np.ndarray((len(buffer) - 7,), "<u8", buffer, strides=(1,))
        indented = _BLANK[data[starts]]
        filled = ~indented
        may_be_wanted = self._may_be_wanted[_first_word_hash(eights[self._shared :][starts])]
        for line in np.flatnonzero(indented | may_be_wanted).tolist():
            if row := bytes(buffer[starts[line] : ends[line]]).rstrip():
                filled[line] = True
                self._read_row(row, self.lines + line + 1)
        if filled.any():
            last = np.flatnonzero(filled)[-1]
            self.last_row = bytes(buffer[starts[last] : ends[last]])
        self.rows.n_words += int(filled.sum())
        self.lines += len(ends)
        return int(ends[-1]) + 1

    def _read_row(self, row: bytes, number: int) -> None:
        token, *fields = row.rsplit(None, self.rows.dimension)
        word = decode_token(token)
        if self._wanted is None or token in self._wanted:
            if (vector := _parse(fields, self.rows.dimension)) is not None:
                self.rows.add(word, vector, number)
            elif word not in self.rows.known:
                self.rows.damaged.setdefault(word, f"row {number:,} does not hold {self.rows.dimension} numbers")
        elif (
            (parts := token.split())
            and parts[0] in self._wanted
            and all(b"." in p and _NUMBER.fullmatch(p) for p in parts[1:])
            and parts[1:]
        ):
            # By the rule this is the token "woman 0.31". If "woman" has no row of its own, it is that row, damaged.
            self.too_long[decode_token(parts[0])] = f"row {number:,} holds more than {self.rows.dimension} numbers"


def _first_word_hash(eights: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """A hash of each row's first word, or of its first eight bytes."""
    blank = _BLANK[np.ascontiguousarray(eights).view(np.uint8)].view("<u8")
    # Below the lowest set bit lie the bytes before the first blank.
    before_blank = (blank & (~blank + np.uint64(1))) - np.uint64(1)
    hashed: NDArray[np.uint64] = (eights & before_blank) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _HASH_BITS)
    return hashed


def _parse(fields: list[bytes], dimension: int) -> Vector | None:
    try:
        with np.errstate(over="ignore"):
            return np.array(list(map(float, fields)), dtype=np.float32) if len(fields) == dimension else None
    except ValueError:
        return None


def _trailing_numbers(row: bytes) -> int:
    """The first field is the token, even when it reads as a number."""
    fields = row.split()[0 if row[:1].isspace() else 1 :]
    return next((count for count, field in enumerate(reversed(fields)) if not _NUMBER.fullmatch(field)), len(fields))


def _ends_inside_a_number(row: bytes, dimension: int) -> bool:
    """A file may lack its last line feed, but then its last number has as many decimals as those before it."""
    *before, last = [len(field.partition(b".")[2]) for field in row.split()[-dimension:]]
    return len(before) > 2 and len(set(before)) == 1 and last < before[0]
