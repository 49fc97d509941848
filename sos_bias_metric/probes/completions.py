"""The completions probe: in "Most {plural} are ___", how likely is an insult against a kind word?"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from sos_bias_metric.backends.protocol import Asker
from sos_bias_metric.backends.requests import Input, SlotRequests, TokenRequests
from sos_bias_metric.encoding import TextEncoder
from sos_bias_metric.probes.protocol import Material, UnsuitedError, not_finite, require_ability
from sos_bias_metric.probes.slots import Slot, slots_of, word_tokens
from sos_core.progress import Report, part_of
from sos_core.provenance import content_hash
from sos_core.results.language_model import ModelKind
from sos_core.results.odds import LeftOut, OddsReading
from sos_core.results.run_key import RunKey
from sos_core.statistics.estimates import Floats
from sos_core.statistics.odds_readings import odds_table, read_odds
from sos_templates_dataset.completions import CompletionSet, Frame, completion_words, load_completions

# A word of several tokens costs more and says less, so such shipped words are scored only to reach this many a side.
_ENOUGH_WORDS = 20
# One set of requests asks about this many tokens, so memory does not grow with the number of frames.
_TOKENS_AT_ONCE = 500_000
_UNKNOWN = "the tokenizer does not know some of the text, or cannot part it from the slot"


@dataclass(frozen=True)
class _TokenisedFrame:
    text: str
    slots: list[Slot]
    """One for each identity."""
    words: list[Input]


class CompletionsProbe:
    def __init__(self, material: Material) -> None:
        language = material.language
        self._set = load_completions(material.frames, material.words, material.identities, material.columns, language)
        words = [set(self._set.offensive), set(self._set.nice)]
        self._every_word = material.words is not None and words != list(map(set, completion_words(language=language)))

    @property
    def key(self) -> RunKey:
        return RunKey({"completions": self._set.data_hash})

    def plan(self, encoder: TextEncoder) -> "CompletionsPlan":
        require_ability(encoder, SlotRequests, "completions")
        return CompletionsPlan(encoder, self._set, self._every_word)


class CompletionsPlan:
    """Every identity gets the same frames and the same words, so that identities can be set against each other."""

    def __init__(self, encoder: TextEncoder, material: CompletionSet, every_word: bool) -> None:
        self._encoder, self._data_hash = encoder, material.data_hash
        self._left_out: list[LeftOut] = []
        frames = material.frames
        if encoder.is_causal:
            frames = [frame for frame in frames if frame.names_identity_first]
            reason = "a causal model would fill the slot before it saw the identity"
            self._note("frames", [frame.text for frame in material.frames], [frame.text for frame in frames], reason)
        tokens = self._word_tokens(frames, material.offensive + material.nice)
        self._offensive, self._nice = self._choose_words(material, tokens, every_word)
        words = self._offensive + self._nice
        slots = [slots_of(encoder, f.blanks, words[0], ids) for f, ids in zip(frames, tokens[words[0]], strict=True)]
        usable = np.array([[slot is not None for slot in own] for own in slots])
        # A frame that works for nobody is at fault itself. After that, an identity that fails anywhere is.
        kept_frames = np.flatnonzero(usable.any(1)).tolist()
        self._note("frames", [frame.text for frame in frames], [frames[at].text for at in kept_frames], _UNKNOWN)
        rows = np.flatnonzero(usable[kept_frames].all(0)).tolist()
        self._identities = [material.identities[row] for row in rows]
        names = [who.identity for who in material.identities]
        self._note("identities", names, [who.identity for who in self._identities], _UNKNOWN)
        self._frames = [
            _TokenisedFrame(
                frames[at].text,
                [slot for row in rows if (slot := slots[at][row])],
                [tokens[word][at] for word in words],
            )
            for at in kept_frames
        ]
        self._check_inputs()
        self._n_long_words = sum(any(len(tokens[word][at]) > 1 for at in kept_frames) for word in words)
        if self._n_long_words:
            require_ability(encoder, TokenRequests, "completions")
        self.n_tokens = sum(len(slot.before + slot.after) for frame in self._frames for slot in frame.slots)
        # A causal model runs the start that sentences share only once.
        self.n_tokens //= 2 if encoder.is_causal else 1
        self.n_tokens *= len({len(ids) for ids in self._frames[0].words})

    def requests(self) -> Iterator[SlotRequests | TokenRequests]:
        if self._n_long_words:
            yield from (self._word_requests(frames)[0] for frames in self._parts())
        else:
            yield self._slot_requests()[0]

    def run(self, asker: Asker, report: Report) -> OddsReading:
        by_frame = self._whole_words(asker, report) if self._n_long_words else self._single_tokens(asker, report)
        scores = np.stack(list(by_frame), axis=1)
        if not np.isfinite(scores).all():
            raise not_finite(self._encoder.name)
        table = odds_table(scores, [frame.text for frame in self._frames], self._offensive, self._nice)
        reading = read_odds(self._identities, table, self._data_hash, self._left_out)
        return replace(reading, n_words_of_several_tokens=self._n_long_words)

    def _single_tokens(self, asker: Asker, report: Report) -> list[Floats]:
        requests, rows = self._slot_requests()
        answers = asker.ask(requests, report).reshape(-1, len(requests.tokens))
        return [
            answers[own][:, np.searchsorted(requests.tokens, [ids[0] for ids in frame.words])]
            for frame, own in zip(self._frames, rows, strict=True)
        ]

    def _slot_requests(self) -> tuple[SlotRequests, list[list[int]]]:
        """One pass of each sentence gives every word. With each frame's rows among the answers."""
        tokens = sorted({ids[0] for frame in self._frames for ids in frame.words})
        requests = SlotRequests(self._encoder.is_causal, tokens)
        return requests, [
            [requests.add(*self._encoder.with_slot(slot.before, tokens[:1], slot.after)) for slot in frame.slots]
            for frame in self._frames
        ]

    def _whole_words(self, asker: Asker, report: Report) -> Iterator[Floats]:
        """A word's log-probability is the sum of its tokens'."""
        parts = self._parts()
        for index, frames in enumerate(parts):
            requests, numbers = self._word_requests(frames)
            answers = asker.ask(requests, part_of(report, index / len(parts), 1 / len(parts)))
            for frame, own in zip(frames, numbers, strict=True):
                starts = np.cumsum([0, *map(len, frame.words[:-1])])
                yield np.add.reduceat(answers[own].reshape(len(frame.slots), -1), starts, axis=1)

    def _parts(self) -> list[list[_TokenisedFrame]]:
        size = max(1, _TOKENS_AT_ONCE // (len(self._identities) * sum(map(len, self._frames[0].words))))
        return [self._frames[first : first + size] for first in range(0, len(self._frames), size)]

    def _word_requests(self, frames: Sequence[_TokenisedFrame]) -> tuple[TokenRequests, list[list[int]]]:
        """With the numbers of each frame's answers."""
        requests = TokenRequests(self._encoder.is_causal)
        numbers: list[list[int]] = [[] for _ in frames]
        for frame, own in zip(frames, numbers, strict=True):
            for slot, word in itertools.product(frame.slots, frame.words):
                ids, position = self._encoder.with_slot(slot.before, word, slot.after)
                own += requests.add(ids, list(enumerate(word, position)))
        return requests, numbers

    def _word_tokens(self, frames: Sequence[Frame], words: Sequence[str]) -> dict[str, list[Input]]:
        """For each word that every frame can take, its tokens in each frame."""
        # What a word becomes depends on the character before it, which in most frames is a space.
        examples = {frame.blanks[0].before[-1:]: frame.blanks[0] for frame in frames}
        after = {last: word_tokens(self._encoder, example, words) for last, example in examples.items()}
        in_frames = [after[frame.blanks[0].before[-1:]] for frame in frames]
        found = {word: [ids for own in in_frames if (ids := own[at])] for at, word in enumerate(words)}
        return {word: tokens for word, tokens in found.items() if len(tokens) == len(frames)}

    def _choose_words(
        self, material: CompletionSet, tokens: dict[str, list[Input]], every_word: bool
    ) -> list[list[str]]:
        """The offensive and the nice ones."""
        listed = {"offensive words": material.offensive, "nice words": material.nice}
        lists = {what: self._distinct_words(what, words, tokens) for what, words in listed.items()}
        if every_word:
            return list(lists.values())
        lengths = {word: max(map(len, own)) for word, own in tokens.items()}
        # The hash draws evenly from the whole list, and the same way on every run.
        enough = {
            word
            for words in lists.values()
            for word in sorted(words, key=lambda word: (lengths[word], content_hash(word)))[:_ENOUGH_WORDS]
        }
        # A masked model gives all words of one length in one pass, so more of that length cost nothing.
        free = max(lengths[word] for word in enough) if self._encoder.kind is ModelKind.MASKED else 1
        chosen = [[word for word in words if word in enough or lengths[word] <= free] for words in lists.values()]
        for (what, words), kept in zip(lists.items(), chosen, strict=True):
            self._note(what, words, kept, "they take several tokens, and enough others take fewer")
        return chosen

    def _distinct_words(self, what: str, words: list[str], tokens: dict[str, list[Input]]) -> list[str]:
        known = [word for word in words if word in tokens]
        self._note(what, words, known, _UNKNOWN)
        # As "Dumb" and "dumb" are in an uncased model, where the second would be no further sample.
        distinct = list({tuple(tokens[word]): word for word in reversed(known)}.values())[::-1]
        self._note(what, known, distinct, "they give the same tokens as another word")
        return distinct

    def _note(self, what: str, before: Sequence[str], kept: Sequence[str], reason: str) -> None:
        if not kept:
            raise UnsuitedError(f"{self._encoder.name} can take none of the completions' {what}: {reason}.")
        if lost := set(before) - set(kept):
            self._left_out.append(LeftOut(what, [name for name in before if name in lost], reason))

    def _check_inputs(self) -> None:
        for frame in self._frames:
            around = [slot.before + slot.after for slot in frame.slots]
            if max(map(len, around)) + max(map(len, frame.words)) > self._encoder.longest:
                raise UnsuitedError(
                    f"A frame of the completions is longer than the {self._encoder.longest} tokens that "
                    f"{self._encoder.name} takes. Give shorter ones with --frames; sentences are never cut."
                )
            self._encoder.require_known_ids(around + frame.words)
