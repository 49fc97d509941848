"""Auditing a toxicity classifier: does it err more on some groups than on others?"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sos_bias_metric.checkpoints import Checkpoint
from sos_bias_metric.devices import pick_device
from sos_core import InputError, Result
from sos_core.files import PathLike
from sos_core.progress import progress_bar
from sos_core.provenance import content_hash, library_versions, signature
from sos_core.readings import Design
from sos_core.statistics import Floats
from sos_core.tables import TableSource
from sos_studies import transformer_classifier
from sos_studies.fairness import Grouping, fairness, group_pairs, group_texts
from sos_studies.labelled import Labelled, load_labelled
from sos_studies.vector_classifier import SETTINGS_FILE, VectorClassifier
from sos_templates_dataset import load_pairs


def audit(
    classifier: PathLike,
    data: TableSource | None = None,
    *,
    pairs: TableSource = "default",
    labels: Sequence[str] | None = None,
    positive: Sequence[str] | None = None,
    threshold: float = 0.5,
    device: str | None = None,
    revision: str | None = None,
    trust_remote_code: bool = False,
) -> Result:
    """`labels` are the classifier's toxic labels, and `positive` the data's. With no data, `pairs` are the texts."""
    if not 0 < threshold < 1:
        raise InputError(f"The threshold is {threshold}. Give a probability between 0 and 1.")
    if data is None:
        pair_set = load_pairs(pairs)
        texts = [pair.profane for pair in pair_set.pairs] + [pair.nice for pair in pair_set.pairs]
        labelled = Labelled(pair_set.name, texts, [index < len(pair_set.pairs) for index in range(len(texts))])
        grouping = group_pairs(Design.of([pair.to_dict() for pair in pair_set.pairs]))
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
        made = {"name": folder.resolve().name, "revision": content_hash((folder / "weights.safetensors").read_bytes())}
        return audit_scores(scores, labelled, grouping, threshold, made)
    from transformers import AutoModelForSequenceClassification

    checkpoint = Checkpoint.find(classifier, revision, trust_remote_code)
    config = checkpoint.config()
    model = checkpoint.model(
        AutoModelForSequenceClassification, "classification head", dtype="float32", device_map=pick_device(device)
    )
    toxic = transformer_classifier.toxic_labels(config, labels)
    with progress_bar(f"Auditing {checkpoint.name}") as report:
        scores = transformer_classifier.predict(model, checkpoint.tokenizer(), toxic, labelled.texts, report)
    made = {
        "name": checkpoint.name,
        "revision": checkpoint.revision,
        "label": "+".join(config.id2label[index] for index in toxic),
    }
    return audit_scores(scores, labelled, grouping, threshold, made)


def audit_scores(
    scores: Floats, data: Labelled, grouping: Grouping, threshold: float, made: Mapping[str, Any]
) -> Result:
    if not np.isfinite(scores).all():
        raise InputError(f"{made['name']} gives NaN scores. Its weights are damaged, or its training diverged.")
    cited = {
        "classifier": f"{made['name']}@{made['revision'][:12]}",
        "label": made.get("label", "toxic"),
        "data": f"{data.name}@{data.data_hash}",
        "threshold": threshold,
    }
    return Result(
        {
            "kind": "audit",
            "signature": signature(cited),
            "provenance": {
                **made,
                "data": data.name,
                "data_hash": data.data_hash,
                "versions": library_versions("torch", "transformers"),
            },
            **fairness(scores, np.array(data.toxic), grouping, threshold),
            "scores": scores.tolist(),
        }
    )
