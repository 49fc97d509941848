"""gensim's saved files. They are pickles, so every class in them is read as inert data and none is ever run."""

import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np

from sos_core.errors import InputError, first_line
from static_ncsp.rows import FETCH_AGAIN, Rows, Subwords, Vector, Wanted, rows_of_matrix
from static_ncsp.streams import Stream

_ADMITTED = re.compile(
    r"gensim\.models\.(keyedvectors|word2vec|fasttext|doc2vec)\.(\w*KeyedVectors|Word2Vec|FastText|Doc2Vec|Doctag|Vocab|CompatVocab)"
    r"|gensim\.utils\.call_on_class_only"
    r"|numpy\.(ndarray|dtype|float\d+|u?int\d+)"
    r"|numpy\._?core\.(multiarray\.(_reconstruct|scalar)|numeric\._frombuffer)"
    r"|numpy\.random\.(_pickle\.__\w+_ctor|__RandomState_ctor|_mt19937\.MT19937|bit_generator\.(SeedSequence|__pyx_unpickle_SeedSequence))"
    r"|(builtins|__builtin__)\.(hash|int|set)|collections\.(defaultdict|OrderedDict)|_codecs\.encode"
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
            raise InputError(f"it holds a {module[:60]}.{name[:60]}, which gensim 4's vector files do not. {_EXPORT}")
        # A class of its own each time, so that a file cannot alter the one that the next file gets.
        return type(name, (_Stored,), {})


def read_gensim_file(stream: Stream, path: Path, wanted: Wanted) -> Rows:
    try:
        state, prefix = _Unpickler(stream.file, encoding="latin1").load().state, ""
        if "wv" in state:
            state, prefix = state["wv"].state, "wv."
        if "index_to_key" not in state:
            raise InputError(f"it was not saved by gensim 4, or holds no word vectors. {_EXPORT}")
        return _rows(state, path, prefix, wanted)
    except InputError:
        raise
    except Exception as error:  # A damaged pickle can raise almost anything.
        raise InputError(f"it is not a whole gensim file ({first_line(error)}). {FETCH_AGAIN}") from error


def _rows(state: dict[str, Any], path: Path, prefix: str, wanted: Wanted) -> Rows:
    def matrix(name: str) -> Any:
        if name not in state.get("__numpys", []):
            return _array(state[name])
        compressed = path.suffix in (".gz", ".bz2")
        side_file = path.with_name(f"{path.name}.{prefix}{name}.{'npz' if compressed else 'npy'}")
        if not side_file.is_file():
            raise InputError(f"its side file {side_file.name} is missing. Copy it into the same folder.")
        loaded = np.load(side_file, mmap_mode="r", allow_pickle=False)
        return loaded["val"] if compressed else loaded

    words = state["index_to_key"]
    subwords = Subwords(state["min_n"], state["max_n"], state["bucket"]) if state.get("bucket") else None
    own = matrix("vectors_vocab" if "bucket" in state else "vectors")
    ngrams = matrix("vectors_ngrams") if subwords else own[:0]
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
