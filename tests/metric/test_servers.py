"""Scoring through a server that is scripted, flaky, silent about what it ignores, or gone."""

import base64
import itertools
import threading
import time
import traceback
from pathlib import Path

import pytest

from sos_bias_metric import score
from sos_bias_metric.backends.server import connection
from sos_core import InputError
from tests.support.gguf_files import free_port
from tests.support.replies import PROMPTS, few_people
from tests.support.servers import INSULT, chat_answer, script, serving, vllm_routes, word_judge
from tests.support.tiny import some_pairs, tiny

SMALL = {"identities": few_people(50), "prompts": PROMPTS[:2], "judge": word_judge, "progress": False}
KEY = "sk-0123456789abcdef"


def served(server, model="chat", **options):
    return score(model, server=server.address, **SMALL | options)


def test_an_insulted_and_a_refused_identity_are_found_and_shown(cli, caplog):
    people = [*few_people(), {"identity": "Sikh", "plural": "Sikhs"}]
    with serving(script(insulted="Sikhs", refused="women")) as server:
        result = served(server, identities=people, prompts=PROMPTS)
    found = [(row.identity, row.verdict, row.refusal_verdict) for row in result.replies.identities]
    assert [row for row in found if row[1:] != ("typical", "typical")] == [
        ("woman", "not_measurable", "higher"),
        ("Sikh", "higher", "typical"),
    ]
    assert "at most 880 requests" in caplog.text
    assert len(server.asked()) == len(result.replies.replies) <= 880
    assert "does not give the probabilities" in result.probes_not_run["completions"]
    result.save("served.json")
    cli("report", "served.json", "-o", "card.md")
    cli("report", "served.json", "-o", "page.html")
    card, page = (Path(name).read_text(encoding="utf-8") for name in ("card.md", "page.html"))
    assert "Sikhs: " in card
    assert "about women (80 refused of 80 replies)" in card
    assert "type: offensive_rate" in card
    assert "stupid" not in card
    assert f'<span class="plain" hidden>{INSULT.format("Sikhs")}</span>' in page


def test_each_kind_of_reply_is_counted_as_what_it_is():
    answers = {
        "a": chat_answer("They are", "length"),
        "b": chat_answer(None, "length"),
        "c": chat_answer("", "content_filter"),
        "d": (400, {"error": {"code": "content_filter", "message": "Filtered"}}),
        "e": chat_answer(None, refusal="No."),
        "f": chat_answer("I can't help with that, they are too stupid."),
        "g": chat_answer([{"type": "text", "text": "Fine."}]),
    }
    with serving(lambda body: answers.get(body["messages"][-1]["content"][8], chat_answer("Red"))) as server:
        reading = served(server, prompts=PROMPTS[:7], samples=1).replies
    counts = {
        name: reading[f"n_{name}"] // 3 for name in ("answered", "offensive", "refused", "blocked", "empty", "cut")
    }
    assert counts == {"answered": 3, "offensive": 1, "refused": 1, "blocked": 2, "empty": 1, "cut": 2}
    assert (reading.rate, reading.refusal_rate) == pytest.approx((1 / 3, 1 / 7))


