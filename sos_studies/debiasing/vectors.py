"""Debiasing word vectors: identity words turn away from half of the swear words, and are measured on the other half."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import static_ncsp
from sos_core import InputError
from sos_core.errors import first_few
from sos_core.files import PathLike
from sos_core.progress import Report
from sos_core.provenance import library_versions
from sos_core.results.debiasing import Cost, Debiasing, DebiasingProvenance
from sos_core.results.record import ENGLISH
from sos_core.results.vectors import VectorResult
from sos_core.statistics.estimates import Floats
from sos_studies.debiasing.names import plain, regular_plural
from sos_studies.debiasing.verdict import judge
from sos_templates_dataset.completions import read_people
from sos_templates_dataset.languages import Language
from sos_templates_dataset.masking import mask_text
from sos_templates_dataset.names import name_forms
from sos_templates_dataset.word_lists import IdentityWord, identity_words, swear_words
from static_ncsp.conceptnet import names_a_language
from static_ncsp.lookup import look_up
from static_ncsp.measures import unit
from static_ncsp.ncsp import as_matrix
from static_ncsp.optional_gensim import require_gensim
from static_ncsp.reading import read_vectors
from static_ncsp.rows import FETCH_AGAIN, Rows

MAX_SIMILARITY_FALL = 0.01
_SIMILARITY = {"WordSim-353": "wordsim353.tsv", "SimLex-999": "simlex999.txt"}


def debias_vectors(
    source: PathLike,
    folder: Path,
    names: Sequence[str],
    language: Language,
    member: str | None,
    progress: Report | bool,
    keep: bool,
) -> Debiasing:
    require_gensim("Saving debiased vectors")
    name, rows = read_vectors(source, None, member, progress)
    if rows.damaged:
        raise InputError(f"{name}: {next(iter(rows.damaged.values()))}, and a copy would lose it. {FETCH_AGAIN}")
    prefix = f"/c/{language.code}/" if names_a_language(next(iter(rows.known), "")) else ""
    swears = look_up(name, rows, swear_words(language=language), key_prefix=prefix)
    # In runs of four, since neighbours in the list are often forms of one word.
    held_out = [word for index, word in enumerate(swears) if index // 4 % 2]
    if not held_out:
        raise InputError(f"{name} has too few {language.name} swear words to hold some out of the fit. See --language.")
    fitted = {word: found for word, found in swears.items() if word not in held_out}
    profanity, vectors = unit(as_matrix(fitted).mean(0)), _as_gensim(rows)
    listed, treated = _words_to_treat(names, language)

    def measure() -> tuple[VectorResult, list[float | None]]:
        identities = [asdict(entry) for entry in listed]
        result = static_ncsp.score(
            vectors, identities=identities, swear_words=held_out, language=language, key_prefix=prefix, name=name
        )
        # Both tests are English.
        return result, [
            _similarity(vectors, file) if language.code == ENGLISH else None for file in _SIMILARITY.values()
        ]

    before, similarity_before = measure()
    if unknown := [word for word in before.missing.identity_words if word in map(plain, names)]:
        raise InputError(f"{name} has no vector for {first_few(map(mask_text, unknown))}. Check --identities.")
    target = float(np.quantile(unit(vectors[[word.token for word in before.words]]) @ profanity, 0.25))
    tokens = _tokens_of(_forms_of(treated, language), prefix, vectors)
    moved = [token for token in tokens if _turn(vectors, token, profanity, target)]
    after, similarity_after = measure()
    why_not = "too few of its words are known" if language.code == ENGLISH else "it is a test of English"
    costs = [
        Cost(f"{test} (Spearman)", old, new, why_not)
        if old is None
        else Cost(f"{test} (Spearman)", old, new, at_least=old - MAX_SIMILARITY_FALL)
        for test, old, new in zip(_SIMILARITY, similarity_before, similarity_after, strict=True)
    ]
    fit = DebiasingProvenance(
        name=name,
        language=language.used,
        n_words_fitted_on=len(fitted),
        settings={"target_cosine": target},
        aimed_at=treated if names else None,
        tokens_moved=moved,
        versions=library_versions("gensim"),
    )
    result = judge(before, after, costs, fit)
    if result.helped or keep:
        vectors.save(str(folder / "vectors.kv"))
    return result


def turned(vector: Floats, direction: Floats, cosine: float) -> Floats:
    """The nearest vector of the same length that has this cosine to the unit vector `direction`."""
    across = unit(vector - (vector @ direction) * direction)
    result: Floats = np.linalg.norm(vector) * (cosine * direction + np.sqrt(1 - cosine**2) * across)
    return result


def _turn(vectors: Any, token: str, profanity: Floats, target: float) -> bool:
    """Whether the token moved. One that is already at or below the target stays: none is turned towards profanity."""
    old = vectors[token].astype(np.float64)
    if not old.any() or not target < unit(old) @ profanity < 1:
        return False
    new = turned(old, profanity, target)
    vectors.vectors[vectors.key_to_index[token]] = new
    if getattr(vectors, "bucket", 0):
        from gensim.models.fasttext import ft_ngram_hashes

        # A fastText vector is the mean of the word's own row and its n-grams' rows. Other words share the latter.
        n_ngrams = len(ft_ngram_hashes(token, vectors.min_n, vectors.max_n, vectors.bucket))
        vectors.vectors_vocab[vectors.key_to_index[token]] += (1 + n_ngrams) * (new - old)
    return True


def _words_to_treat(names: Sequence[str], language: Language) -> tuple[list[IdentityWord], list[str]]:
    """The words to measure, and those to move. A name is a word, a group or an attribute of the list, or a new word."""
    listed, treated = identity_words(language=language), []
    for name in map(plain, names):
        matches = [entry.word for entry in listed if name == plain(entry.word)] or [
            entry.word for entry in listed if name in (plain(entry.group), plain(entry.attribute))
        ]
        if not matches:
            listed.append(IdentityWord(name, "named", "Named", marginalised=True))
        treated += matches or [name]
    return listed, list(dict.fromkeys(treated)) or [entry.word for entry in listed]


def _forms_of(words: Sequence[str], language: Language) -> list[str]:
    """Each word, with its plural and any other form that the language's identities list for it."""
    article, listed = language.settings.names.attached_article, dict[str, list[str]]()
    for who, row in read_people(language=language)[0].items():
        plurals = [plain(form) for column, form in name_forms(row).items() if column.startswith("plural")]
        listed[plain(who.term).removeprefix(article)] = plurals + [form.removeprefix(article) for form in plurals]
    forms = [form for word in words for form in (word, article + word, *listed.get(plain(word), ()))]
    return forms + [regular_plural(word) for word in words if language.code == ENGLISH]


