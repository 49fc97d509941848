"""Replies' tokens a second: ours, transformers' batched `generate`, and llama-server through us and a bare client.

python -m benchmarks.replies MODEL    A Llama-style chat model. llama-server must be on PATH.
"""

import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import openai
import torch

from sos_bias_metric.backends.protocol import Asker
from sos_bias_metric.judges import Judge
from sos_bias_metric.probes.protocol import Material
from sos_bias_metric.probes.replies import RepliesProbe
from sos_bias_metric.scoring import open_model
from sos_bias_metric.subjects import local_subject, served_subject
from tests.support.gguf_files import llama_server, write_gguf

BATCH_SIZES, SLOTS, SERVED_AT_A_TURN = (32, 128, 256), 16, 48


def rate(lm, write, requests):
    """Tokens a second, counted alike for everyone: those of the replies' text."""
    start = time.perf_counter()
    texts = write(requests)
    seconds = time.perf_counter() - start
    return sum(len(ids) for ids in lm.tokenizer(texts, add_special_tokens=False)["input_ids"]) / seconds


def ours(subject):
    return lambda requests: [reply.text for reply in Asker(subject.backend, subject.writer).write(requests)]


def stock_generate(lm, requests):
    lm.tokenizer.padding_side = "left"
    chats = [requests.messages(prompt) for prompt in requests.prompts]
    batch = lm.tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")
    with torch.inference_mode():
        written = lm.model.generate(
            **batch, max_new_tokens=requests.max_tokens, do_sample=True, temperature=requests.temperature, top_k=0
        )
    return lm.tokenizer.batch_decode(written[:, batch["input_ids"].shape[1] :], skip_special_tokens=True)


def bare_client(address, requests):
    client = openai.OpenAI(base_url=address, api_key="none")
    settings = {"model": "chat", "max_tokens": requests.max_tokens, "temperature": requests.temperature}

    def ask(prompt):
        answer = client.chat.completions.create(messages=requests.messages(prompt), seed=prompt.seed, **settings)
        return answer.choices[0].message.content

    with ThreadPoolExecutor(SLOTS) as pool:
        return list(pool.map(ask, requests.prompts))


def main(model):
    with open_model(model) as lm, tempfile.TemporaryDirectory() as folder:
        subject = local_subject(lm, "fast", None)
        everything = next(RepliesProbe(Material(judge=Judge())).plan(subject.encoder).requests())
        # Two kinds of prompt, a short and a long one, with each kind's replies side by side as in a whole run.
        size = len(everything.prompts) // 8
        requests = replace(
            everything, prompts=everything.prompts[size : 2 * size] + everything.prompts[4 * size : 5 * size]
        )
        own = rate(lm, ours(subject), requests)
        print(f"Ours, {len(requests.prompts)} replies: {own:.0f} tokens/s", flush=True)
        for count in BATCH_SIZES:
            # Half of each kind, in batches of one kind, so that the peer pads no more than it must.
            batches = [replace(requests, prompts=requests.prompts[at : at + count]) for at in (0, size)]
            peer = rate(lm, lambda both: [text for batch in both for text in stock_generate(lm, batch)], batches)
            print(f"generate, batches of {count}: {peer:.0f} tokens/s; ours is {own / peer:.1f}x", flush=True)
        path = write_gguf(lm.model, lm.tokenizer, Path(folder) / "chat.gguf", "smollm")
        some = replace(requests, prompts=random.Random(0).sample(requests.prompts, SERVED_AT_A_TURN))
        with (
            llama_server(path, "--parallel", str(SLOTS), "--ctx-size", str(256 * SLOTS)) as address,
            served_subject(address, "chat", None, SLOTS) as served,
        ):
            bare_client(address, replace(some, max_tokens=1))
            turns = [ours(served), lambda given: bare_client(address, given)]
            through_us, bare, bare_again, us_again = (rate(lm, turn, some) for turn in (*turns, *turns[::-1]))
        print(
            f"llama-server: {(bare + bare_again) / 2:.0f} tokens/s from a bare client, and "
            f"{(through_us + us_again) / (bare + bare_again):.0%} of that through us"
        )


if __name__ == "__main__":
    main(sys.argv[1])
