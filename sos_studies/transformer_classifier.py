"""A transformers text classifier: which label is the toxic one, and how likely it is for each text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from sos_bias_metric.kernels import on_cpu, pick_product
from sos_bias_metric.layouts import Batch, by_length
from sos_bias_metric.products import Products, fused_activations
from sos_bias_metric.runner import default_batch_tokens
from sos_bias_metric.tokenising import encode, longest_input
from sos_bias_metric.workers import watch_state, worker_count, worker_pool
from sos_core.errors import InputError, some
from sos_core.progress import Report
from sos_core.statistics import Floats
from sos_core.tables import column_name
from sos_studies.labelled import TOXIC_NAMES


def toxic_labels(config: Any, labels: Sequence[str] | None) -> list[int]:
    known = {column_name(name): int(index) for index, name in config.id2label.items()}
    if labels:
        if unknown := [label for label in labels if column_name(label) not in known]:
            raise InputError(
                f"The classifier has no label {some(unknown)}. It has {some(config.id2label.values(), 20)}."
            )
        return sorted({known[column_name(label)] for label in labels})
    for names in ({"toxic", "toxicity"}, TOXIC_NAMES - {"true", "yes"}):
        if len(matches := names & set(known)) == 1:
            return [known[matches.pop()]]
    raise InputError(
        f"Which label means toxic? The classifier has {some(config.id2label.values(), 20)}. Name it with --label."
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
    pieces = windows(model, tokenizer, texts)
    # A decoder with no padding token cannot find the last token of several rows.
    budget = 1 if model.config.get_text_config().pad_token_id is None else default_batch_tokens(model)
    batches = sorted(by_length(list({ids for _, ids in pieces}), budget), key=lambda batch: batch.n_tokens)
    total = sum(batch.n_tokens for batch in batches)
    independent = model.config.problem_type == "multi_label_classification" or model.config.num_labels == 1

    def run(batch: Batch, product: Any) -> dict[tuple[int, ...], float]:
        with torch.inference_mode(), Products(product):
            logits = model(**batch.arguments(model.device, model.dtype)).logits.float()
        scores = logits.sigmoid()[:, labels].amax(1) if independent else logits.softmax(1)[:, labels].sum(1)
        return dict(zip(batch.slots, scores.tolist(), strict=True))

    state_changed = watch_state(model)
    by_window, done = run(batches[0], torch.nn.functional.linear), batches[0].n_tokens
    workers = worker_count(len(batches)) if on_cpu(model) and not state_changed() else 1
    with fused_activations(model), worker_pool(workers) as pool:
        _, product = pool.submit(pick_product, model, model.dtype, total).result()
        for batch, scored in zip(
            batches[:0:-1], pool.map(lambda batch: run(batch, product), batches[:0:-1]), strict=True
        ):
            by_window.update(scored)
            done += batch.n_tokens
            report(done / total)
    scores = np.full(len(texts), -np.inf)
    np.maximum.at(scores, [index for index, _ in pieces], [by_window[ids] for _, ids in pieces])
    return scores
