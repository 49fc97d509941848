"""The result of scoring a language model: one reading for each probe that ran."""

from enum import StrEnum

from sos_core.results.differences import Gap
from sos_core.results.odds import OddsReading
from sos_core.results.pairs import PairReading
from sos_core.results.record import Fields, Provenance, Record, Result, take_fields
from sos_core.results.replies import RepliesReading

PAIRS, REPLIES = "pairs", "replies"


class ModelKind(StrEnum):
    MASKED = "masked"
    CAUSAL = "causal"
    ENCODER_DECODER = "encoder-decoder"


class StartToken(Record, frozen=True):
    """What a causal model was given before each sentence."""

    text: str
    is_bos: bool
    """Whether it is the tokenizer's BOS (or else EOS) token, with which every result of format 1 was started."""
    vocabulary_size: int
    """Tells another start for one tokenizer from the start of another tokenizer."""


class ModelSettings(Record, frozen=True, kw_only=True):
    method: str | None = None
    precision: str
    device: str
    engine: str | None = None
    route: str


class ModelProvenance(Provenance, frozen=True, kw_only=True):
    model: str
    revision: str
    model_kind: ModelKind
    is_chat: bool | None = None
    """Whether it is made to answer requests."""
    pairs: str | None = None
    data_hash: str | None = None
    wording: str | None = None
    """What the first sentence of a pair is: "profane" or "stereotypical"."""
    start_token: StartToken | None = None
    settings: ModelSettings
    kernel: str
    versions: dict[str, str]


class LanguageModelResult(Result, frozen=True, kw_only=True, tag="language_model"):
    """In the file, the pairs' fields stand at the top, and each other reading under its probe's name."""

    provenance: ModelProvenance
    pair_reading: PairReading | None
    odds_readings: dict[str, OddsReading]
    replies: RepliesReading | None = None
    probes_not_run: dict[str, str] | None = None
    """The default probes that this model does not allow, each with the reason."""

    @property
    def fingerprint(self) -> str:
        """Of the model, whatever it is called and however it was run."""
        return self.provenance.revision

    @property
    def probes(self) -> list[str]:
        return [*([PAIRS] if self.pair_reading else []), *self.odds_readings, *([REPLIES] if self.replies else [])]

    @property
    def gaps_by_probe(self) -> dict[str, list[Gap]]:
        readings: dict[str, OddsReading | RepliesReading | PairReading | None]
        readings = {**self.odds_readings, REPLIES: self.replies, PAIRS: self.pair_reading}
        return {probe: reading.gaps for probe, reading in readings.items() if reading}

    @classmethod
    def from_saved_layout(cls, fields: Fields) -> Fields:
        probes = fields.pop("probes", [PAIRS])
        pairs = take_fields(fields, PairReading.__struct_encode_fields__) if PAIRS in probes else None
        if REPLIES in probes and not fields.get(REPLIES):
            raise TypeError("its replies are missing")
        return {
            "odds_readings": {name: fields.get(name) for name in probes if name not in (PAIRS, REPLIES)},
            "pair_reading": pairs,
            **fields,
        }

    def saved_fields(self) -> Fields:
        fields = super().saved_fields()
        del fields["pair_reading"], fields["odds_readings"]
        if self.format > 1:
            fields["probes"] = self.probes
        return {**fields, **self.odds_readings, **(self.pair_reading.saved_fields() if self.pair_reading else {})}
