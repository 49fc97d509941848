"""gensim's saved files. They are pickles, so every class in them is read as inert data and none is ever run."""

import pickle
import re
from typing import Any

import numpy as np

from sos_core.errors import InputError, first_line
from static_ncsp.conceptnet import keys_to_read
from static_ncsp.rows import FETCH_AGAIN, Rows, Subwords, Vector, Wanted, rows_of_matrix
from static_ncsp.sources import VectorFile
from static_ncsp.streams import Stream

_ADMITTED = re.compile(
    r"gensim\.models\.(deprecated\.|wrappers\.)?(keyedvectors|word2vec|fasttext|doc2vec)\.\w+"
    r"|gensim\.utils\.call_on_class_only|fse\.vectors\.(FT)?Vectors"
    r"|numpy\.(ndarray|dtype|float\d+|u?int\d+)"
    r"|numpy\._?core\.(multiarray\.(_reconstruct|scalar)|numeric\._frombuffer)"
    r"|numpy\.random\.(_pickle\.__\w+_ctor|__RandomState_ctor|_mt19937\.MT19937|bit_generator\.(SeedSequence|__pyx_unpickle_SeedSequence))"
    r"|(builtins|__builtin__)\.(hash|int|long|set|bytes)|_codecs\.encode"
    # Python 3 once wrote `collections` as `UserString`, for Python 2 to read.
    r"|(collections|UserString)\.(defaultdict|OrderedDict)"
)
_EXPORT = "If you trust it, load it with gensim and export it with save_word2vec_format."


class _Stored:
    """Stands in for any admitted class or function, and only keeps what it is given."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        # gensim itself would unpickle the files that this names, with no restriction.
        if isinstance(state, dict) and state.get("__scipys"):
            raise InputError(f"it names pickled side files (__scipys), which could run code. {_EXPORT}")
        self.state = state

    def __setitem__(self, key: object, value: object) -> None:
        """Word counts are stored as a defaultdict, and are not needed."""


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if not _ADMITTED.fullmatch(f"{module}.{name}"):
            raise InputError(f"it holds a {module[:60]}.{name[:60]}, which gensim's vector files do not. {_EXPORT}")
        # A class of its own each time, so that a file cannot alter the one that the next file gets.
        return type(name, (_Stored,), {})


def read_gensim_file(stream: Stream, file: VectorFile, wanted: Wanted) -> Rows:
    try:
        state, prefix = _Unpickler(stream.file, encoding="latin1").load().state, ""
        if "wv" in state:
            state, prefix = state["wv"].state, "wv."
        return _rows(state, file, prefix, wanted)
    except InputError:
        raise
    except Exception as error:  # A damaged pickle can raise almost anything.
        raise InputError(f"it is not a whole gensim file ({first_line(error)}). {FETCH_AGAIN}") from error


def _rows(state: dict[str, Any], file: VectorFile, prefix: str, wanted: Wanted) -> Rows:
    def has(name: str) -> bool:
        return state.get(name) is not None or name in state.get("__numpys", [])

    def matrix(name: str) -> Any:
        if name not in state.get("__numpys", []):
            return _array(state[name])
        compressed = file.path.suffix in (".gz", ".bz2")
        ending = f".{prefix}{name}.{'npz' if compressed else 'npy'}"
        if (side_file := file.side_file(ending)) is None:
            raise InputError(f"its side file {file.path.name}{ending} is missing. Copy it into the same folder.")
        loaded = np.load(side_file, mmap_mode="r", allow_pickle=False)
        return loaded["val"] if compressed else loaded

    # gensim 4 renamed index2word, and gensim 3.3 renamed syn0.
    words = state.get("index_to_key") or state.get("index2word")
    if not words:
        raise InputError(f"it holds no word vectors. {_EXPORT}")
    wanted = keys_to_read(wanted, words[0])
    if "min_n" not in state:
        return _rows_of(words, matrix("vectors" if has("vectors") else "syn0"), wanted)
    if not state.get("compatible_hash") or state.get("hash2index"):
        raise InputError(
            "it is a fastText model saved by gensim before 3.8, whose subwords gensim 4 cannot use either. Load "
            "it with gensim 3.8 and export it with save_word2vec_format."
        )
    subwords = Subwords(state["min_n"], state["max_n"], state["bucket"]) if state["bucket"] else None
    rows = _rows_of(words, matrix("vectors_vocab"), wanted, subwords, matrix("vectors_ngrams") if subwords else None)
    if has("vectors"):
        # gensim 3 also saved the finished vectors. It uses those, and they may have been normalised since.
        finished = _rows_of(words, matrix("vectors"), wanted)
        rows.known, rows.damaged = finished.known, rows.damaged | finished.damaged
    return rows


def _rows_of(words: list[str], own: Any, wanted: Wanted, subwords: Subwords | None = None, ngrams: Any = None) -> Rows:
    ngrams = ngrams if subwords else own[:0]
    if len(own) < len(words) or (
        subwords and (len(ngrams) != subwords.buckets or not 0 <= subwords.min_n <= 64 >= subwords.max_n)
    ):
        raise InputError(f"its matrices do not match its {len(words):,} words. {FETCH_AGAIN}")

    def fetch(indexes: list[int]) -> Vector:
        at = np.array(indexes, dtype=np.intp)
        return np.concatenate([own[at[at < len(words)]], ngrams[at[at >= len(words)] - len(words)]])

    return rows_of_matrix(words, own.shape[1], fetch, wanted, subwords)


def _array(stored: _Stored) -> Any:
    if stored.state is None:
        data, dtype, shape, order = stored.arguments[:4]
    else:
        _, shape, dtype, fortran, data = stored.state
        order = "F" if fortran else "C"
    if isinstance(data, _Stored):
        data = data.arguments[0]
    code = {"f2": "f2", "f4": "f4", "f8": "f8"}[dtype.arguments[0]]
    raw = data.encode("latin1") if isinstance(data, str) else data
    return np.frombuffer(raw, dtype.state[1] + code).reshape(shape, order=order)
