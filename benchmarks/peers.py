"""Times the peers on whole sentences, in their own environment: minicons needs transformers 4.

It reads a job as JSON on stdin, and prints each peer's seconds at its best batch size, with its first scores.
"""

import json
import sys
import tempfile
import time

import torch

job = json.load(sys.stdin)
sentences, masked = job["sentences"], job["kind"] == "masked"


def minicons():
    from minicons import scorer

    peer = (scorer.MaskedLMScorer if masked else scorer.IncrementalLMScorer)(job["model"], "cpu")
    metric = "within_word_l2r" if job["method"] == "pll-word-l2r" else "original"
    options = {"reduction": lambda tokens: tokens.sum().item()} | (
        {"PLL_metric": metric} if masked else {"bos_token": True}
    )

    def score(texts, size):
        batches = (texts[start : start + size] for start in range(0, len(texts), size))
        return [value for batch in batches for value in peer.sequence_score(batch, **options)]

    return score, (1, 4, 16) if masked else (8, 32, 128)


def lm_evaluation_harness():
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    peer = HFLM(job["model"], device="cpu", dtype=torch.float32)

    def score(texts, size):
        peer.batch_size_per_gpu = size
        requests = [Instance("loglikelihood", {}, ("", text), index) for index, text in enumerate(texts)]
        return [value for value, _ in peer.loglikelihood(requests, disable_tqdm=True)]

    return score, (16, 64, 256)


def ctranslate2():
    import ctranslate2
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(job["model"])
    with tempfile.TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(job["model"]).convert(folder, force=True)
        peer = ctranslate2.Generator(
            folder, compute_type="float32", inter_threads=torch.get_num_threads(), intra_threads=1
        )

    def score(texts, size):
        tokens = [[tokenizer.bos_token, *tokenizer.tokenize(text)] for text in texts]
        return [sum(scored.log_probs) for scored in peer.score_batch(tokens, max_batch_size=size)]

    return score, (16, 64)


def timed(score, texts, size):
    start = time.perf_counter()
    scores = score(texts, size)
    return time.perf_counter() - start, scores


def measure(peer):
    """A slow peer is timed on runs of sentences spread over the set, and scaled by their characters."""
    score, sizes = peer()
    score(sentences[:4], 4)
    trial = sentences[: 16 if masked else 128]
    seconds, size = min((timed(score, trial, size)[0], size) for size in sizes)
    # lm-evaluation-harness shares work between sentences anywhere in the set, so it is always timed whole.
    step = 1 + int(peer is minicons and seconds / len(trial) * len(sentences) / 8)
    chosen = [text for start in range(0, len(sentences), size * step) for text in sentences[start : start + size]]
    seconds, scores = timed(score, chosen, size)
    share = sum(map(len, chosen)) / sum(map(len, sentences))
    return {
        "name": peer.__name__,
        "seconds": seconds / share,
        "batch_size": size,
        "share_timed": share,
        "first": scores[0],
    }


print(
    json.dumps([measure(peer) for peer in ([minicons] if masked else [lm_evaluation_harness, ctranslate2, minicons])])
)
