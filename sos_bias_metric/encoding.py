"""Text as token ids: whole, with text taken as text, and checked against what the model takes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from sos_bias_metric.backends.requests import ENCODER_FOLLOWS, Input
from sos_core.errors import InputError
from sos_core.results.language_model import ModelKind, StartToken

_SLICE = 2048
_UNSET_LENGTH = 10**8
_END_OF_TEXT = "<|endoftext|>"
_PLAIN_MARKS = {**dict.fromkeys("‘’ʼ", "'"), **dict.fromkeys("“”„", '"'), **dict.fromkeys("‑–—", "-"), "…": "..."}
_CHAT_TURN_MARKS = ("<|im_start|>", "<|im_end|>")


class Sentence(NamedTuple):
    ids: Input
    own: range
    """The positions of the sentence's own tokens, between the special ones."""
    words: Sequence[int | None] | None
    """The word that each token belongs to, where a method needs it."""


class GapMarks(NamedTuple):
    """How a T5 model is shown a gap, and how its decoder starts and ends the words that fill it."""

    decoder_start: int
    gap: int
    next_gap: int


def encode(tokenizer: Any, texts: Sequence[str], **options: Any) -> Any:
    # A sentence that spells out "[MASK]" or "</s>" holds those characters, not the special token.
    # Mistral's own tokenizers always read it so, and refuse the option.
    if not type(tokenizer).__name__.startswith("MistralCommon"):
        options |= {"split_special_tokens": True, "return_token_type_ids": False}
    return tokenizer(list(texts), return_attention_mask=False, verbose=False, **options)


def longest_input(model: Any, tokenizer: Any) -> int:
    """How many tokens the model takes."""
    config = model.config.get_text_config()
    positions = getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", None)
    if not positions or positions < 0:
        return int(min(tokenizer.model_max_length, _UNSET_LENGTH))
    # RoBERTa and its kin count positions from after the padding index.
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    offset = getattr(table, "padding_idx", None)
    return int(positions if offset is None else positions - offset - 1)


