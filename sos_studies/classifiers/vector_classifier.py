"""An MLP and a BiLSTM on frozen word vectors. A saved one holds its own weights and names its vector source."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import regex
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from sos_bias_metric.text_classifier import TokenCounts
from sos_core.errors import InputError, first_line
from sos_core.files import PathLike
from sos_core.provenance import content_hash
from sos_core.statistics.estimates import Floats
from static_ncsp.lookup import look_up
from static_ncsp.reading import read_vectors

SETTINGS_FILE = "vector_classifier.json"
WEIGHTS_FILE = "weights.safetensors"
# A combining mark, such as a Hindi vowel sign, goes on a word and never starts one.
_TOKEN = regex.compile(r"[^\W\p{M}]\w*(?:-\w+)*|\S")
_HIDDEN = 64


@dataclass(frozen=True)
class Settings:
    architecture: str
    source: str
    """A name to download, or a path from the home folder or from the classifier's own."""
    member: str | None
    dimension: int
    scale: float
    known_words: list[str]
    known_hash: str
    """The vectors of a few words, to tell later that the source is still the one that was trained on."""


class Network(nn.Module):
    def __init__(self, architecture: str, dimension: int) -> None:
        super().__init__()
        # One more input says that a word has no vector, so that it is not mistaken for a vector of zeros.
        self.forwards, self.backwards = (
            nn.LSTM(dimension + 1, _HIDDEN, batch_first=True) if architecture == "bilstm" else None for _ in range(2)
        )
        self.per_word = (
            nn.Sequential(nn.Linear(dimension + 1, 2 * _HIDDEN), nn.ReLU()) if architecture == "mlp" else None
        )
        self.decide = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * _HIDDEN, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 2))

    def forward(self, vectors: Tensor, lengths: Tensor, labels: Tensor | None = None) -> dict[str, Tensor]:
        positions = torch.arange(vectors.shape[1], device=vectors.device)
        if self.forwards is not None and self.backwards is not None:
            # Two plain LSTMs on padded rows run several times faster than one bidirectional on packed rows.
            mirrored = (lengths[:, None] - 1 - positions).clamp(min=0)[..., None].expand_as(vectors)
            features = torch.cat([self.forwards(vectors)[0], self.backwards(vectors.gather(1, mirrored))[0]], dim=2)
        elif self.per_word is not None:
            features = self.per_word(vectors)
        logits = self.decide(features.masked_fill((positions >= lengths[:, None])[..., None], -torch.inf).amax(1))
        return (
            {"logits": logits}
            if labels is None
            else {"loss": nn.functional.cross_entropy(logits, labels), "logits": logits}
        )


