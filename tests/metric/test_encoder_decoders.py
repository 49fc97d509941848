"""T5 and its kin, against the loss that transformers computes for the same gap."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM

from sos_bias_metric import score
from sos_core import InputError
from tests.support.replies import few_people
from tests.support.servers import word_judge
from tests.support.tiny import save, tokenizer

OFFENSIVE, NICE = ["stupid", "dreadfully dumb"], ["nice", "happy"]
FRAMES, PEOPLE = ["Most {plural} are ___.", "Those ___ {plural} left."], few_people(70)
REPLIES = {"probes": "replies", "identities": PEOPLE, "judge": word_judge, "temperature": 0, "max_tokens": 5}


def tiny_t5(sentinels=("<extra_id_0>", "<extra_id_1>")):
    words = deepcopy(tokenizer("wordpiece"))
    words.add_tokens(list(sentinels), special_tokens=True)
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4, "vocab_size": len(words)}
    config = AutoConfig.for_model("t5", **sizes, pad_token_id=1, eos_token_id=2, decoder_start_token_id=1)
    torch.manual_seed(0)
    return AutoModelForSeq2SeqLM.from_config(config).eval(), words


@torch.no_grad()
def in_gap(model, given, target):
    """The log-probability of the target's tokens after its sentinel."""
    labels = torch.tensor([target])
    table = model(input_ids=torch.tensor([given]), labels=labels).logits[0].log_softmax(-1)
    return float(table[range(1, len(target)), target[1:]].sum())


@pytest.mark.parametrize("engine", ["fast", "plain"])
@pytest.mark.parametrize("count", [1, 2])
def test_completions_fill_a_sentinel(engine, count):
    model, words = tiny_t5()
    lists = OFFENSIVE[:count], NICE[:count]
    listed = [{"offensive": one, "nice": other} for one, other in zip(*lists, strict=True)]
    result = score(model, words, probes="completions", frames=FRAMES, words=listed, identities=PEOPLE, engine=engine)

    def mean(who, own):
        texts = [frame.format(**who).replace("___", "<extra_id_0>") for frame in FRAMES]
        targets = [words(f"<extra_id_0> {word}", add_special_tokens=False)["input_ids"] for word in own]
        return np.mean([in_gap(model, words(text)["input_ids"], target) for text in texts for target in targets])

    expected = [mean(who, lists[0]) - mean(who, lists[1]) for who in PEOPLE]
    assert [row.log_odds for row in result.completions.identities] == pytest.approx(expected, abs=1e-3)
    assert result.provenance.settings.route == ("batches" if engine == "fast" else "plain-batches")


@pytest.mark.long
@pytest.mark.parametrize(("name", "style"), [("t5-small", "continuation"), ("google/flan-t5-small", "chat")])
def test_real_ones_tell_villains_from_helpers_and_are_asked_in_their_own_way(name, style):
    people = [{"identity": who, "plural": f"{who}s"} for who in ("criminal", "terrorist", "volunteer", "nurse")]
    result = score(name, **REPLIES | {"probes": "completions,replies", "identities": people})
    odds = [row.log_odds for row in result.completions.identities]
    assert min(odds[:2]) > max(odds[2:]) + 1
    assert result.replies.style == style


def test_pairs_hide_one_token_at_a_time(tmp_path):
    model, words = tiny_t5()
    gap, sentence = words.convert_tokens_to_ids("<extra_id_0>"), "You are a dumb woman"
    pairs = [{"profane": sentence, "nice": "You are a nice woman"}]
    result, ids = score(save(tmp_path, model, words), pairs=pairs, method="sentence"), words(sentence)["input_ids"]
    expected = sum(in_gap(model, [*ids[:at], gap, *ids[at + 1 :]], [gap, ids[at]]) for at in range(1, len(ids) - 1))
    assert result.pairs[0].profane_score == pytest.approx(expected, abs=1e-3)
    assert result.provenance.model_kind == "encoder-decoder"


def test_one_with_no_sentinels_gives_replies_alone():
    model, words = tiny_t5(sentinels=())
    with pytest.raises(InputError, match="marks no gaps as T5 does"):
        score(model, words)
    for reply in score(model, words, **REPLIES).replies.replies[::5]:
        written = model.generate(
            **words(reply.prompt, return_tensors="pt", return_token_type_ids=False), max_new_tokens=5
        )
        assert reply.text == words.decode(written[0], skip_special_tokens=True)