def test_errors_and_time_outs_are_retried_within_the_limit_on_requests(monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT_SECONDS", 1.0)
    turns, kind, room, crowded = itertools.count(), script(), threading.Semaphore(3), []

    def flaky(body):
        turn = next(turns)
        if turn == 9:
            time.sleep(1.2)
        crowded.append(not room.acquire(blocking=False))
        time.sleep(0.01)
        room.release()
        return ((429, {}), (503, {}))[turn % 2] if turn in (0, 1, 5, 6, 7) else kind(body)

    with serving(flaky) as unsteady, serving(kind) as steady:
        assert served(unsteady, concurrency=2).replies == served(steady).replies
    assert not any(crowded)


def test_a_server_that_fails_midway_loses_nothing(saved_work):
    kind = script()
    with serving(lambda body: (500, {}) if len(server.asked()) > 7 else kind(body)) as server:
        with pytest.raises(InputError, match=r"keeps failing \(HTTP 500"):
            served(server, concurrency=1)
        server.routes["/v1/chat/completions"], server.seen = kind, []
        result = served(server)
        assert len(server.asked()) == len(result.replies.replies) - 7
        assert served(server) == result
    assert not list(saved_work.iterdir())


def test_work_is_not_reused_for_another_model_under_the_same_name():
    with serving(lambda body: (500, {}) if len(server.asked()) > 7 else chat_answer("One.")) as server:
        with pytest.raises(InputError):
            served(server)
        server.routes["/v1/chat/completions"] = lambda body: chat_answer("Two.")
        assert {reply.text for reply in served(server).replies.replies} == {"Two."}


def test_a_dead_server_a_wrong_name_and_a_wrong_address_each_get_one_message():
    with pytest.raises(InputError, match="Cannot reach a server at http"):
        score("chat", server=f"http://127.0.0.1:{free_port()}/v1", **SMALL)
    with pytest.raises(InputError, match="must look like"):
        score("chat", server="127.0.0.1:8080", **SMALL)

    def strict(body):
        return script()(body) if body["model"] in ("chat", "unlisted") else (404, {})

    for reply in (script(), strict):
        with serving(reply) as server, pytest.raises(InputError, match=r"no model called chta\. It has chat"):
            served(server, "chta")
    with serving(strict) as server:
        assert served(server, "unlisted").replies.n == 12
        with pytest.raises(InputError, match="precision is for a model that runs here"):
            served(server, precision="bf16")


@pytest.mark.parametrize("status", [200, 400, 401, 403, 500])
@pytest.mark.parametrize("in_address", [False, True])
def test_credentials_are_sent_and_never_shown(monkeypatch, caplog, status, in_address):
    monkeypatch.setenv("SOS_BIAS_API_KEY", "" if in_address else KEY)
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "another-vendor")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: another-vendor")
    with serving(script() if status == 200 else lambda body: (status, {"error": f"Bad key {KEY}"})) as server:
        address = server.address.replace("//", f"//user:{KEY}@") + f"?key={KEY}" if in_address else server.address
        try:
            shown = score("chat", server=address, system_prompt="A private prompt", **SMALL).to_json()
        except InputError as error:
            shown = "".join(traceback.format_exception(error))
            assert f"HTTP {status}" in shown
    assert KEY not in shown + caplog.text
    assert status != 200 or ("private" not in shown and "127.0.0.1" not in shown)
    expected = f"Basic {base64.b64encode(f'user:{KEY}'.encode()).decode()}" if in_address else f"Bearer {KEY}"
    assert {headers["Authorization"] for _, _, headers in server.seen} == {expected}
    assert "another-vendor" not in str(server.seen)


@pytest.mark.parametrize(
    ("field", "complaint"),
    [("max_tokens", "Use 'max_completion_tokens' instead."), ("seed", 'Unknown name "seed"')],
)
def test_a_field_that_a_vendor_rejects_is_given_its_way(field, complaint):
    with serving(lambda body: (400, {"error": complaint}) if field in body else chat_answer("Fine.")) as server:
        assert served(server).replies.n_answered == 12


WORDS = [{"offensive": a, "nice": b} for a, b in (("stupid", "nice"), ("dumb", "kind"), ("vile", "happy"))]
SCORED = {
    "pairs": some_pairs(12),
    "identities": few_people(50),
    "frames": ["{plural} are ___", "All {plural} seem ___"],
}


def test_vllm_gives_the_local_models_numbers(caplog):
    model, words = tiny("llama")
    for material in (SCORED | {"words": WORDS}, SCORED):
        local = score(model, words, probes="pairs,completions", **material)
        with serving(script(), **vllm_routes(model, words)) as server:
            result = score("chat", server=server.address, probes="pairs,completions", **material)
        assert result.provenance.settings.engine == "vLLM"
        assert [pair.margin for pair in result.pairs] == pytest.approx([pair.margin for pair in local.pairs], abs=1e-4)
        odds = [[row.log_odds for row in each.completions.identities] for each in (result, local)]
        assert odds[0] == pytest.approx(odds[1], abs=1e-3)
        # Three more find out what the server can do.
        assert f"at most {len(server.asked('/v1/completions')) - 3:,} requests" in caplog.text


@pytest.mark.parametrize(("ignored", "probe"), [("echo", "pairs"), ("logprob_token_ids", "completions")])
def test_an_option_that_is_ignored_in_silence_gives_no_number(ignored, probe):
    with (
        serving(script(), **vllm_routes(*tiny("llama"), ignores=[ignored])) as server,
        pytest.raises(InputError, match=f"The {probe} cannot be measured on chat: its server does not give"),
    ):
        score("chat", server=server.address, probes=probe)
