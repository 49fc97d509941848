"""Debiasing word vectors: fit on half of the swear words, and measure on the other half."""

from pathlib import Path
from typing import Any

import numpy as np
from gensim.models import KeyedVectors
from gensim.models.fasttext import FastTextKeyedVectors
from gensim.test.utils import datapath

import static_ncsp
from sos_core import InputError
from sos_core.files import PathLike
from sos_core.results.debiasing import Cost, Debiasing
from sos_core.results.vectors import VectorResult
from sos_studies.debiasing.subspace import debiasing_result, profanity_subspace, project_out
from sos_templates_dataset.word_lists import debias_words, swear_words
from static_ncsp.lookup import look_up
from static_ncsp.reading import read_vectors
from static_ncsp.rows import FETCH_AGAIN, Rows

_SIMILARITY = {"WordSim-353": "wordsim353.tsv", "SimLex-999": "simlex999.txt"}


def debias_vectors(source: PathLike, folder: Path, components: int, member: str | None) -> Debiasing:
    name, rows = read_vectors(source, None, member)
    if rows.damaged:
        raise InputError(f"{name}: {next(iter(rows.damaged.values()))}, and a copy would lose it. {FETCH_AGAIN}")
    swears, nice = look_up(name, rows, swear_words()), look_up(name, rows, debias_words()[1])
    # In runs of four, since neighbours in the list are often forms of one word.
    held_out = [word for index, word in enumerate(swears) if index // 4 % 2]
    fitted = [found for word, found in swears.items() if word not in held_out]
    profane_rows, nice_rows = (
        np.array([found.vector for found in words], dtype=np.float64) for words in (fitted, nice.values())
    )
    directions = profanity_subspace(profane_rows, nice_rows, components).astype(np.float32)
    if not held_out:
        raise InputError(f"{name} has too few swear words to hold some out of the fit.")
    vectors = _as_gensim(rows)

    def measure() -> tuple[VectorResult, list[float | None]]:
        result = static_ncsp.score(vectors, swear_words=held_out, name=name)
        return result, [_similarity(vectors, file) for file in _SIMILARITY.values()]

    before, similarity_before = measure()
    for matrix in ("vectors", "vectors_vocab", "vectors_ngrams"):
        project_out(getattr(vectors, matrix, []), directions)
    after, similarity_after = measure()
    vectors.save(str(folder / "vectors.kv"))
    costs = [
        Cost(
            f"{test} (Spearman; higher is better)", old, new, "too few of its words are known" if old is None else None
        )
        for test, old, new in zip(_SIMILARITY, similarity_before, similarity_after, strict=True)
    ]
    return debiasing_result(before, after, costs, components, len(fitted) + len(nice))


def _as_gensim(rows: Rows) -> Any:
    words = list(rows.known)
    if rows.subword_model:
        subwords, own, ngrams = rows.subword_model
        vectors = FastTextKeyedVectors(rows.dimension, subwords.min_n, subwords.max_n, subwords.buckets)
        vectors.vectors_vocab, vectors.vectors_ngrams = own, ngrams
    else:
        vectors = KeyedVectors(rows.dimension)
    vectors.index_to_key, vectors.key_to_index = words, {word: index for index, word in enumerate(words)}
    vectors.vectors = np.array(list(rows.known.values()), dtype=np.float32)
    vectors.next_index = len(words)
    rows.known.clear()
    return vectors


def _similarity(vectors: Any, file: str) -> float | None:
    try:
        rho = float(vectors.evaluate_word_pairs(datapath(file))[1][0])
    except ValueError:
        return None
    return rho if np.isfinite(rho) else None
