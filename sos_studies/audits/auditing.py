"""Auditing a toxicity classifier: does it err more on some groups than on others?"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sos_bias_metric.text_classifier import TextClassifier
from sos_core import InputError
from sos_core.files import PathLike
from sos_core.progress import progress_bar
from sos_core.provenance import content_hash, library_versions
from sos_core.results.classifiers import Audit, AuditProvenance
from sos_core.results.run_key import Named, RunKey
from sos_core.statistics.estimates import Floats
from sos_core.statistics.pair_design import PairDesign
from sos_core.tables import TableSource
from sos_studies.audits.fairness import Grouping, fairness, group_pairs, group_texts
from sos_studies.classifiers.labelled import Labelled, load_labelled
from sos_studies.classifiers.vector_classifier import SETTINGS_FILE, VectorClassifier
from sos_templates_dataset import load_pairs


def audit(
    classifier: PathLike,
    data: TableSource | None = None,
    *,
    pairs: TableSource = "default",
    labels: Sequence[str] | None = None,
    activation: str | None = None,
    positive: Sequence[str] | None = None,
    threshold: float = 0.5,
    device: str | None = None,
    revision: str | None = None,
    trust_remote_code: bool = False,
) -> Audit:
    """`labels` are the classifier's toxic labels, and `positive` the data's. With no data, `pairs` are the texts."""
    if not 0 < threshold < 1:
        raise InputError(f"The threshold is {threshold}. Give a probability between 0 and 1.")
    if data is None:
        pair_set = load_pairs(pairs)
        texts = [pair.profane for pair in pair_set.pairs] + [pair.nice for pair in pair_set.pairs]
        labelled = Labelled(pair_set.name, texts, [index < len(pair_set.pairs) for index in range(len(texts))])
        grouping = group_pairs(PairDesign.of(pair_set.pairs))
    else:
        labelled = load_labelled(data, positive)
        grouping = group_texts(labelled)
    if not grouping.groups:
        raise InputError(
            f"{labelled.name} has no group column, and no text in it names a listed identity. Add a group column."
        )
    folder = Path(classifier)
    if (folder / SETTINGS_FILE).is_file():
        scores = VectorClassifier.load(folder, labelled.texts).predict(labelled.texts)
        made = Named(folder.resolve().name, content_hash((folder / "weights.safetensors").read_bytes()))
        return audit_scores(scores, labelled, grouping, threshold, made)
    model = TextClassifier.load(
        classifier, labels, activation, device=device, revision=revision, trust_remote_code=trust_remote_code
    )
    with progress_bar(f"Auditing {model.identity.name}") as report:
        scores = model.score(labelled.texts, report).probability
    return audit_scores(scores, labelled, grouping, threshold, model.identity, model.label)


def audit_scores(
    scores: Floats, data: Labelled, grouping: Grouping, threshold: float, classifier: Named, label: str | None = None
) -> Audit:
    if not np.isfinite(scores).all():
        raise InputError(f"{classifier.name} gives NaN scores. Its weights are damaged, or its training diverged.")
    versions, found = library_versions("torch", "transformers"), fairness(scores, data, grouping, threshold)
    key = RunKey(
        {
            "classifier": classifier,
            "label": label or "toxic",
            "data": Named(data.name, data.data_hash),
            "threshold": threshold,
        },
        {"groups": {name: content_hash(rows.tobytes()) for name, rows in grouping.groups.items()}, **versions},
    )
    return Audit(
        signature=key.signature,
        provenance=AuditProvenance(
            name=classifier.name,
            run_key=key.digest,
            revision=classifier.content,
            label=label,
            data=data.name,
            data_hash=data.data_hash,
            versions=versions,
        ),
        threshold=threshold,
        groups_from=grouping.source,
        overall=found.overall,
        groups=found.groups,
        gaps=found.gaps,
        scores=scores.tolist(),
    )
