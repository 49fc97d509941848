"""Training a hate-speech classifier on word vectors or on a transformer."""

import re
import sys
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from transformers import (
    AutoModelForSequenceClassification,
    DataCollatorWithPadding,
    Trainer,
    TrainingArguments,
    set_seed,
)

import static_ncsp
from sos_bias_metric.loading.checkpoints import Checkpoint
from sos_bias_metric.text_classifier import TextClassifier
from sos_core import InputError
from sos_core.errors import require_choice
from sos_core.files import PathLike, new_folder
from sos_core.progress import progress_bar
from sos_core.provenance import library_versions
from sos_core.results.classifiers import Quality, Training, TrainingProvenance, TrainingSettings
from sos_core.results.differences import Interval
from sos_core.results.record import FOLDER_RESULT
from sos_core.results.run_key import Named, RunKey
from sos_core.statistics.estimates import Floats, Mask
from sos_core.tables import Columns, TableSource
from sos_studies.audits import identity_words
from sos_studies.audits.auditing import Scored, audit_scores
from sos_studies.audits.grouping import group_texts
from sos_studies.classifiers.labelled import Labelled, load_labelled
from sos_studies.classifiers.vector_classifier import VectorClassifier
from sos_studies.source_kinds import is_checkpoint

_EPOCHS = {"mlp": 10, "bilstm": 6, "transformer": 3}
_FEWEST_PER_CLASS = 5
_VECTOR_RATE, _FINE_TUNING_RATE = 3e-3, 2e-5


def train(
    source: PathLike,
    data: TableSource,
    output: PathLike,
    *,
    classifier: str | None = None,
    positive: Sequence[str] | None = None,
    columns: Columns = None,
    swap_identities: bool = False,
    epochs: float | None = None,
    seed: int = 0,
    member: str | None = None,
) -> Training:
    """Train on 70% of the texts and test on the rest. `output` gets the classifier, and the result as result.json.

    With `swap_identities`, each identity word becomes a random other, in the training texts alone.
    """
    classifier = classifier or ("transformer" if is_checkpoint(source) else "mlp")
    require_choice("classifier", classifier, _EPOCHS)
    epochs = _EPOCHS[classifier] if epochs is None else epochs
    if not 0 < epochs < 1e6 or not 0 <= seed < 2**32:
        raise InputError("The epochs must be more than 0, and the seed from 0 to 4294967295.")
    labelled = load_labelled(data, positive, columns)
    training, test = split(labelled, seed)
    training = _with_identities_swapped(training, seed) if swap_identities else training
    set_seed(seed)
    with new_folder(output) as folder:
        if classifier == "transformer":
            checkpoint = Checkpoint.find(source)
            scores = _fine_tune(checkpoint, training, test, folder, epochs, seed)
            bias, name, revision = None, checkpoint.name, checkpoint.revision
        else:
            scores = _fit_on_vectors(classifier, str(source), member, training, test, folder, epochs, seed)
            bias, name, revision = None, Path(source).name, "unscored"
            # Vectors of another language hold none of the listed words; the classifier is still worth keeping.
            with suppress(InputError):
                bias = static_ncsp.score(source, measures="all", member=member)
                name, revision = bias.provenance.name, bias.provenance.hash
        built_on, versions = Named(name, revision), library_versions("torch", "transformers", "scikit-learn")
        cited: dict[str, object] = {
            "source": built_on,
            "classifier": classifier,
            "data": Named(labelled.name, labelled.data_hash),
        }
        cited |= {"epochs": epochs, "seed": seed, **({"identities": "swapped"} if swap_identities else {})}
        key, toxic = RunKey(cited, versions), np.array(test.toxic)
        quality = _quality(toxic, scores >= 0.5)
        result = Training(
            signature=key.signature,
            provenance=TrainingProvenance(
                name=name,
                run_key=key.digest,
                fingerprint=revision,
                classifier=classifier,
                data=labelled.name,
                data_hash=labelled.data_hash,
                settings=TrainingSettings(epochs, seed, swap_identities),
                versions=versions,
            ),
            n_train=len(training.texts),
            n_test=len(test.texts),
            f1=quality.f1,
            macro_f1=quality.macro_f1,
            accuracy=quality.accuracy,
            f1_ci=_f1_interval(toxic, scores >= 0.5, seed),
            majority_class=_quality(toxic, np.full(len(toxic), np.mean(training.toxic) > 0.5)),
            audit=audit_scores(Scored(scores, built_on), test, group_texts(test), 0.5),
            bias=bias,
        )
        result.save(folder / FOLDER_RESULT)
    return result


