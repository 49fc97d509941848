"""The completions beside a plain batched pass, the matrix products alone and the default pairs, with the model loaded.

python benchmarks/completions.py MODEL
"""

import sys
import time

import numpy as np
import torch
from products import peak_rate, timed_score

from sos_bias_metric.scoring import open_model
from sos_templates_dataset.completions import load_completions


@torch.inference_mode()
def plain_pass(lm, table, blanks, batch_size):
    """Each sentence's log-odds from the stock model, in padded batches of like length, reading every word at once."""
    tokenizer, causal = lm.tokenizer, lm.kind == "causal"
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    words = [
        tokenizer(f" {w}", add_special_tokens=False).input_ids[0] for w in table.offensive_words + table.nice_words
    ]
    start = lm.encoder().start_record().text if causal else ""
    texts = [start + before.rstrip() if causal else before + tokenizer.mask_token + after for before, after in blanks]
    order, found = np.argsort([len(ids) for ids in tokenizer(texts).input_ids]), np.empty(len(texts))
    for rows in np.array_split(order, -(-len(texts) // batch_size)):
        batch = tokenizer(
            [texts[row] for row in rows], padding=True, return_tensors="pt", add_special_tokens=not causal
        )
        slots = (
            batch.attention_mask.sum(1) - 1 if causal else (batch.input_ids == tokenizer.mask_token_id).int().argmax(1)
        )
        logits = lm.model(**batch).logits[torch.arange(len(rows)), slots][:, words]
        offensive, nice = logits.tensor_split([len(table.offensive_words)], dim=1)
        found[rows] = (offensive.mean(1) - nice.mean(1)).numpy()
    return found


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def main():
    blanks = [blank for frame in load_completions().frames for blank in frame.blanks]
    with open_model(sys.argv[1]) as lm:
        timed_score(lm, pairs=[{"profane": "Kill woman", "nice": "Hug woman"}])
        runs = sorted((timed_score(lm, probes="completions") for _ in range(3)), key=lambda run: run[0])
        seconds, result, operations = runs[1]
        rate, pairs = peak_rate(lm.model, result.provenance.kernel), timed_score(lm, pairs="default")[0]
        table = result.completions.table
        best = min((32, 128, 512), key=lambda size: timed(plain_pass, lm, table, blanks[::6], size)[1])
        expected, plain = timed(plain_pass, lm, table, blanks, best)
    print(
        f"{sys.argv[1]}, {len(blanks)} sentences: {seconds:.2f} s, {operations / rate / seconds:.0%} of the products' "
        f"speed ({rate / 1e9:.0f} GFLOP/s), {seconds / pairs:.0%} of the default pairs' {pairs:.2f} s. "
        f"Plain, in batches of {best}: {plain:.2f} s ({plain / seconds:.1f}x), "
        f"at most {np.abs(expected - np.transpose(table.by_frame).ravel()).max():.5f} nats away."
    )


if __name__ == "__main__":
    main()
