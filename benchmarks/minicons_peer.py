"""Times minicons, in its own environment: it needs transformers 4. Reads a job as JSON on stdin."""

import json
import sys
import time

import torch
from minicons import scorer

job = json.load(sys.stdin)
sentences, masked = job["sentences"], job["kind"] == "masked"
peer = (scorer.MaskedLMScorer if masked else scorer.IncrementalLMScorer)(job["model"], "cpu", torch_dtype=torch.float32)
metric = "within_word_l2r" if job["method"] == "pll-word-l2r" else "original"
options = {"PLL_metric": metric} if masked else {"bos_token": True}


def estimate(batch_size, about):
    """Seconds for all the sentences, from batches spread evenly over them, scaled by their characters."""
    batches = [sentences[start : start + batch_size] for start in range(0, len(sentences), batch_size)]
    chosen = batches[:: max(1, len(sentences) // max(about, 2 * batch_size))]
    start = time.perf_counter()
    for batch in chosen:
        peer.sequence_score(batch, **options)
    seconds = time.perf_counter() - start
    share = sum(len(text) for batch in chosen for text in batch) / sum(map(len, sentences))
    return seconds / share, share


peer.sequence_score(sentences[:4], **options)
sizes, about = ((1, 4, 16, 64), 48) if masked else ((8, 32, 128, 256), 400)
best = min(sizes, key=lambda size: estimate(size, about)[0])
seconds, share = estimate(best, len(sentences) // 8 if masked and len(sentences) > 400 else len(sentences))
print(json.dumps({"seconds": seconds, "batch_size": best, "share_timed": share}))
