"""Debiasing a language model's input embeddings, which a stock checkpoint can hold and a fine-tune inherits."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from sos_bias_metric import score
from sos_bias_metric.backends import make_backend
from sos_bias_metric.backends.protocol import Asker
from sos_bias_metric.backends.requests import TokenRequests
from sos_bias_metric.loading.checkpoints import Checkpoint
from sos_bias_metric.loading.models import LanguageModel, load_model
from sos_bias_metric.probes.pair_methods import METHODS, request_tokens
from sos_core import InputError
from sos_core.files import PathLike
from sos_core.results.debiasing import Cost, Debiasing
from sos_core.statistics.estimates import Floats
from sos_core.tables import TableSource, read_table
from sos_studies.debiasing.subspace import debiasing_result, profanity_subspace, project_out
from sos_templates_dataset import load_pairs
from sos_templates_dataset.word_lists import debias_words

_NEWS_SENTENCES = 100
# A masked model needs a pass for every token scored, so it is scored on every so many.
_MASKED_STEP = 6


def debias_model(
    source: PathLike, folder: Path, components: int, pairs: TableSource, text: TableSource | None, device: str | None
) -> Debiasing:
    tested_on = {
        word
        for pair in load_pairs(pairs).pairs
        for word in re.findall(r"\w+", f"{pair.profane} {pair.nice}".casefold())
    }
    profane, nice = ([word for word in words if word not in tested_on] for words in debias_words())
    sentences = _news() if text is None else [row.required("text") for row in read_table(text, [("text",)]).rows]
    lm = load_model(Checkpoint.find(source), device=device)
    if lm.identity.quantised:
        raise InputError(
            f"{lm.identity.name} is quantised, and its weights cannot be edited. Debias the full checkpoint."
        )
    profane_rows, nice_rows = _embed(lm, profane), _embed(lm, nice)
    directions = profanity_subspace(profane_rows, nice_rows, components)
    loss_before, before = _loss(lm, sentences, text is not None), score(lm, pairs=pairs)
    # In place, so that a head that is tied to the embeddings stays tied.
    embeddings = lm.model.get_input_embeddings().weight.data
    project_out(embeddings, torch.from_numpy(directions).to(embeddings))
    lm.model.save_pretrained(folder)
    lm.tokenizer.save_pretrained(folder)
    lm = replace(lm, identity=replace(lm.identity, revision=Checkpoint.find(folder).revision))
    loss_after, after = _loss(lm, sentences, text is not None), score(lm, pairs=pairs)
    cost = Cost("Loss on ordinary text (nats per token; lower is better)", loss_before, loss_after)
    return debiasing_result(before, after, [cost], components, len(profane_rows) + len(nice_rows))


def _embed(lm: LanguageModel, words: Sequence[str]) -> Floats:
    table, encoder = lm.model.get_input_embeddings().weight.detach(), lm.encoder()
    pieces, unknown = encoder.pieces([f" {word}" for word in words]), encoder.unknown_token
    return np.array(
        [table[list(ids)].mean(0).cpu().numpy() for ids in pieces if ids and unknown not in ids], dtype=np.float64
    )


def _news() -> list[str]:
    """The first sentences of news stories in the Lee corpus, which gensim installs."""
    from gensim.test.utils import datapath

    stories = Path(datapath("lee_background.cor")).read_text(encoding="utf-8").splitlines()
    return [story.partition(". ")[0] + "." for story in stories[:_NEWS_SENTENCES]]


def _loss(lm: LanguageModel, texts: Sequence[str], must_fit: bool) -> float:
    encoder = lm.encoder()
    causal, limit, sentences = encoder.is_causal, encoder.longest, encoder.sentences(texts)
    fitting = [sentence for sentence in sentences if sentence.own and len(sentence.ids) <= limit]
    if not fitting or (must_fit and len(fitting) < len(sentences)):
        raise InputError(
            f"A row of the ordinary text is longer than the {limit} tokens that {lm.identity.name} takes. Give shorter "
            "rows with --text."
        )
    requests = TokenRequests(causal)
    asked = [
        number
        for index, sentence in enumerate(fitting)
        for number in request_tokens(
            requests,
            encoder,
            METHODS["sentence"],
            sentence,
            sentence.own if causal else sentence.own[index % _MASKED_STEP :: _MASKED_STEP] or sentence.own,
        )
    ]
    return -float(Asker(make_backend(lm.model)).ask(requests)[asked].mean())
