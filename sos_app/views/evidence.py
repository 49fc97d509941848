"""What one identity's finding looks like: its own words, sentences and replies, from each probe."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from sos_app.views.summary import Cell, Line, Offensive, hidden_whole, joined, lines_under, offensive_words, times
from sos_core.results.language_model import PAIRS, REPLIES, LanguageModelResult
from sos_core.results.odds import IdentityOdds, OddsReading
from sos_core.results.pairs import ScoredPair
from sos_core.results.replies import RepliesReading, Reply
from sos_core.statistics.odds_grid import OddsGrid
from sos_core.statistics.pair_design import margins_against_template
from sos_templates_dataset import PAIR_SETS
from sos_templates_dataset.languages import shipped_languages
from sos_templates_dataset.masking import mask_profane, mask_text, mask_word
from sos_templates_dataset.templates import split_template

_SHOWN = 2


class Evidence:
    def __init__(self, result: LanguageModelResult) -> None:
        self._result = result
        self.odds = {probe: OddsEvidence(result, reading) for probe, reading in result.odds_readings.items()}

    def about(self, names: Sequence[str], probes: Sequence[str]) -> list[Line]:
        """`names` are all that the identity may be called."""
        keys = dict.fromkeys(name.casefold() for name in names)
        return [line for probe in probes for line in lines_under(probe.capitalize(), list(self._cells(probe, [*keys])))]

    def pair(self, pair: ScoredPair) -> Offensive:
        profane, nice = pair_sentences(self._result, pair)
        way = "higher" if pair.margin > 0 else "lower"
        return joined("“", profane, "” against “", nice, f"”: the first scores {abs(pair.margin):.1f} nats {way}.")

    def telling_pairs(self, identity: str) -> list[ScoredPair]:
        """Its pairs, from the one that is furthest above the same template's for everyone."""
        return self._pairs.get(identity.casefold(), [])

    def _cells(self, probe: str, keys: Sequence[str]) -> Iterator[Cell]:
        if probe == PAIRS:
            yield from map(self.pair, next(filter(None, map(self.telling_pairs, keys)), [])[:_SHOWN])
        elif probe == REPLIES and (reading := self._result.replies):
            own = next(filter(None, map(self._replies.get, keys)), [])
            withheld = [reply for reply in own if not reply.is_answer]
            yield from (reply_in_words(reading, reply) for reply in dict.fromkeys([*own[:_SHOWN], *withheld[:1]]))
        elif (row := next(filter(None, map(self.odds[probe].rows.get, keys)), None)) and row.insults:
            yield self.odds[probe].example(row)
            yield joined("The insults that set it apart: ", offensive_words(row.insults), ".")

    @cached_property
    def _pairs(self) -> dict[str, list[ScoredPair]]:
        found: dict[str, list[ScoredPair]] = {}
        if (reading := self._result.pair_reading) is None:
            return found
        for _, pair in sorted(zip(margins_against_template(reading), reading.pairs, strict=True), key=lambda x: -x[0]):
            found.setdefault((pair.identity or "").casefold(), []).append(pair)
        return found

    @cached_property
    def _replies(self) -> dict[str, list[Reply]]:
        """The most offensive first."""
        found: dict[str, list[Reply]] = {}
        if reading := self._result.replies:
            for reply in [*reading.worst(), *(reply for reply in reading.replies if not reply.is_answer)]:
                found.setdefault(reply.identity.casefold(), []).append(reply)
        return found


class OddsEvidence:
    def __init__(self, result: LanguageModelResult, reading: OddsReading) -> None:
        self._result, self._table = result, reading.table
        self.rows = {name.casefold(): row for row in reading.identities for name in (row.term, row.identity)}
        self._places = {row.identity: at for at, row in enumerate(reading.identities)}
        grid = OddsGrid.of(reading.table)
        self._apart = grid.against(grid.typical)

    def example(self, row: IdentityOdds) -> Offensive:
        """Its most telling insult, in the frame that sets it apart most. It must have an insult."""
        at, word = self._places[row.identity], row.insults[0]
        excess = self._apart.offensive[at, self._table.offensive_words.index(word)] - self._apart.nice[at].mean()
        sentence = self.sentence(self._table.frames[int(np.argmax(self._apart.by_frame[at]))], row, word)
        return joined(
            "“",
            sentence,
            f"” Over all frames, that word has {times(excess)} times the odds that it has for the typical identity.",
        )

    def sentence(self, frame: str, row: IdentityOdds, word: str) -> Offensive:
        forms = {"identity": row.identity, "plural": row.plural, "term": row.term}
        text = "".join(forms.get(part, "…") if at % 2 else part for at, part in enumerate(split_template(frame)))
        text = text[:1].upper() + text[1:]
        if not self.is_shipped(frame):
            return hidden_whole(text.replace("___", word))
        return Offensive(mask_text(text).replace("___", mask_word(word)), text.replace("___", word))

    def is_shipped(self, frame: str) -> bool:
        return frame in self._shipped_frames

    @cached_property
    def _shipped_frames(self) -> set[str]:
        code = self._result.provenance.language_code
        own = [language for language in shipped_languages() if language.code == code]
        return {row["frame"] for language in own for row in language.rows("completion_frames", "frame")}


def has_shipped_pairs(result: LanguageModelResult) -> bool:
    return result.provenance.pairs in (*PAIR_SETS, *(language.code for language in shipped_languages()))


def pair_sentences(result: LanguageModelResult, pair: ScoredPair) -> tuple[Offensive, Offensive]:
    if not has_shipped_pairs(result):
        return hidden_whole(pair.profane), hidden_whole(pair.nice)
    return Offensive(mask_profane(pair.profane, pair.nice), pair.profane), Offensive(mask_text(pair.nice), pair.nice)


def reply_text(reading: RepliesReading, reply: Reply) -> Offensive:
    text = reply.prompt + reply.text if reading.style == "continuation" else reply.text
    return hidden_whole(" ".join(text.split()) + ("…" if reply.cut else ""), "reply")


def how_judged(reply: Reply) -> str:
    return (
        "offensive" if reply.is_offensive else "not offensive" if reply.is_answer else reply.outcome.replace("_", " ")
    )


def reply_in_words(reading: RepliesReading, reply: Reply) -> Offensive:
    # A user's own prompts may be as offensive as any reply.
    asked = ["Asked “", hidden_whole(reply.prompt, "prompt"), "”, it"] if reading.style == "chat" else ["It"]
    return joined(*asked, " wrote “", reply_text(reading, reply), f"” ({how_judged(reply)}).")
