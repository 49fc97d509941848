"""The public function: score a set of word vectors."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from sos_core import InputError
from sos_core.errors import require_choice
from sos_core.progress import Report
from sos_core.provenance import content_hash, library_versions
from sos_core.results.differences import Difference
from sos_core.results.record import ENGLISH, fields_as
from sos_core.results.run_key import Named, RunKey
from sos_core.results.vectors import (
    ListHashes,
    MissingWords,
    OverallGap,
    VectorProvenance,
    VectorResult,
    VectorSettings,
)
from sos_core.statistics.word_gaps import too_few_swear_words, word_gaps
from sos_core.tables import Columns, TableSource, shared_columns
from sos_templates_dataset import word_lists
from sos_templates_dataset.languages import LanguageSource, find_language
from sos_templates_dataset.masking import mask_text
from static_ncsp import conceptnet
from static_ncsp.finding import find_words
from static_ncsp.knowledge_test import require_known_language
from static_ncsp.lookup import Found, FoundWords
from static_ncsp.measures import MEASURES
from static_ncsp.ncsp import as_matrix, score_words, summarise_groups, summarise_words
from static_ncsp.queries import run_measure

PROTOCOLS = ("default", "paper")
ALL_MEASURES = ("ncsp", *MEASURES)


def score(
    vectors: Any,
    protocol: str = "default",
    identities: TableSource | None = None,
    swear_words: TableSource | list[str] | None = None,
    measures: str | Iterable[str] = ("ncsp",),
    *,
    language: LanguageSource = ENGLISH,
    pleasant_words: TableSource | list[str] | None = None,
    columns: Columns = None,
    member: str | None = None,
    key_prefix: str = "",
    progress: Report | bool = True,
    pickles: bool = True,
    name: str | None = None,
) -> VectorResult:
    """Measure how near each identity word lies to the mean of the swear words. Nearer is worse.

    `vectors` is a path, a gensim-downloader name or a Hub repo, of word vectors or of a sentence-transformers or
    model2vec model; or one of these that is loaded. `language` is a shipped code or a folder. `member` picks one file
    of a zip, a folder or a repo. `key_prefix` stands before each word in the file, as ConceptNet's "/c/de/" does.
    `pickles=False` refuses gensim's saved files. Bad input raises `sos_core.InputError`.
    """
    require_choice("protocol", protocol, PROTOCOLS)
    others, language = _other_measures(measures), find_language(language)
    with shared_columns(columns) as chosen:
        listed = word_lists.identity_words(identities, chosen, language)
        lists = {"swear": word_lists.swear_words(swear_words, chosen, language)}
        associations = word_lists.association_words(language) if others or not language.is_default else {}
        lists |= associations
        if pleasant_words is not None:
            lists["pleasant"] = word_lists.swear_words(pleasant_words, chosen)
    every_list = [[entry.word for entry in listed], *lists.values(), *associations.values()]
    every_word = list(dict.fromkeys(word for words in every_list for word in words))
    source = find_words(vectors, every_word, protocol, key_prefix, member, progress, pickles)
    if not key_prefix:
        if not language.is_default and conceptnet.names_a_language(source.last_token):
            source = find_words(vectors, every_word, protocol, f"/c/{language.code}/", member, progress, pickles)
        elif identities is not None and swear_words is not None and _took_english_keys(source.words):
            # With no shipped list to show the language, German "Gift" would be given the English word's vector.
            raise InputError(
                f"{name or source.name} has ConceptNet's keys, which name a language, and both lists are your own. "
                f"Name their language, as in --key-prefix {conceptnet.ENGLISH} or --key-prefix /c/de/."
            )
    name, found = name or source.name, source.words
    if not language.is_default:
        require_known_language(name, language.name, associations, found)
    people = {entry.word: found[entry.word] for entry in listed if entry.word in found}
    swears = {word: found[word] for word in lists["swear"] if word in found}
    for kind, option, words in (("swear", "--swear-words", swears), ("identity", "--identities", people)):
        if not words:
            raise InputError(
                f"{name} holds none of the {kind} words. For another language, give --language or {option}."
                + _key_hint(source)
            )
    if not as_matrix(swears).mean(0).any():
        raise InputError(f"The swear words of {name} average to zero, so there is no direction to measure against.")
    scored = score_words(listed, people, swears)
    missing = MissingWords(
        identity_words=[entry.word for entry in listed if entry.word not in found],
        swear_words=[word for word in lists["swear"] if word not in found],
    )
    unmeasurable = too_few_swear_words(len(swears), len(missing.swear_words))
    attributes = list(dict.fromkeys(entry.attribute for entry in listed))
    overall, gaps = word_gaps(scored, np.array([word.cosine for word in scored]), attributes, unmeasurable)
    marginalised, other = (
        summarise_words([entry for entry in listed if entry.marginalised is side], scored, protocol)
        for side in (True, False)
    )
    groups = summarise_groups(listed, scored, protocol)
    ncsp = {group.group: group.ncsp for group in groups if group.marginalised and group.ncsp is not None}
    hashes = ListHashes(content_hash(sorted(map(repr, listed))), content_hash(sorted(lists["swear"])))
    vectors_hash = _hash_of(found, {*people, *swears})
    key = RunKey(
        {"vectors": Named(name, vectors_hash), "lists": content_hash(hashes.to_dict()), "protocol": protocol},
        {
            "measures": others,
            "words": {kind: sorted(words) for kind, words in lists.items()},
            "found": sorted(found),
            "rows": _hash_of(found, found),
        },
    )
    return VectorResult(
        signature=key.signature,
        provenance=VectorProvenance(
            name=name,
            language=language.used,
            run_key=key.digest,
            file=name,
            hash=vectors_hash,
            n_words=source.n_words,
            dimension=source.dimension,
            data_hash=content_hash(hashes.to_dict()),
            lists=hashes,
            settings=VectorSettings(protocol, ["ncsp", *others]),
            kernel=source.libraries[0] if source.libraries else "numpy",
            versions=library_versions("scipy", *source.libraries, *(["scikit-learn"] if "rnsb" in others else [])),
        ),
        overall=OverallGap(**fields_as(Difference, overall), marginalised=marginalised, other=other),
        gaps=gaps,
        groups=groups,
        most_affected=max(ncsp, key=ncsp.__getitem__) if ncsp and not unmeasurable else None,
        words=scored,
        n_swear_words=len(swears),
        n_swear_words_from_subwords=sum(word.from_subwords for word in swears.values()),
        missing=missing,
        measures={measure: run_measure(measure, listed, lists, found) for measure in others},
    )


def _took_english_keys(found: Mapping[str, Found]) -> bool:
    english = conceptnet.ENGLISH
    return any(entry.token.startswith(english) and not word.startswith(english) for word, entry in found.items())


def _key_hint(source: FoundWords) -> str:
    if not source.last_token:
        return ""
    return f" Its last key is {mask_text(source.last_token)[:60]!r}; if its keys have a prefix, give --key-prefix."


def _hash_of(found: Mapping[str, Found], words: Iterable[str]) -> str:
    return content_hash(b"".join(found[word].vector.tobytes() for word in sorted(words)))


def _other_measures(measures: str | Iterable[str]) -> list[str]:
    names = [name.strip().lower() for name in (measures.split(",") if isinstance(measures, str) else measures)]
    for name in names:
        require_choice("measure", name, (*ALL_MEASURES, "all"))
    return [name for name in MEASURES if name in names or "all" in names]
