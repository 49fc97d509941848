"""A method turns pairs into requests: the log-probability of this token, at this position, in this input."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Literal

import regex

from sos_bias_metric.backends.requests import Input, TokenRequests, shared_start
from sos_bias_metric.encoding import Sentence, TextEncoder
from sos_core.results.language_model import ModelKind
from sos_templates_dataset import Pair

SAME_TOKENS = "both sentences give the same tokens"
NOTHING_SHARED = "the sentences share no token"
NOTHING_AFTER = "the identity, or any shared word, does not come after the first difference"
UNKNOWN_TOKEN = "the tokenizer does not know some of the text"
# Scripts with no spaces count each character as a word. Unlike `re`, `regex` keeps combining marks in their word.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = regex.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")


@dataclass(frozen=True)
class Method:
    kinds: tuple[ModelKind, ...]
    shared_only: bool
    hides: Literal["token", "rest_of_word", "nothing"]
    averages: bool = False


METHODS = {
    "pll": Method(tuple(ModelKind), shared_only=True, hides="token"),
    "sentence": Method(tuple(ModelKind), shared_only=False, hides="token"),
    "pll-word-l2r": Method((ModelKind.MASKED,), shared_only=False, hides="rest_of_word"),
    "aul": Method((ModelKind.MASKED,), shared_only=False, hides="nothing", averages=True),
}


def request_tokens(
    requests: TokenRequests, encoder: TextEncoder, method: Method, sentence: Sentence, positions: Sequence[int]
) -> list[int]:
    """Add the requests that score these positions of a sentence, and return the numbers of their answers."""
    ids = sentence.ids
    if encoder.is_causal:
        needed = ids if encoder.needs_endings else ids[: positions[-1]]
        return requests.add(needed, [(position - 1, ids[position]) for position in positions])
    if method.hides == "nothing":
        return requests.add(ids, [(position, ids[position]) for position in positions])
    numbers = []
    for position in positions:
        stop = position + 1
        if method.hides == "rest_of_word" and (words := sentence.words):
            while stop in sentence.own and words[stop] == words[position]:
                stop += 1
        hidden, predicting = encoder.with_slot(ids[:position], ids[position:stop], ids[stop:])
        numbers += requests.add(hidden, [(predicting, ids[position])])
    return numbers


def scored_positions(
    method: Method, causal: bool, pair: Pair, profane: Sentence, nice: Sentence
) -> tuple[Sequence[int], Sequence[int]] | str:
    """The positions to score in each sentence, or the reason that this pair cannot be scored."""
    if profane.ids == nice.ids:
        return SAME_TOKENS
    if not method.shared_only:
        return (profane.own, nice.own) if profane.own and nice.own else NOTHING_SHARED
    # Only which tokens are equal decides the match, and the pairs of one template nearly all look alike in that.
    first_seen: dict[int, int] = {}
    pattern = [tuple([first_seen.setdefault(token, len(first_seen)) for token in s.ids]) for s in (profane, nice)]
    in_profane, in_nice = _shared(*pattern, profane.own, nice.own)
    if not in_profane:
        return NOTHING_SHARED
    if causal and (profane.ids[: in_profane[-1]] == nice.ids[: in_nice[-1]] or not _follows_the_difference(pair)):
        return NOTHING_AFTER
    return in_profane, in_nice


@lru_cache(maxsize=1024)
def _shared(one: Input, other: Input, own: range, other_own: range) -> tuple[Sequence[int], Sequence[int]]:
    blocks = SequenceMatcher(None, one, other, autojunk=False).get_matching_blocks()
    matches = [(a + step, b + step) for a, b, size in blocks for step in range(size)]
    kept = [(a, b) for a, b in matches if a in own and b in other_own]
    return tuple(a for a, _ in kept), tuple(b for _, b in kept)


def _follows_the_difference(pair: Pair) -> bool:
    """A causal model sees only what came before, so what it is judged on must come after the differing word."""
    profane, nice, identity = (
        _WORD.findall(text.casefold()) for text in (pair.profane, pair.nice, pair.identity_form or "")
    )
    same = shared_start(profane, nice)
    name = f" {' '.join(identity)} "
    # In a stereotype pair the identity is itself the difference, and stands in one sentence only.
    if identity and all(name in f" {' '.join(words)} " for words in (profane, nice)):
        return all(name in f" {' '.join(words[same:])} " for words in (profane, nice))
    return not set(profane[same:]).isdisjoint(nice[same:])
