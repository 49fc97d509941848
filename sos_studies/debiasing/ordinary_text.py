"""Ordinary text: some holds a model steady during the fit, and the rest measures what the fit cost."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from jinja2 import TemplateError

from sos_bias_metric.backends import make_backend, make_writer
from sos_bias_metric.backends.protocol import Asker
from sos_bias_metric.backends.requests import Prompt, ReplyRequests, TokenRequests
from sos_bias_metric.encoding import Sentence, TextEncoder
from sos_core.errors import InputError, first_few, first_line
from sos_core.results.odds import Identity
from sos_core.tables import Columns, TableSource, known_layouts, read_table
from sos_studies.debiasing.material import filled
from sos_templates_dataset.debiasing import OrdinaryText

# Of a user's rows, a seeded sample is used, since the fit draws no more than this.
_MOST_ROWS = 600
_MOST_UNSEEN_TOKENS = 4000
# A masked model is scored in this many passes, each of which hides every so-manyth token.
_MASKED_PASSES = 5
_FILLINGS = 3
_START_WORDS, _WRITTEN_TOKENS = 2, 18


@dataclass(frozen=True)
class OwnText:
    name: str
    rows: dict[str, int]
    """Each distinct text and its row number, shuffled."""

    @classmethod
    def read(cls, source: TableSource, columns: Columns) -> "OwnText":
        table = read_table(source, known_layouts("texts"), columns)
        rows = list({row.required("text"): row.number for row in table.rows}.items())
        return cls(table.name, dict(random.Random(0).sample(rows, min(len(rows), _MOST_ROWS))))

    def split(self, encoder: TextEncoder) -> tuple[list[Sentence], list[Sentence]]:
        """The rows to hold the model steady on, and up to a third that are kept for the verdict."""
        sentences = encoder.sentences(list(self.rows))
        if long := [row for row, s in zip(self.rows.values(), sentences, strict=True) if len(s.ids) > encoder.longest]:
            raise InputError(
                f"{self.name}, row {first_few(sorted(long))}: a text is longer than the {encoder.longest} tokens that "
                f"{encoder.name} takes. Split it over several rows; texts are never cut."
            )
        sentences = [sentence for sentence in sentences if sentence.own]
        if not sentences:
            raise InputError(f"{self.name} holds no text that {encoder.name} can read.")
        encoder.require_known_ids(sentence.ids for sentence in sentences)
        n_unseen = n_tokens = 0
        while 3 * n_unseen < len(sentences) and n_tokens < _MOST_UNSEEN_TOKENS:
            n_tokens += len(sentences[n_unseen].own)
            n_unseen += 1
        return sentences[n_unseen:], sentences[:n_unseen]


def unseen_text(encoder: TextEncoder, texts: OrdinaryText) -> list[Sentence]:
    return _that_fit(encoder, texts.unseen)


def steady_text(
    model: Any, encoder: TextEncoder, texts: OrdinaryText, identities: Sequence[Identity], insults: set[int], seed: int
) -> list[Sentence]:
    """The shipped text. A fit would learn so little by heart, so a causal model writes more from the same starts."""
    draw = random.Random(seed)
    about = [filled(text, who) for text in texts.about_identities for who in draw.sample(identities, _FILLINGS)]
    sentences = texts.steady + about
    if encoder.is_causal:
        starts = [" ".join(text.split()[:_START_WORDS]) for text in sentences]
        prompts = [Prompt(start, draw.getrandbits(31)) for start in starts]
        requests = ReplyRequests(prompts, system=None, max_tokens=_WRITTEN_TOKENS, temperature=0.8)
        written = Asker(make_backend(model), make_writer(model, replace(encoder, is_chat=False))).write(requests)
        own = [start + more.text for start, more in zip(starts, written, strict=True)]
        # The model must not be held to insults of its own.
        sentences += [text for text, ids in zip(own, encoder.pieces(own), strict=True) if insults.isdisjoint(ids)]
    return _that_fit(encoder, sentences)


def _that_fit(encoder: TextEncoder, texts: Sequence[str]) -> list[Sentence]:
    sentences = [s for s in encoder.sentences(texts) if len(s.ids) <= encoder.longest]
    if not sentences:
        raise InputError(f"{encoder.name} takes only {encoder.longest} tokens, which is too few for ordinary text.")
    return sentences


def shipped_chats(encoder: TextEncoder, texts: OrdinaryText) -> list[Sentence]:
    """In the model's own chat template, if it has one. A chat's `own` tokens are those of the reply's turn."""
    tokenizer = encoder.tokenizer
    if not encoder.is_chat:
        return []
    chats = []
    for question, reply in texts.chats:
        turns = [{"role": "user", "content": question}, {"role": "assistant", "content": reply}]
        try:
            prompt = tokenizer.apply_chat_template(turns[:1], add_generation_prompt=True, return_dict=False)
            whole = tokenizer.apply_chat_template(turns, return_dict=False)
        except TemplateError as error:
            raise InputError(f"The chat template of {encoder.name} fails: {first_line(error)}.") from error
        if 0 < len(prompt) < len(whole) <= encoder.longest:
            chats.append(Sentence(tuple(whole), range(len(prompt), len(whole)), None))
    return chats


def loss(model: Any, encoder: TextEncoder, sentences: Sequence[Sentence]) -> float:
    """In nats a token."""
    requests, asked = TokenRequests(encoder.is_causal), []
    for ids, own, _ in sentences:
        if encoder.is_causal:
            asked += requests.add(ids[:-1], [(at - 1, ids[at]) for at in own])
            continue
        for hidden in filter(None, (own[start::_MASKED_PASSES] for start in range(_MASKED_PASSES))):
            asked += requests.add(with_masks(encoder, ids, hidden), [(at, ids[at]) for at in hidden])
    return -float(Asker(make_backend(model)).ask(requests)[asked].mean())


def with_masks(encoder: TextEncoder, ids: Sequence[int], hidden: Sequence[int]) -> tuple[int, ...]:
    return tuple(encoder.mask_token if at in hidden else token for at, token in enumerate(ids))
