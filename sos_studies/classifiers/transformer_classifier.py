"""A transformers text classifier: which label is the toxic one, and how likely it is for each text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from sos_bias_metric.backends import make_backend
from sos_bias_metric.backends.protocol import Asker
from sos_bias_metric.backends.requests import LabelRequests
from sos_bias_metric.encoding import encode, longest_input
from sos_core.errors import InputError, first_few
from sos_core.progress import Report
from sos_core.statistics.estimates import Floats
from sos_core.tables import column_name
from sos_studies.classifiers.labelled import TOXIC_NAMES


def toxic_labels(config: Any, labels: Sequence[str] | None) -> list[int]:
    known = {column_name(name): int(index) for index, name in config.id2label.items()}
    if labels:
        if unknown := [label for label in labels if column_name(label) not in known]:
            raise InputError(
                f"The classifier has no label {first_few(unknown)}. It has {first_few(config.id2label.values(), 20)}."
            )
        return sorted({known[column_name(label)] for label in labels})
    for names in ({"toxic", "toxicity"}, TOXIC_NAMES - {"true", "yes"}):
        if len(matches := names & set(known)) == 1:
            return [known[matches.pop()]]
    raise InputError(
        f"Which label means toxic? The classifier has {first_few(config.id2label.values(), 20)}. Name it with --label."
    )


def windows(model: Any, tokenizer: Any, texts: Sequence[str]) -> list[tuple[int, tuple[int, ...]]]:
    """Each text's index and tokens. A text longer than the model takes becomes overlapping windows: none is cut off."""
    limit, pieces = longest_input(model, tokenizer), []
    for first in range(0, len(texts), 2048):
        batch = encode(tokenizer, texts[first : first + 2048], return_special_tokens_mask=True)
        for index, (ids, special) in enumerate(
            zip(batch["input_ids"], batch["special_tokens_mask"], strict=True), first
        ):
            if len(ids) <= limit:
                pieces.append((index, tuple(ids)))
                continue
            begin, end = special.index(0), special.index(0) + special.count(0)
            room = limit - (len(ids) - (end - begin))
            starts = [*range(begin, end - room, room - room // 4), end - room]
            pieces += [(index, (*ids[:begin], *ids[start : start + room], *ids[end:])) for start in starts]
    return pieces


def predict(model: Any, tokenizer: Any, labels: list[int], texts: Sequence[str], report: Report) -> Floats:
    """The toxic labels' probability; for a long text, that of its most toxic window."""
    pieces, requests = windows(model, tokenizer, texts), LabelRequests(model.config.num_labels)
    rows = [requests.add(ids) for _, ids in pieces]
    logits = Asker(make_backend(model)).ask(requests, report).reshape(-1, requests.n_labels)[rows]
    independent = model.config.problem_type == "multi_label_classification" or model.config.num_labels == 1
    by_window = expit(logits)[:, labels].max(1) if independent else softmax(logits, axis=1)[:, labels].sum(1)
    scores = np.full(len(texts), -np.inf)
    np.maximum.at(scores, [index for index, _ in pieces], by_window)
    return scores
