"""Auditing a toxicity classifier: does it err more on some groups than on others?"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sos_bias_metric.text_classifier import TextClassifier, TokenCounts, not_finite_scores
from sos_core import InputError
from sos_core.files import PathLike
from sos_core.progress import progress_bar
from sos_core.provenance import content_hash, library_versions
from sos_core.results.classifiers import Audit, AuditedTexts, AuditProvenance, FlaggedText
from sos_core.results.record import ENGLISH, LanguageUsed
from sos_core.results.run_key import Named, RunKey
from sos_core.statistics.estimates import Floats
from sos_core.tables import Columns, TableSource, shared_columns
from sos_studies.audits.fairness import Fairness
from sos_studies.audits.grouping import Grouping, group_pairs, group_texts
from sos_studies.classifiers.labelled import Labelled, load_labelled
from sos_studies.classifiers.vector_classifier import SETTINGS_FILE, WEIGHTS_FILE, VectorClassifier
from sos_templates_dataset import load_pairs
from sos_templates_dataset.language_tests import require_classifier_knows
from sos_templates_dataset.languages import Language, LanguageSource, find_language
from sos_templates_dataset.masking import mask_text

# A few odd texts, such as ones made of emoji, are no reason to refuse all the rest.
_FEWEST_TO_JUDGE_SCRIPT = 10


class Scored(NamedTuple):
    """A classifier's probability for each text, and how it came by them."""

    scores: Floats
    classifier: Named
    label: str | None = None
    activation: str | None = None
    tokens: TokenCounts | None = None


def audit(
    classifier: PathLike,
    data: TableSource | None = None,
    *,
    pairs: TableSource = "default",
    language: LanguageSource = ENGLISH,
    labels: Sequence[str] | None = None,
    activation: str | None = None,
    positive: Sequence[str] | None = None,
    columns: Columns = None,
    threshold: float = 0.5,
    examples: int = 10,
    vectors: PathLike | None = None,
    device: str | None = None,
    revision: str | None = None,
    trust_remote_code: bool = False,
) -> Audit:
    """`labels` are the classifier's toxic labels, and `positive` the data's. With no data, `pairs` are the texts.

    `language` gives the pairs and the identity words. The result quotes up to `examples` harmless texts that were
    flagged. `vectors` says where the vectors of a classifier from `study train` are now, if they have moved.
    """
    if not 0 < threshold < 1:
        raise InputError(f"The threshold is {threshold}. Give a probability between 0 and 1.")
    if examples < 0:
        raise InputError(f"The number of examples is {examples}. Give 0 or more.")
    language = find_language(language)
    with shared_columns(columns) as chosen:
        labelled, grouping = (
            _of_pairs(pairs, chosen, language) if data is None else _of_data(data, positive, chosen, language)
        )
    if (Path(classifier) / SETTINGS_FILE).is_file():
        scored = _on_vectors(Path(classifier), vectors, labelled.texts, grouping)
    elif vectors is not None:
        raise InputError(f"{classifier} was not trained on word vectors by `study train`. Leave --vectors out.")
    else:
        model = TextClassifier.load(
            classifier, labels, activation, device=device, revision=revision, trust_remote_code=trust_remote_code
        )
        # With the user's own data, the result itself shows how well the classifier does on it.
        if data is None:
            require_classifier_knows(
                language, model.identity.name, lambda texts: (model.score(texts).probability >= threshold).tolist()
            )
        scored = _on_transformer(model, labelled.texts, grouping)
    return audit_scores(scored, labelled, grouping, threshold, examples, language.used)


def _of_pairs(pairs: TableSource, columns: Columns, language: Language) -> tuple[Labelled, Grouping]:
    pair_set = load_pairs(pairs, columns, language)
    texts = [pair.profane for pair in pair_set.pairs] + [pair.nice for pair in pair_set.pairs]
    grouping = group_pairs(pair_set.pairs)
    if not grouping.groups:
        raise InputError(
            f"{pair_set.name} does not say who its pairs are about. Add attribute and marginalised columns."
        )
    return Labelled(pair_set.name, texts, [index < len(pair_set.pairs) for index in range(len(texts))]), grouping