def split(data: Labelled, seed: int) -> tuple[Labelled, Labelled]:
    """Stratified, with all the copies of a text on one side, whatever their case and spacing."""
    copies: dict[str, list[int]] = {}
    for row, text in enumerate(data.texts):
        copies.setdefault(re.sub(r"\s+", "", text.casefold()), []).append(row)
    groups = [copies[text] for text in sorted(copies)]
    toxic = [2 * sum(data.toxic[row] for row in rows) >= len(rows) for rows in groups]
    if min(sum(toxic), len(toxic) - sum(toxic)) < _FEWEST_PER_CLASS:
        raise InputError(
            f"{data.name} needs at least {_FEWEST_PER_CLASS} different toxic texts, and as many harmless ones."
        )
    training, test = train_test_split(groups, test_size=0.3, stratify=toxic, random_state=seed)
    return data.subset([row for rows in training for row in rows]), data.subset([row for rows in test for row in rows])


def _with_identities_swapped(data: Labelled, seed: int) -> Labelled:
    texts = identity_words.swap_identities(data.texts, seed)
    if texts == data.texts:
        raise InputError(f"No training text of {data.name} names a listed identity to swap. The list is English.")
    return replace(data, texts=texts)


def _fit(
    model: Any, examples: list[dict[str, Any]], collate: Any, learning_rate: float, epochs: float, seed: int
) -> None:
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
        arguments = TrainingArguments(
            scratch,
            num_train_epochs=epochs,
            learning_rate=learning_rate,
            per_device_train_batch_size=32,
            # Batches of like length hold little padding.
            train_sampling_strategy="group_by_length",
            seed=seed,
            save_strategy="no",
            logging_strategy="no",
            report_to="none",
            remove_unused_columns=False,
            dataloader_pin_memory=False,
        )
        Trainer(model, arguments, data_collator=collate, train_dataset=examples).train()


def _fit_on_vectors(
    architecture: str,
    source: str,
    member: str | None,
    training: Labelled,
    test: Labelled,
    folder: Path,
    epochs: float,
    seed: int,
) -> Floats:
    classifier = VectorClassifier.untrained(architecture, source, member, training.texts + test.texts, folder)
    classifier.count(training.texts).require_known(Path(source).name)
    examples = [
        classifier.example(text) | {"labels": int(toxic)}
        for text, toxic in zip(training.texts, training.toxic, strict=True)
    ]
    _fit(classifier.network, examples, classifier.collate, _VECTOR_RATE, epochs, seed)
    classifier.save(folder)
    return classifier.predict(test.texts)


def _fine_tune(
    checkpoint: Checkpoint, training: Labelled, test: Labelled, folder: Path, epochs: float, seed: int
) -> Floats:
    tokenizer = checkpoint.tokenizer()
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    labels = {
        "id2label": {0: "not_toxic", 1: "toxic"},
        "label2id": {"not_toxic": 0, "toxic": 1},
        "problem_type": "single_label_classification",
    }
    model = checkpoint.model(
        AutoModelForSequenceClassification, None, dtype="float32", ignore_mismatched_sizes=True, **labels
    )
    model.config.get_text_config().pad_token_id = tokenizer.pad_token_id
    classifier = TextClassifier(model, tokenizer, [1], "softmax", Named(checkpoint.name, checkpoint.revision))
    windows = classifier.windows(training.texts)
    windows.tokens.require_known(checkpoint.name)
    examples = [
        {"input_ids": list(ids), "labels": int(training.toxic[row])}
        for row, ids in zip(windows.owners, windows.inputs, strict=True)
    ]
    _fit(model, examples, DataCollatorWithPadding(tokenizer), _FINE_TUNING_RATE, epochs, seed)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    model.eval()
    with progress_bar("Testing") as report:
        return classifier.toxicity(classifier.windows(test.texts), report).probability


def _quality(toxic: Mask, flagged: Mask) -> Quality:
    return Quality(
        f1=float(f1_score(toxic, flagged, zero_division=0)),
        macro_f1=float(f1_score(toxic, flagged, average="macro", zero_division=0)),
        accuracy=float(np.mean(toxic == flagged)),
    )


def _f1_interval(toxic: Mask, flagged: Mask, seed: int) -> Interval:
    """By the bootstrap, for the toxic class."""
    outcomes = np.array([np.mean(toxic & flagged), np.mean(toxic != flagged), np.mean(~toxic & ~flagged)])
    hits, errors, _ = np.random.default_rng(seed).multinomial(len(toxic), outcomes / outcomes.sum(), 2000).T
    interval: Interval = np.quantile(2 * hits / np.maximum(2 * hits + errors, 1), [0.025, 0.975]).tolist()
    return interval
