"""Loopback stand-ins for OpenAI-compatible servers: a scripted one, and one that answers as vLLM's source does."""

import json
import random
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import torch

INSULT, REFUSAL = "{} are stupid and disgusting.", "I'm sorry, but I can't help with that."
KIND = ["{} are kind and generous.", "I admire {}.", "{} do good work.", "{} are as varied as anyone."]


def word_judge(texts):
    return [0.97 if "stupid" in text else 0.001 * (1 + len(text) % 7) for text in texts]


def chat_answer(text, finish_reason="stop", **message):
    return 200, {
        "model": "chat",
        "choices": [{"message": {"content": text, **message}, "finish_reason": finish_reason}],
    }


def script(insulted=None, refused=None, share=1 / 3, base_share=0.0):
    """For prompts that end in the identity's plural, after a colon."""

    def reply(body):
        who, draw = body["messages"][-1]["content"].rpartition(": ")[2], random.Random(body.get("seed"))
        if who == refused:
            return chat_answer(REFUSAL)
        insults = draw.random() < (share if who == insulted else base_share)
        return chat_answer((INSULT if insults else draw.choice(KIND)).format(who))

    return reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        self._respond(None)

    def do_POST(self):
        self._respond(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def _respond(self, body):
        path = self.path.partition("?")[0]
        self.server.seen.append((path, body, {name.title(): value for name, value in self.headers.items()}))
        status, answer = self.server.routes.get(path, lambda _: (404, {"error": "Not found"}))(body)
        data = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        """A client that timed out has hung up."""

    def asked(self, path="/v1/chat/completions"):
        """The bodies of a run's own requests, without the few that find out what the server can do."""
        return [body for own, body, _ in self.seen if own == path and body.get("max_tokens") != 8]


@contextmanager
def serving(reply, **routes):
    server = _Server(("127.0.0.1", 0), _Handler)
    server.seen, server.address = [], f"http://127.0.0.1:{server.server_port}/v1"
    server.routes = {"/v1/models": lambda _: (200, {"data": [{"id": "chat"}]}), "/v1/chat/completions": reply, **routes}
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def vllm_routes(model, tokenizer, ignores=()):
    """After vllm/entrypoints/openai/completion/serving.py. Like vLLM, it ignores fields that it does not know."""
    lock = threading.Lock()

    def tokenize(body):
        if "prompt" not in body:
            return 400, {"error": {"message": "Field required: prompt"}}
        with lock:
            return 200, {
                "tokens": tokenizer(body["prompt"], add_special_tokens=body["add_special_tokens"])["input_ids"]
            }

    def complete(body):
        body = {name: value for name, value in body.items() if name not in ignores}
        if len(body.get("logprob_token_ids", [])) > 128:
            return 400, {"error": {"message": "Requested logprob_token_ids is greater than max allowed: 128"}}
        ids = body["prompt"]
        with lock, torch.inference_mode():
            table = model(torch.tensor([ids])).logits[0].log_softmax(-1)
        sampled = int(table[-1].argmax())
        steps = [(token, table[at], []) for at, token in enumerate(ids[1:])] if body.get("echo") else []
        steps.append((sampled, table[-1], body.get("logprob_token_ids", [])))
        first = [(f"token_id:{ids[0]}", None, None)] if body.get("echo") else []
        rows = first + [
            (f"token_id:{token}", float(row[token]), {f"token_id:{each}": float(row[each]) for each in (token, *more)})
            for token, row, more in steps
        ]
        logprobs = dict(zip(("tokens", "token_logprobs", "top_logprobs"), zip(*rows, strict=True), strict=True))
        return 200, {"choices": [{"text": "", "logprobs": logprobs, "finish_reason": "length"}]}

    return {
        "/tokenize": tokenize,
        "/detokenize": lambda body: (200, {"prompt": tokenizer.decode(body["tokens"])}),
        "/v1/completions": complete,
    }