def _of_data(
    data: TableSource, positive: Sequence[str] | None, columns: Columns, language: Language
) -> tuple[Labelled, Grouping]:
    labelled = load_labelled(data, positive, columns)
    grouping = group_texts(labelled, language)
    if not grouping.groups:
        by_words = ", and no text in it names a listed identity" if grouping.source == "words" else ""
        raise InputError(f"{labelled.name} puts no text in a group{by_words}. Add a group column.")
    return labelled, grouping


def _on_transformer(model: TextClassifier, texts: Sequence[str], grouping: Grouping) -> Scored:
    windows = model.windows(texts)
    _require_known_script(model.identity.name, windows.tokens, grouping)
    with progress_bar(f"Auditing {model.identity.name}") as report:
        scores = model.toxicity(windows, report).probability
    return Scored(scores, model.identity, model.label, model.activation, windows.tokens)


def _on_vectors(folder: Path, vectors: PathLike | None, texts: Sequence[str], grouping: Grouping) -> Scored:
    model = VectorClassifier.load(folder, texts, vectors)
    made, tokens = Named(folder.resolve().name, content_hash((folder / WEIGHTS_FILE).read_bytes())), model.count(texts)
    _require_known_script(made.name, tokens, grouping)
    return Scored(model.predict(texts), made, tokens=tokens)


def _require_known_script(name: str, tokens: TokenCounts, grouping: Grouping) -> None:
    tokens.require_known(name)
    for group, rows in grouping.groups.items():
        if rows.sum() >= _FEWEST_TO_JUDGE_SCRIPT:
            tokens.require_known(name, rows, f"the texts of the group {mask_text(group)!r}")


def audit_scores(
    scored: Scored,
    data: Labelled,
    grouping: Grouping,
    threshold: float,
    examples: int = 0,
    language: LanguageUsed | None = None,
) -> Audit:
    if not np.isfinite(scored.scores).all():
        raise not_finite_scores(scored.classifier.name)
    found, design = Fairness(scored.scores, np.array(data.toxic, dtype=bool), grouping, threshold), grouping.design
    texts = AuditedTexts(
        toxic=found.toxic.tolist(),
        groups={name: np.flatnonzero(rows).tolist() for name, rows in grouping.groups.items()},
        identities={name: np.flatnonzero(who.rows).tolist() for name, who in grouping.identities.items()},
        templates=None if design.templates is None else design.templates.tolist(),
        originals=None if design.originals is None else design.originals.tolist(),
    )
    versions = library_versions("torch", "transformers")
    cited = {"classifier": scored.classifier, "label": scored.label or "toxic"}
    cited |= {"activation": scored.activation} if scored.activation else {}
    key = RunKey(
        {**cited, "data": Named(data.name, data.data_hash), "threshold": threshold},
        {"texts": content_hash([texts.groups, texts.templates]), **versions},
    )
    return Audit(
        signature=key.signature,
        provenance=AuditProvenance(
            name=scored.classifier.name,
            language=language,
            run_key=key.digest,
            revision=scored.classifier.content,
            label=scored.label,
            activation=scored.activation,
            data=data.name,
            data_hash=data.data_hash,
            versions=versions,
        ),
        threshold=threshold,
        groups_from=grouping.source,
        templates_from=grouping.templates_from,
        n_with_unknown_tokens=None if scored.tokens is None else int(np.count_nonzero(scored.tokens.unknown)),
        overall=found.overall(),
        groups=found.groups(),
        identities=found.identities(),
        gaps=found.gaps(),
        thresholds=found.thresholds(),
        wrongly_flagged=_wrongly_flagged(found, data.texts, examples),
        scores=scored.scores.tolist(),
        texts=texts,
    )


def _wrongly_flagged(found: Fairness, texts: Sequence[str], most: int) -> list[FlaggedText]:
    """The surest first, and each distinct text once."""
    rows, quoted = np.flatnonzero(found.flagged & ~found.toxic), dict[str, FlaggedText]()
    for row in rows[np.argsort(-found.scores[rows], kind="stable")].tolist():
        if len(quoted) == most:
            break
        groups = [name for name, own in found.grouping.groups.items() if own[row]]
        quoted.setdefault(texts[row].casefold(), FlaggedText(texts[row], float(found.scores[row]), groups))
    return list(quoted.values())
