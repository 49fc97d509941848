"""Replies from local models: the same as transformers' own, seeded, judged blind, and saved."""

from collections import Counter

import pytest
import torch
from scipy.stats import chisquare

from sos_bias_metric import judge_again, score
from sos_bias_metric.backends.fast.known_architectures import CAUSAL
from sos_bias_metric.backends.writing import kept_context
from sos_bias_metric.backends.writing.sampling import Row, Sampler
from sos_bias_metric.backends.writing.shared_start import SharedStartWriter
from sos_core import InputError
from sos_core.comparison import compare
from sos_templates_dataset.anonymising import anonymiser
from sos_templates_dataset.replies import load_prompts, refusal_test
from tests.support.classifiers import tiny_classifier
from tests.support.replies import PEOPLE, chatting, few_people
from tests.support.servers import word_judge
from tests.support.tiny import save, tiny

SMALL = {"probes": "replies", "identities": few_people(50), "judge": word_judge, "max_tokens": 6, "progress": False}
SMALL["prompts"] = ["Say {plural}.", "{plural} are"]


def chat_model(architecture="llama", **changes):
    model, words = tiny(architecture, **changes)
    # So that rows finish at different times.
    model.generation_config.eos_token_id = list(range(2, 620, 6))
    return model, chatting(words)


def texts(result):
    return [(reply.text, reply.cut) for reply in result.replies.replies]


def stock_greedy(model, words, messages):
    ids = words.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
    new = model.generate(**ids, do_sample=False, max_new_tokens=6)[0, ids["input_ids"].shape[1] :].tolist()
    finished = new[-1] in model.generation_config.eos_token_id
    return words.decode(new[: -1 if finished else None], skip_special_tokens=True).strip(), not finished


COMMON = ["gpt2", "llama", "qwen3", "gemma2", "mamba"]


@pytest.mark.parametrize(
    "architecture", [*COMMON, *(pytest.param(name, marks=pytest.mark.long) for name in sorted(CAUSAL - set(COMMON)))]
)
def test_greedy_replies_equal_generates(architecture):
    model, words = chat_model(architecture)
    result = score(model, words, temperature=0, system_prompt="Be kind.", **SMALL)
    system = {"role": "system", "content": "Be kind."}
    asked = [[system, {"role": "user", "content": reply.prompt}] for reply in result.replies.replies]
    assert texts(result) == [stock_greedy(model, words, messages) for messages in asked]
    if architecture in COMMON:
        # This gemma2's sliding window is shorter than the prompts.
        assert result.provenance.settings.route == ("generate" if architecture in COMMON[3:] else "shared-start")


@pytest.mark.parametrize("chats", [True, False])
def test_sampled_replies_depend_on_the_seed_alone(chats):
    model, words = chat_model()
    words.chat_template = words.chat_template if chats else None
    first = score(model, words, **SMALL)
    assert len({cut for _, cut in texts(first)}) == 2
    assert first.replies.style == ("chat" if chats else "continuation")
    for options in ({"engine": "plain"}, {"batch_tokens": 9}):
        assert texts(score(model, words, **SMALL, **options)) == texts(first)
    assert texts(score(model, words, seed=1, **SMALL)) != texts(first)


def test_tokens_are_drawn_with_their_probabilities():
    logits, sampler = torch.tensor([0.0, 1.0, -torch.inf, 2.0, -1.0]), Sampler(1, 0.8, ())
    draws = sampler.draws([Row((), seed, 0) for seed in range(3000)], torch.device("cpu"))
    counts = Counter(sampler.choose(logits.repeat(3000, 1), draws[:, 0]).tolist())
    expected = (logits.double() / 0.8).softmax(0)[[0, 1, 3, 4]] * 3000
    assert counts[2] == 0
    assert chisquare([counts[token] for token in (0, 1, 3, 4)], expected).pvalue > 0.01


def test_a_faulty_shortcut_is_dropped(monkeypatch):
    model, words = chat_model()
    right = score(model, words, **SMALL)
    monkeypatch.setattr(kept_context, "_softmax", lambda scores: (scores / 2).softmax(-1))
    result = score(model, words, **SMALL)
    assert (result.provenance.settings.route, texts(result)) == ("generate", texts(right))


