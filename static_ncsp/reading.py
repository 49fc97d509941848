"""Reading the wanted rows from any source. A file's format comes from its content, never its name."""

import codecs
import os
import re
from typing import Any

import numpy as np

from sos_core.errors import InputError
from sos_core.progress import Report, progress_bar
from static_ncsp.binary_formats import is_fasttext, read_fasttext, read_word2vec_binary
from static_ncsp.conceptnet import keys_to_read
from static_ncsp.folders import Folder
from static_ncsp.gensim_files import read_gensim_file
from static_ncsp.rows import FETCH_AGAIN, Rows, Wanted, decode_token
from static_ncsp.sources import VectorFile, locate
from static_ncsp.streams import Stream, open_stream
from static_ncsp.text_format import dimension_of_text, read_text

_HEAD_BYTES = 1 << 20
_HEADER = re.compile(rb"[ \t]*(\d{1,15})[ \t]+(\d{1,15})[ \t\r]*\n")


def read_vectors(
    source: Any, wanted: Wanted, member: str | None = None, progress: Report | bool = True, pickles: bool = True
) -> tuple[str, Rows]:
    """The source's name, and its rows. `source` is a path, a name, a located file or a gensim object."""
    if isinstance(source, str | os.PathLike):
        source = locate(source, member)
    if isinstance(source, Folder):
        raise InputError(f"{source.name} is a model, with no table of word vectors. Give a vector file.")
    if not isinstance(source, VectorFile):
        return type(source).__name__, _of_object(getattr(source, "wv", source), wanted)
    try:
        with (
            progress_bar(f"Reading {source.name}", progress) as report,
            open_stream(source.path, source.member, report, source.member_prefix) as stream,
        ):
            return source.name, _of_stream(stream, source, wanted, pickles)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from error


def _of_stream(stream: Stream, file: VectorFile, wanted: Wanted, pickles: bool) -> Rows:
    head = stream.file.read(_HEAD_BYTES)
    stream.file.seek(0)
    if not head.strip():
        raise InputError(f"it is empty. {FETCH_AGAIN}")
    if head.startswith(b"version https://git-lfs"):
        raise InputError("it is a Git LFS pointer, not the vectors. Run `git lfs pull`, or download the file itself.")
    if head[:1] == b"\x80" and head[1:2] in b"\x02\x03\x04\x05":
        if not pickles:
            raise InputError("it is a pickle, which is not accepted here. Export it with save_word2vec_format.")
        return read_gensim_file(stream, file, wanted)
    if is_fasttext(head):
        return read_fasttext(stream, wanted)
    if b"\n" not in head and head.count(b"\r") > 1:
        raise InputError("its rows end in carriage returns, and must end in line feeds. Convert its line ends.")
    start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    header = _HEADER.match(head, start)
    start = header.end() if header else start
    stream.file.read(start)
    wanted = keys_to_read(wanted, decode_token(head[start : start + 16]))
    numbers_per_row = dimension_of_text(head[start:])
    if not header:
        if not numbers_per_row:
            raise InputError(
                "it is not a vector file: its rows are not a token and then numbers, within the limit of "
                f"{_HEAD_BYTES:,} bytes. Give word2vec, GloVe, fastText or gensim vectors, with text in UTF-8."
            )
        return read_text(stream, numbers_per_row, False, wanted)
    count, dimension = int(header[1]), int(header[2])
    rows = (
        read_text(stream, dimension, True, wanted)
        if numbers_per_row
        else read_word2vec_binary(stream, dimension, wanted)
    )
    if rows.n_words != count:
        raise InputError(
            f"its header says {count:,} rows, but it has {rows.n_words:,}. {FETCH_AGAIN} If you edited it, "
            "correct its first line."
        )
    return rows


def _of_object(vectors: Any, wanted: Wanted) -> Rows:
    if not hasattr(vectors, "key_to_index"):
        raise InputError(f"A {type(vectors).__name__} holds no word vectors. Give a path, a name or a loaded model.")
    keys = vectors.index_to_key or [""]
    rows, wanted = Rows(vectors.vector_size, len(vectors), last_token=str(keys[-1])), keys_to_read(wanted, keys[0])
    for token in vectors.key_to_index if wanted is None else wanted:
        if token in vectors.key_to_index:
            rows.add(token, np.array(vectors[token], dtype=np.float32), vectors.key_to_index[token] + 1)
        elif getattr(vectors, "bucket", 0) and np.isfinite(vector := vectors[token]).all():
            rows.composed[token] = vector
    return rows
