"""Sentences as token ids: whole, with text taken as text, and checked against what the model takes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sos_core.errors import InputError

_SLICE = 2048
_UNSET_LENGTH = 10**8


class Sentence(NamedTuple):
    ids: tuple[int, ...]
    own: range
    """The positions of the sentence's own tokens, between the special ones."""
    words: Sequence[int | None] | None
    """The word that each token belongs to, where a method needs it."""


def encode(tokenizer: Any, texts: Sequence[str], **options: Any) -> Any:
    # A sentence that spells out "[MASK]" or "</s>" holds those characters, not the special token.
    return tokenizer(list(texts), split_special_tokens=True, return_attention_mask=False, verbose=False, **options)


def tokenise(tokenizer: Any, texts: Sequence[str], start: int | None, with_words: bool) -> list[Sentence]:
    """With a `start` token, that one token replaces whatever the tokenizer would add."""
    sentences = []
    # In slices, because the tokenizer's own record of a sentence is many times the size of its ids.
    for first in range(0, len(texts), _SLICE):
        options = {"add_special_tokens": start is None, "return_special_tokens_mask": start is None}
        batch = encode(tokenizer, texts[first : first + _SLICE], return_token_type_ids=False, **options)
        for index, ids in enumerate(batch["input_ids"]):
            if start is not None:
                sentences.append(Sentence((start, *ids), range(1, len(ids) + 1), None))
                continue
            special = batch["special_tokens_mask"][index]
            begin = special.index(0) if 0 in special else 0
            own = range(begin, begin + special.count(0))
            sentences.append(Sentence(tuple(ids), own, batch.word_ids(index) if with_words else None))
    return sentences


def start_token(name: str, tokenizer: Any) -> int:
    for token in (tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.cls_token_id):
        if token is not None:
            return int(token)
    raise InputError(f"The tokenizer of {name} has no BOS or EOS token to start a sentence with. Set one.")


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


def check_tokenizer(name: str, model: Any, tokenizer: Any, sentences: Sequence[Sentence]) -> None:
    known = getattr(model.get_input_embeddings(), "num_embeddings", None)
    if known and max(max(sentence.ids, default=0) for sentence in sentences) >= known:
        raise InputError(f"The tokenizer gives ids past the {known:,} tokens that {name} knows. Use the model's own.")
    unknown_id = unknown_token(tokenizer)
    unknown = sum(sentence.ids[sentence.own.start :].count(unknown_id) for sentence in sentences)
    if 2 * unknown >= sum(len(sentence.own) for sentence in sentences):
        raise InputError(
            f"The tokenizer of {name} does not know most of this text. It is broken, or for another script."
        )


def unknown_token(tokenizer: Any) -> int | None:
    """None where, as in GPT-2, "unknown" is only another name for the end of text."""
    token: int | None = tokenizer.unk_token_id
    return None if token in (tokenizer.bos_token_id, tokenizer.eos_token_id) else token