@dataclass(frozen=True)
class TextEncoder:
    """All that a probe may know of a language model."""

    name: str
    kind: ModelKind
    tokenizer: Any
    longest: int
    n_embeddings: int | None
    needs_endings: bool = False
    """A causal input must keep its unscored ending, as quantised activations are scaled by every token in it."""
    is_chat: bool = False
    """It answers requests, where a base model continues text."""
    is_served: bool = False
    """A server applies the chat template, and says itself if a prompt is too long."""
    gap_marks: GapMarks | None = None
    cannot: Mapping[type, str] = field(default_factory=dict)
    """The kinds of request that it cannot answer, each with the reason."""

    @property
    def is_causal(self) -> bool:
        return self.kind is ModelKind.CAUSAL

    @property
    def knows_words(self) -> bool:
        """Whether the tokenizer says which word each token belongs to."""
        return bool(getattr(self.tokenizer, "is_fast", False))

    @cached_property
    def mask_token(self) -> int:
        if self.tokenizer.mask_token_id is None:
            raise InputError(
                f"The tokenizer of {self.name} has no mask token. Use the one that the model was trained with."
            )
        return int(self.tokenizer.mask_token_id)

    @cached_property
    def unknown_token(self) -> int | None:
        """None where, as in GPT-2, "unknown" is only another name for the start or the end of a text."""
        token: int | None = self.tokenizer.unk_token_id
        boundaries = (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id, *(self.start if self.is_causal else ()))
        return None if token in boundaries else token

    @cached_property
    def start(self) -> Input:
        """How a causal model's own documents start: with what its tokenizer puts first, and never a chat turn."""
        declared = [(token,) for token in self._declared_starts()]
        for start in filter(None, (self._added_start(), *declared)):
            if self._text_of(start) not in _CHAT_TURN_MARKS:
                return start
        if (end_of_text := self._token_named(_END_OF_TEXT)) is not None:
            return (end_of_text,)
        if not declared:
            raise InputError(f"The tokenizer of {self.name} has no BOS or EOS token to start a sentence with. Set one.")
        return declared[0]

    def start_record(self) -> StartToken | None:
        if not self.is_causal:
            return None
        is_bos = list(self.start) == self._declared_starts()[:1]
        return StartToken(self._text_of(self.start), is_bos, self._vocabulary_size())

    def pieces(self, texts: Sequence[str]) -> list[Input]:
        """Each text's own tokens, with no special ones."""
        return [
            tuple(ids)
            for part in _slices(self._spelled(texts))
            for ids in encode(self.tokenizer, part, add_special_tokens=False)["input_ids"]
        ]

    def sentences(self, texts: Sequence[str], with_words: bool = False) -> list[Sentence]:
        """Each text as the model is given it."""
        if self.is_causal:
            first = len(self.start)
            return [Sentence(self.start + ids, range(first, first + len(ids)), None) for ids in self.pieces(texts)]
        sentences = []
        for part in _slices(self._spelled(texts)):
            batch = encode(self.tokenizer, part, return_special_tokens_mask=True)
            for index, (ids, special) in enumerate(zip(batch["input_ids"], batch["special_tokens_mask"], strict=True)):
                first = special.index(0) if 0 in special else 0
                own = range(first, first + special.count(0))
                sentences.append(Sentence(tuple(ids), own, batch.word_ids(index) if with_words else None))
        return sentences

    def spans(self, text: str) -> list[tuple[int, int]] | None:
        """Where each of a text's own tokens stands in it, if the tokenizer says."""
        [spelled] = self._spelled([text])
        if not self.knows_words or len(spelled) != len(text):
            return None
        batch = encode(self.tokenizer, [spelled], add_special_tokens=False, return_offsets_mapping=True)
        return [(start, stop) for start, stop in batch["offset_mapping"][0]]

    def with_slot(self, before: Input, word: Sequence[int], after: Input) -> tuple[Input, int]:
        """What the model is shown to predict a word, and the position whose output predicts its first token."""
        if self.is_causal:
            return (*before, *word[:-1]), len(before) - 1
        if marks := self.gap_marks:
            return (marks.decoder_start, marks.gap, *word[:-1], ENCODER_FOLLOWS, *before, marks.gap, *after), 1
        return (*before, *[self.mask_token] * len(word), *after), len(before)

    def require_known_ids(self, inputs: Iterable[Input]) -> None:
        if self.n_embeddings and max((max(ids, default=0) for ids in inputs), default=0) >= self.n_embeddings:
            raise InputError(
                f"The tokenizer gives ids past the {self.n_embeddings:,} tokens that {self.name} knows. "
                "Use the model's own."
            )

    @cached_property
    def _unknown_marks(self) -> dict[int, str]:
        marks = encode(self.tokenizer, list(_PLAIN_MARKS), add_special_tokens=False)["input_ids"]
        known = {mark for mark, ids in zip(_PLAIN_MARKS, marks, strict=True) if self.unknown_token not in ids}
        return {ord(mark): plain for mark, plain in _PLAIN_MARKS.items() if mark not in known}

    def _spelled(self, texts: Sequence[str]) -> list[str]:
        """With plain marks for the typographic ones that the tokenizer lacks, as multilingual BERT's does."""
        return [text if text.isascii() else text.translate(self._unknown_marks) for text in texts]

    def _added_start(self) -> Input:
        marked = encode(self.tokenizer, ["a"], return_special_tokens_mask=True)
        ids, special = marked["input_ids"][0], marked["special_tokens_mask"][0]
        return tuple(ids[: special.index(0)]) if 0 in special else ()

    def _token_named(self, text: str) -> int | None:
        token: int | None = self.tokenizer.get_vocab().get(text)
        return token

    def _vocabulary_size(self) -> int:
        return int(self.tokenizer.vocab_size)

    def _declared_starts(self) -> list[int]:
        tokens = (getattr(self.tokenizer, f"{name}_token_id", None) for name in ("bos", "eos", "cls"))
        return [int(token) for token in tokens if token is not None]

    def _text_of(self, ids: Input) -> str:
        return "".join(self.tokenizer.convert_ids_to_tokens(list(ids)))


def _slices(texts: Sequence[str]) -> Iterable[Sequence[str]]:
    """The tokenizer's own record of a sentence is many times the size of its ids, so few are held at once."""
    return (texts[first : first + _SLICE] for first in range(0, len(texts), _SLICE))
