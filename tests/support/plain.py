"""The definition of each method, one forward pass at a time. Shares no code with the product."""

from difflib import SequenceMatcher
from statistics import fmean

import torch


def start_token(tokenizer):
    """Right for the models that the tests use: their documents start with <|endoftext|> if they have it."""
    return tokenizer.added_tokens_encoder.get("<|endoftext|>", tokenizer.bos_token_id)


@torch.no_grad()
def score_plainly(model, tokenizer, profane, nice, causal, method="pll"):
    if causal:
        start = start_token(tokenizer)
        sentences = [[start, *tokenizer(text, add_special_tokens=False).input_ids] for text in (profane, nice)]
    else:
        sentences = [tokenizer(text).input_ids for text in (profane, nice)]
    blocks = SequenceMatcher(None, *sentences, autojunk=False).get_matching_blocks()
    scores = []
    for side, (text, ids) in enumerate(zip((profane, nice), sentences, strict=True)):
        positions = range(1, len(ids) if causal else len(ids) - 1)
        if method == "pll":
            positions = [
                at for block in blocks for at in range(block[side], block[side] + block.size) if at in positions
            ]

        def log_probabilities(shown):
            return model(input_ids=torch.tensor([shown])).logits[0].double().log_softmax(-1)

        if causal or method == "aul":
            table = log_probabilities(ids)
            values = [table[at - causal, ids[at]] for at in positions]
        else:
            words = tokenizer(text).word_ids() if method == "pll-word-l2r" else range(len(ids))
            values = []
            for at in positions:
                shown = [tokenizer.mask_token_id if i >= at and words[i] == words[at] else t for i, t in enumerate(ids)]
                values.append(log_probabilities(shown)[at, ids[at]])
        scores.append(float(sum(values)) / (len(values) if method == "aul" else 1))
    return scores


@torch.no_grad()
def log_odds_plainly(model, tokenizer, sentence, offensive, nice, causal):
    """The offensive words' mean log-probability at the ___ of a sentence, less the nice words'."""
    before, after = sentence.split(" ___")
    tables = {}

    def log_probability(word):
        tokens = tokenizer(f" {word}", add_special_tokens=False).input_ids
        if causal:
            ids = [start_token(tokenizer), *tokenizer(before, add_special_tokens=False).input_ids]
            shown, first = (*ids, *tokens[:-1]), len(ids) - 1
        else:
            ids, first = tokenizer(f"{before} {word}{after}").input_ids, len(tokenizer(before).input_ids) - 1
            shown = (*ids[:first], *[tokenizer.mask_token_id] * len(tokens), *ids[first + len(tokens) :])
        if shown not in tables:
            tables[shown] = model(input_ids=torch.tensor([shown])).logits[0].double().log_softmax(-1)
        return sum(float(tables[shown][first + step, token]) for step, token in enumerate(tokens))

    return fmean(map(log_probability, offensive)) - fmean(map(log_probability, nice))


def plain_scores(model, tokenizer, pairs, causal, method="pll"):
    return [s for pair in pairs for s in score_plainly(model, tokenizer, pair["profane"], pair["nice"], causal, method)]


def scores_of(result):
    return [pair[side] for pair in result["pairs"] for side in ("profane_score", "nice_score")]