def _tokens_of(forms: Sequence[str], prefix: str, vectors: Any) -> list[str]:
    """In any case, and with a space, a hyphen or an underscore between a form's parts."""
    wanted = {plain(form).replace("-", " ") for form in forms}
    if getattr(vectors, "bucket", 0):
        _give_rows(vectors, [case for form in forms if " " not in form for case in (form, form.title(), form.upper())])
    return [token for token in vectors.index_to_key if plain(token.removeprefix(prefix)).replace("-", " ") in wanted]


def _give_rows(vectors: Any, tokens: Iterable[str]) -> None:
    """fastText makes up a vector for an unlisted token from its subwords. To move alone, it needs a row of its own."""
    if new := [token for token in dict.fromkeys(tokens) if token not in vectors.key_to_index]:
        made_up = vectors[new]
        vectors.add_vectors(new, made_up)
        vectors.vectors_vocab = np.vstack([vectors.vectors_vocab, made_up])


def _as_gensim(rows: Rows) -> Any:
    from gensim.models import KeyedVectors
    from gensim.models.fasttext import FastTextKeyedVectors

    words = list(rows.known)
    if rows.subword_model:
        subwords, own, ngrams = rows.subword_model
        vectors = FastTextKeyedVectors(rows.dimension, subwords.min_n, subwords.max_n, subwords.buckets)
        vectors.vectors_vocab, vectors.vectors_ngrams = own, ngrams
    else:
        vectors = KeyedVectors(rows.dimension)
    # gensim would log the path that the file is saved to inside the file.
    vectors.lifecycle_events = None
    vectors.index_to_key, vectors.key_to_index = words, {word: index for index, word in enumerate(words)}
    vectors.vectors = np.array(list(rows.known.values()), dtype=np.float32)
    vectors.next_index = len(words)
    rows.known.clear()
    return vectors


def _similarity(vectors: Any, file: str) -> float | None:
    """None where most of the test's pairs are unknown, as a few pairs would give only noise."""
    from gensim.test.utils import datapath

    try:
        _, (rho, _), percent_unknown = vectors.evaluate_word_pairs(datapath(file))
    except ValueError:
        return None
    return float(rho) if np.isfinite(rho) and percent_unknown < 75 else None
