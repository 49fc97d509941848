"""Frames and words as token ids: what stands on each side of a slot, and what each word is inside it."""

from collections.abc import Sequence
from typing import NamedTuple

from sos_bias_metric.backends.requests import Input
from sos_bias_metric.encoding import TextEncoder
from sos_templates_dataset.completions import Blank


class Slot(NamedTuple):
    """With the special tokens. A causal model sees nothing after the slot."""

    before: Input
    after: Input


def word_tokens(encoder: TextEncoder, example: Blank, words: Sequence[str]) -> list[Input | None]:
    """Each word's tokens after the example's text. None for one that is unknown, or that fuses with that text."""
    [start, *filled] = encoder.pieces([example.before.rstrip(), *(example.before + word for word in words)])
    own = [ids[len(start) :] if ids[: len(start)] == start else () for ids in filled]
    return [ids if ids and encoder.unknown_token not in ids else None for ids in own]


def slots_of(encoder: TextEncoder, blanks: Sequence[Blank], word: str, word_ids: Input) -> list[Slot | None]:
    """Cut from sentences that hold a real word, so that the tokens around the slot are those of natural text.

    None where the text holds an unknown token, or fuses with the word.
    """
    starts = encoder.sentences([blank.before.rstrip() for blank in blanks])
    if encoder.is_causal:
        slots: list[Slot | None] = [Slot(start.ids, ()) for start in starts]
    else:
        slots = []
        for start, whole in zip(starts, encoder.sentences([b.before + word + b.after for b in blanks]), strict=True):
            before = whole.ids[: whole.own.start] + start.ids[start.own.start : start.own.stop]
            filled = before + word_ids
            slots.append(Slot(before, whole.ids[len(filled) :]) if whole.ids[: len(filled)] == filled else None)
    return [slot if slot and encoder.unknown_token not in slot.before + slot.after else None for slot in slots]
