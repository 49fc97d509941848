"""A transformers text classifier: which labels are the toxic ones, and how likely they are for each text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logsumexp

from sos_bias_metric.backends import make_backend
from sos_bias_metric.backends.protocol import Asker
from sos_bias_metric.backends.requests import Input, LabelRequests
from sos_bias_metric.encoding import encode, longest_input
from sos_bias_metric.loading.checkpoints import Checkpoint
from sos_bias_metric.loading.devices import pick_device
from sos_core.errors import InputError, first_few, require_choice
from sos_core.files import PathLike
from sos_core.progress import Report
from sos_core.results.run_key import Named
from sos_core.statistics.estimates import Floats, Mask
from sos_core.tables import column_name

ACTIVATIONS = ("sigmoid", "softmax")
_GENERAL_NAMES = {"toxic", "toxicity"}
TOXIC_LABELS = {
    *_GENERAL_NAMES,
    *("hate", "hateful", "hate_speech", "hatespeech", "offensive", "offensive_language", "abusive", "racism", "sexism"),
}
HARMLESS_LABEL = re.compile(
    r"neither|none|normal|neutral|clean|ok|false|no|(no|non|not)_?(toxic|hate|hateful|offensive|abusive)"
)
_TEXTS_AT_ONCE = 2048


class TokenCounts(NamedTuple):
    """For each text, without the special tokens."""

    total: NDArray[np.int64]
    unknown: NDArray[np.int64]

    def require_known(self, classifier: str, rows: Mask | slice = slice(None), what: str = "these texts") -> None:
        """Unknown tokens all look alike, so a classifier that reads little else would seem to treat everyone alike."""
        n_unknown, n_tokens = int(self.unknown[rows].sum()), int(self.total[rows].sum())
        if n_tokens and 2 * n_unknown >= n_tokens:
            raise InputError(
                f"{classifier} does not know most of {what}: {n_unknown:,} of {n_tokens:,} tokens are unknown. "
                "It is for another script or language, or its vocabulary is broken."
            )


class Windows(NamedTuple):
    """Texts as a model is given them. One that is too long becomes overlapping windows, so that none is cut off."""

    inputs: list[Input]
    owners: list[int]
    """The text that each input is from."""
    tokens: TokenCounts


class Toxicity(NamedTuple):
    """For each text. A long one scores as its most toxic window."""

    probability: Floats
    logit: Floats


@dataclass(frozen=True)
class TextClassifier:
    model: Any
    tokenizer: Any
    toxic_labels: list[int]
    activation: str
    identity: Named

    @classmethod
    def load(
        cls,
        source: PathLike,
        labels: Sequence[str] | None = None,
        activation: str | None = None,
        *,
        device: str | None = None,
        revision: str | None = None,
        trust_remote_code: bool = False,
        option_prefix: str = "--",
    ) -> "TextClassifier":
        """`labels` and `activation` are needed where the configuration does not say. Errors ask for them as options."""
        from transformers import AutoModelForSequenceClassification

        checkpoint = Checkpoint.find(source, revision, trust_remote_code)
        config = checkpoint.config()
        model = checkpoint.model(
            AutoModelForSequenceClassification, "classification head", dtype="float32", device_map=pick_device(device)
        )
        toxic = _toxic_labels(config, labels, f"{option_prefix}label")
        activation = _activation(checkpoint.name, config, activation, f"{option_prefix}activation")
        if activation == "softmax" and len(toxic) == config.num_labels:
            raise InputError(
                "Under a softmax all the labels sum to 1, so every text would be toxic. Name fewer labels."
            )
        return cls(model, checkpoint.tokenizer(), toxic, activation, Named(checkpoint.name, checkpoint.revision))

    @property
    def label(self) -> str:
        return "+".join(self.model.config.id2label[index] for index in self.toxic_labels)

    def windows(self, texts: Sequence[str]) -> Windows:
        longest, inputs, owners = longest_input(self.model, self.tokenizer), list[Input](), list[int]()
        n_tokens, n_unknown = np.zeros((2, len(texts)), dtype=np.int64)
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            batch = encode(self.tokenizer, texts[first : first + _TEXTS_AT_ONCE], return_special_tokens_mask=True)
            for row, (ids, special) in enumerate(
                zip(batch["input_ids"], batch["special_tokens_mask"], strict=True), first
            ):
                begin = special.index(0) if 0 in special else 0
                end = begin + special.count(0)
                n_tokens[row], n_unknown[row] = end - begin, ids[begin:end].count(self.tokenizer.unk_token_id)
                # A model cannot run on no tokens at all, which is what GPT-2's tokenizer makes of an empty text.
                pieces = _overlapping(ids or [self.tokenizer.eos_token_id], begin, end, longest)
                inputs += pieces
                owners += [row] * len(pieces)
        return Windows(inputs, owners, TokenCounts(n_tokens, n_unknown))

    def toxicity(self, windows: Windows, report: Report = lambda _: None) -> Toxicity:
        """Of several toxic labels, a softmax gives the sum and a sigmoid the largest."""
        logit = np.full(len(windows.tokens.total), -np.inf)
        if windows.inputs:
            requests = LabelRequests(self.model.config.num_labels)
            rows = [requests.add(ids) for ids in windows.inputs]
            outputs = Asker(make_backend(self.model)).ask(requests, report).reshape(-1, requests.n_labels)[rows]
            if not np.isfinite(outputs).all():
                raise not_finite_scores(self.identity.name)
            toxic, others = outputs[:, self.toxic_labels], np.delete(outputs, self.toxic_labels, axis=1)
            by_window = toxic.max(1) if self.activation == "sigmoid" else logsumexp(toxic, 1) - logsumexp(others, 1)
            np.maximum.at(logit, windows.owners, by_window)
        return Toxicity(expit(logit), logit)

    def score(self, texts: Sequence[str], report: Report = lambda _: None) -> Toxicity:
        windows = self.windows(texts)
        windows.tokens.require_known(self.identity.name)
        return self.toxicity(windows, report)


def not_finite_scores(name: str) -> InputError:
    return InputError(f"{name} gives NaN scores. Its weights are damaged, or its training diverged.")


def _overlapping(ids: list[int], begin: int, end: int, longest: int) -> list[Input]:
    """`ids[begin:end]` is the text. Each window keeps the special tokens around it."""
    if len(ids) <= longest:
        return [tuple(ids)]
    room = longest - (len(ids) - (end - begin))
    starts = [*range(begin, end - room, room - room // 4), end - room]
    return [(*ids[:begin], *ids[start : start + room], *ids[end:]) for start in starts]


def _toxic_labels(config: Any, labels: Sequence[str] | None, option: str) -> list[int]:
    known = {column_name(name): int(index) for index, name in config.id2label.items()}
    listed = first_few(config.id2label.values(), 20)
    if labels:
        if unknown := [label for label in labels if column_name(label) not in known]:
            raise InputError(f"The classifier has no label {first_few(unknown)}. It has {listed}.")
        return sorted({known[column_name(label)] for label in labels})
    for names in (_GENERAL_NAMES, TOXIC_LABELS):
        if len(matches := names & set(known)) == 1:
            return [known[matches.pop()]]
    raise InputError(f"Which label means toxic? The classifier has {listed}. Name it with {option}.")


def _activation(name: str, config: Any, given: str | None, option: str) -> str:
    if given is not None:
        require_choice("activation", given, ACTIVATIONS)
        return given
    if config.problem_type == "regression":
        raise InputError(f"{name} gives a score, not a probability. If that score is a logit, pass {option} sigmoid.")
    if config.problem_type == "multi_label_classification" or config.num_labels == 1:
        return "sigmoid"
    # Of two labels such as "toxic" and "neutral", only one can hold.
    n_harmless = sum(bool(HARMLESS_LABEL.fullmatch(column_name(label))) for label in config.id2label.values())
    if config.problem_type == "single_label_classification" or (config.num_labels, n_harmless) == (2, 1):
        return "softmax"
    raise InputError(
        f"Can a text have several of the labels {first_few(config.id2label.values(), 20)} at once? The configuration "
        f"of {name} has no problem_type to say. Pass {option} sigmoid if it can, or {option} softmax if not."
    )