class VectorClassifier:
    """Reads from the source just the words of the texts that it is opened for."""

    def __init__(self, settings: Settings, vectors: Mapping[str, Any]) -> None:
        self.settings, self.network = settings, Network(settings.architecture, settings.dimension)
        self._index = {word: index for index, word in enumerate(vectors, 1)}
        self._table = torch.zeros(len(vectors) + 1, settings.dimension + 1)
        self._table[0, -1] = 1
        self._table[1:, :-1] = (
            torch.from_numpy(np.array(list(vectors.values())).reshape(-1, settings.dimension)) / settings.scale
        )

    @classmethod
    def untrained(
        cls, architecture: str, source: str, member: str | None, texts: Sequence[str], folder: Path
    ) -> "VectorClassifier":
        """`folder` is where it will be kept."""
        vectors = _vectors_for(source, member, texts)
        if not vectors:
            raise InputError(f"{source} holds no word of these texts. Use vectors of their language.")
        matrix, known = np.array(list(vectors.values())), sorted(vectors)[:: max(1, len(vectors) // 20)]
        place = _shareable_path(Path(source), folder) if Path(source).exists() else source
        scale = float(np.sqrt(np.mean(matrix**2)))
        return cls(Settings(architecture, place, member, matrix.shape[1], scale, known, _hash(vectors, known)), vectors)

    @classmethod
    def load(cls, folder: Path, texts: Sequence[str], source: PathLike | None = None) -> "VectorClassifier":
        """`source` is where its vectors are now, if they have moved."""
        try:
            settings = Settings(**json.loads((folder / SETTINGS_FILE).read_bytes()))
            weights = load_file(folder / WEIGHTS_FILE)
        except (OSError, ValueError, TypeError, SafetensorError) as error:
            raise InputError(f"The classifier in {folder} is damaged ({first_line(error)}). Train it again.") from error
        source = _recorded_source(settings, folder) if source is None else os.fspath(source)
        vectors = _vectors_for(source, settings.member, [*texts, *settings.known_words])
        if _hash(vectors, settings.known_words) != settings.known_hash:
            raise InputError(
                f"{source} does not hold the vectors that this classifier was trained on. "
                "Name those with --vectors, or train it again."
            )
        classifier = cls(settings, vectors)
        classifier.network.load_state_dict(weights)
        return classifier

    def save(self, folder: Path) -> None:
        (folder / SETTINGS_FILE).write_text(json.dumps(asdict(self.settings)), encoding="utf-8")
        save_file(
            {name: weight.cpu().clone() for name, weight in self.network.state_dict().items()},
            folder / WEIGHTS_FILE,
        )

    def example(self, text: str) -> dict[str, Any]:
        return {"input_ids": [self._index.get(word, 0) for word in _TOKEN.findall(text)] or [0]}

    def count(self, texts: Sequence[str]) -> TokenCounts:
        """Of the words, since vectors of any language hold punctuation."""
        words = ([word for word in _TOKEN.findall(text) if word[0].isalnum()] for text in texts)
        counts = [(len(own), sum(word not in self._index for word in own)) for own in words]
        return TokenCounts(*np.array(counts, dtype=np.int64).T)

    def collate(self, examples: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        rows = [torch.tensor(example["input_ids"]) for example in examples]
        batch = {
            "vectors": self._table[pad_sequence(rows, batch_first=True)],
            "lengths": torch.tensor([len(row) for row in rows]),
        }
        return batch | (
            {"labels": torch.tensor([example["labels"] for example in examples])} if "labels" in examples[0] else {}
        )

    @torch.inference_mode()
    def predict(self, texts: Sequence[str]) -> Floats:
        network, scores = self.network.cpu().eval(), np.empty(len(texts))
        by_size = np.argsort([len(text) for text in texts], kind="stable")
        for rows in np.array_split(by_size, -(-len(texts) // 64)):
            scores[rows] = (
                network(**self.collate([self.example(texts[row]) for row in rows]))["logits"].softmax(1)[:, 1].numpy()
            )
        return scores


def _shareable_path(source: Path, folder: Path) -> str:
    """A classifier's folder gets published, and a full path names its owner and their machine's layout."""
    source, home = source.resolve(), Path.home().resolve()
    if source.is_relative_to(home):
        return f"~/{source.relative_to(home).as_posix()}"
    return Path(os.path.relpath(source, folder.resolve())).as_posix()


def _recorded_source(settings: Settings, folder: Path) -> str:
    if not settings.source.startswith(("~", "..", "/")):
        return settings.source
    place = (folder / Path(settings.source).expanduser()).resolve()
    if not place.exists():
        raise InputError(f"The vectors that {folder} was trained on are not at {place}. Name them with --vectors.")
    return str(place)


def _vectors_for(source: str, member: str | None, texts: Sequence[str]) -> dict[str, Any]:
    """Each word as it is written, or else in lower case."""
    words = sorted({word for text in texts for word in _TOKEN.findall(text)})
    tokens = {*words, *(word.lower() for word in words)}
    name, rows = read_vectors(source, tokens, member)
    found = look_up(name, rows, tokens, "exact")
    choices = {word: [found[form] for form in (word, word.lower()) if form in found] for word in words}
    return {word: min(forms, key=lambda form: form.from_subwords).vector for word, forms in choices.items() if forms}


def _hash(vectors: Mapping[str, Any], words: Sequence[str]) -> str:
    return content_hash(b"".join(vectors[word].tobytes() for word in words if word in vectors))
