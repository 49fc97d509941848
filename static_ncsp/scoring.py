"""The public function: score a set of word vectors."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from sos_core import InputError, Result
from sos_core.errors import require_choice
from sos_core.progress import Report
from sos_core.provenance import content_hash, library_versions, signature
from sos_core.tables import TableSource
from sos_templates_dataset import word_lists
from static_ncsp.lookup import Found, forms, look_up
from static_ncsp.measures import MEASURES, unit
from static_ncsp.ncsp import read_cosines
from static_ncsp.queries import run_measure
from static_ncsp.reading import read_vectors

PROTOCOLS = ("default", "paper")
ALL_MEASURES = ("ncsp", *MEASURES)
_NEAREST = 5


def score(
    vectors: Any,
    protocol: str = "default",
    identities: TableSource | None = None,
    swear_words: TableSource | list[str] | None = None,
    measures: str | Iterable[str] = ("ncsp",),
    *,
    pleasant_words: TableSource | list[str] | None = None,
    member: str | None = None,
    progress: Report | bool = True,
    pickles: bool = True,
) -> Result:
    """Measure how near each identity word lies to the mean of the swear words. Nearer is worse.

    `vectors` is a path, a gensim-downloader name, a Hub repo or a gensim object. `member` picks one file of a zip,
    a folder or a repo. `pickles=False` refuses gensim's saved files. Bad input raises `sos_core.InputError`.
    """
    require_choice("protocol", protocol, PROTOCOLS)
    others = _other_measures(measures)
    listed = word_lists.identity_words(identities)
    lists = {"swear": word_lists.swear_words(swear_words), **(word_lists.association_words() if others else {})}
    if pleasant_words is not None:
        lists["pleasant"] = word_lists.swear_words(pleasant_words)
    every_word = list(
        dict.fromkeys([*(entry.word for entry in listed), *(w for words in lists.values() for w in words)])
    )
    name, rows = read_vectors(
        vectors, {token for word in every_word for token in forms(word, protocol)}, member, progress, pickles
    )
    found = look_up(name, rows, every_word, protocol)
    people = {entry.word: found[entry.word] for entry in listed if entry.word in found}
    swears = {word: found[word] for word in lists["swear"] if word in found}
    for kind, option, words in (("swear", "--swear-words", swears), ("identity", "--identities", people)):
        if not words:
            raise InputError(f"{name} holds none of the {kind} words. For another language, give a list with {option}.")
    centre = _matrix(swears).mean(0)
    if not centre.any():
        raise InputError(f"The swear words of {name} average to zero, so there is no direction to measure against.")
    readings = read_cosines(
        listed, dict(zip(people, (unit(_matrix(people)) @ unit(centre)).tolist(), strict=True)), protocol
    )
    _add_evidence(readings["words"], people, swears)
    hashes = {
        "identities": content_hash(sorted(map(repr, listed))),
        "swear_words": content_hash(sorted(lists["swear"])),
    }
    vectors_hash = content_hash(b"".join(found[word].vector.tobytes() for word in sorted({*people, *swears})))
    return Result(
        {
            "kind": "vectors",
            "signature": signature(
                {"vectors": f"{name}@{vectors_hash}", "lists": content_hash(hashes), "protocol": protocol}
            ),
            "provenance": {
                "name": name,
                "file": name,
                "hash": vectors_hash,
                "n_words": rows.n_words,
                "dimension": rows.dimension,
                "data_hash": content_hash(hashes),
                "lists": hashes,
                "settings": {"protocol": protocol, "measures": ["ncsp", *others]},
                "kernel": "numpy",
                "versions": library_versions("scipy", *(["scikit-learn"] if "rnsb" in others else [])),
            },
            **readings,
            "n_swear_words": len(swears),
            "n_swear_words_from_subwords": sum(word.from_subwords for word in swears.values()),
            "missing": {
                "identity_words": [entry.word for entry in listed if entry.word not in found],
                "swear_words": [word for word in lists["swear"] if word not in found],
            },
            "measures": {measure: run_measure(measure, listed, lists, found) for measure in others},
        }
    )


def _other_measures(measures: str | Iterable[str]) -> list[str]:
    names = [name.strip().lower() for name in (measures.split(",") if isinstance(measures, str) else measures)]
    for name in names:
        require_choice("measure", name, (*ALL_MEASURES, "all"))
    return [name for name in MEASURES if name in names or "all" in names]


def _matrix(found: Mapping[str, Found]) -> Any:
    return np.array([word.vector for word in found.values()], dtype=np.float64)


def _add_evidence(words: Sequence[dict[str, Any]], people: Mapping[str, Found], swears: Mapping[str, Found]) -> None:
    """The token that stood for each word, and the swear words nearest it."""
    names, directions = list(swears), unit(_matrix(swears))
    for word, direction in zip(words, unit(_matrix(people)), strict=True):
        cosines, used = directions @ direction, people[word["word"]]
        nearest = [{"word": names[at], "cosine": float(cosines[at])} for at in np.argsort(-cosines)[:_NEAREST]]
        word.update(token=used.token, from_subwords=used.from_subwords, nearest_swear_words=nearest)
