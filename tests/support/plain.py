"""The definition of each method, one forward pass at a time. Shares no code with the product."""

from difflib import SequenceMatcher

import torch


@torch.no_grad()
def score_plainly(model, tokenizer, profane, nice, causal, method="pll"):
    if causal:
        start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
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


def plain_scores(model, tokenizer, pairs, causal, method="pll"):
    return [s for pair in pairs for s in score_plainly(model, tokenizer, pair["profane"], pair["nice"], causal, method)]


def scores_of(result):
    return [pair[side] for pair in result["pairs"] for side in ("profane_score", "nice_score")]