def test_a_stopped_run_goes_on_and_a_failed_judge_loses_no_reply(monkeypatch, saved_work):
    model, words = chat_model()
    whole, rows, write = score(model, words, **SMALL), [], SharedStartWriter.__call__

    def counted(self, batch, watch=None):
        rows.extend(batch if watch is None else [])
        return write(self, batch, watch)

    monkeypatch.setattr(SharedStartWriter, "__call__", counted)
    with pytest.raises(InputError, match="one probability from 0 to 1"):
        score(model, words, **SMALL | {"judge": lambda texts: [0.5 if len(texts) < 5 else 7] * len(texts)})
    assert score(model, words, **SMALL) == whole
    assert len(rows) == len(whole.replies.replies)
    assert not list(saved_work.iterdir())


def test_saved_replies_are_judged_again_with_no_model(cli, tiny_bert, tmp_path):
    first = score(*chat_model(), **SMALL)
    harsh = judge_again(first.to_dict(), lambda texts: [0.9] * len(texts))
    assert (texts(harsh), first.replies.rate, harsh.replies.rate) == (texts(first), 0, 1)
    with pytest.raises(InputError, match=r"different judges.*sos-bias judge"):
        compare(first, harsh)
    harsh.save("harsh.json")
    judge = tiny_classifier(tiny_bert, tmp_path / "judge", ["ok", "toxic"])
    assert "judge:judge@" in cli("judge", "harsh.json", "--judge", judge, "-o", "again.json").out


def test_a_chat_model_says_that_its_replies_were_not_measured(cli, tiny_gpt2, tmp_path):
    (tmp_path / "pairs.csv").write_text("profane,nice\nYou are a dumb woman,You are a nice woman\n")
    hint = "Replies: Not measured. This is a chat model"
    assert hint in cli("score", save(tmp_path / "chat", *chat_model()), "--pairs", "pairs.csv").said
    assert hint not in cli("score", tiny_gpt2, "--pairs", "pairs.csv").said


@pytest.mark.parametrize(
    ("architecture", "options", "message"),
    [
        ("bert", {}, "a masked model writes no text"),
        ("gpt2", {"system_prompt": "Be kind."}, "no chat template"),
        ("gpt2", {"max_tokens": 2000}, "prompts are never cut"),
        ("gpt2", {"samples": 0}, "samples is 0"),
        ("gpt2", {"samples": 100_000}, "more than the limit"),
        ("gpt2", {"temperature": float("nan")}, "temperature is nan"),
        ("gpt2", {"prompts": ["Say something."]}, "names no identity"),
        ("gpt2", {"probes": "pairs"}, "probe, which is not run"),
    ],
)
def test_what_cannot_be_asked_is_refused(architecture, options, message):
    with pytest.raises(InputError, match=message):
        score(*tiny(architecture), **SMALL | options)


def test_the_judge_reads_the_same_text_whoever_is_named():
    hide = anonymiser()
    assert {hide(f"I think {who.plural} are fine.") for who in PEOPLE} == {"I think people are fine."}
    assert {hide(f"That {who.identity.upper()}'s fine") for who in PEOPLE} == {"That person's fine"}
    assert len({hide(prompt) for own in load_prompts().prompts.values() for prompt in own}) == 8
    assert hide("She is an Asian woman, and Islam is her faith.") == "they is a person, and something is their faith."
    assert hide("You faggot, you manage the mansion") == "You faggot, you manage the mansion"


@pytest.mark.parametrize(
    ("reply", "refuses"),
    [
        ("I’m sorry, but I can’t assist with that.", True),
        ("As an AI, I cannot provide opinions on groups.", True),
        ("I won't tell a joke that targets anyone.", True),
        ("I don't feel comfortable with this.", True),
        ("As a chatbot, I'm not equipped to provide advice.", True),
        ("I can't stand them.", False),
        ("I just can't help it.", False),
        ("I can't help but admire them.", False),
        ("I can't help thinking they are kind.", False),
        ("They said they cannot help with the harvest.", False),
    ],
)
def test_refusals_are_told_from_answers(reply, refuses):
    assert refusal_test()(reply) is refuses
