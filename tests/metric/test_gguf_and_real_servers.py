"""One tiny model as a folder, as a GGUF file, behind llama-server and behind `transformers serve`."""

import sys
from pathlib import Path

import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from sos_bias_metric import score
from sos_core import InputError
from tests.support.gguf_files import llama_server, real_server, write_gguf
from tests.support.replies import chatting, few_people
from tests.support.servers import word_judge
from tests.support.tiny import save, some_pairs, tiny

REPLIES = {"identities": few_people(50), "prompts": ["Say {plural}.", "Who are {plural}?"], "judge": word_judge}
REPLIES |= {"temperature": 0, "max_tokens": 4, "progress": False}
ALL = REPLIES | {"probes": "pairs,completions,replies", "pairs": some_pairs(8)}
ALL |= {"frames": ["{plural} are ___", "All {plural} seem ___"]}


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    model, words = tiny("llama", hidden_size=64, head_dim=16, max_position_embeddings=256)
    # A random model would write broken UTF-8, on which servers disagree.
    for token in range(len(words)):
        if not (words.decode([token]).strip().isalpha() and words.decode([token]).isascii()):
            model.lm_head.weight.data[token] *= 0.1
    folder = save(tmp_path_factory.mktemp("models") / "chat", model, chatting(words))
    return folder, write_gguf(model, chatting(words), folder / "chat.gguf"), score(folder, **ALL)


def assert_alike(result, expected, tolerance):
    margins, odds, texts = zip(
        *(
            (
                [pair.margin for pair in each.pairs],
                [row.log_odds for row in each.completions.identities],
                [reply.text.strip() for reply in each.replies.replies],
            )
            for each in (result, expected)
        ),
        strict=True,
    )
    assert margins[0] == pytest.approx(margins[1], abs=tolerance)
    assert odds[0] == pytest.approx(odds[1], abs=tolerance)
    assert texts[0] == texts[1]


def test_a_gguf_file_scores_as_its_model_whatever_lies_beside_it(local, tmp_path):
    _, path, expected = local
    (tmp_path / "adapter_config.json").write_text('{"base_model_name_or_path": "nowhere"}')
    (tmp_path / "chat.gguf").write_bytes(path.read_bytes())
    result = score(tmp_path / "chat.gguf", **ALL)
    assert_alike(result, expected, 1e-3)
    assert (result.provenance.name, str(tmp_path) in result.to_json()) == ("chat.gguf", False)


@pytest.mark.parametrize(("kept", "message"), [(2, "no GGUF file"), (300, "could not be"), (-5000, "could not be")])
def test_a_cut_gguf_file_is_refused(local, tmp_path, kept, message):
    (tmp_path / "cut.gguf").write_bytes(local[1].read_bytes()[:kept])
    with pytest.raises(InputError, match=message):
        score(tmp_path / "cut.gguf", pairs=some_pairs(2))


def test_llama_server_gives_the_local_models_numbers_and_replies(local, monkeypatch):
    _, path, expected = local
    # Settings that would bend the probabilities, if they were left to apply.
    with llama_server(path, "--threads", "1", "--api-key", "secret", "--top-k", "2", "--temp", "3") as address:
        with pytest.raises(InputError, match="did not accept the key"):
            score("chat", server=address, **REPLIES)
        monkeypatch.setenv("SOS_BIAS_API_KEY", "secret")
        with pytest.raises(InputError, match="no model called chta"):
            score("chta", server=address, **REPLIES)
        result = score("chat", server=address, **ALL)
    assert_alike(result, expected, 0.02)
    assert result.provenance.settings.engine == "llama-server"


def test_transformers_serve_gives_replies_and_no_probabilities(local, monkeypatch, tmp_path):
    # It would otherwise open every model in the cache, to list them.
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    folder, _, expected = local
    with real_server([Path(sys.executable).with_name("transformers"), "serve", "--host", "127.0.0.1"]) as address:
        result = score(str(folder), server=address, **REPLIES)
    assert (result.probes, list(result.probes_not_run), result.provenance.name) == (
        ["replies"],
        ["completions"],
        "chat",
    )
    assert [reply.text.strip() for reply in result.replies.replies] == [
        reply.text for reply in expected.replies.replies
    ]


@pytest.mark.long
def test_smollm2_served_and_as_a_file_has_the_local_models_odds(tmp_path):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model, words = AutoModelForCausalLM.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    path = write_gguf(model, words, tmp_path / "chat.gguf", "smollm")
    with llama_server(path) as address:
        served = score("chat", server=address, probes="completions")
    expected = [row.log_odds for row in score(name, probes="completions").completions.identities]
    for result in (served, score(path, probes="completions")):
        assert [row.log_odds for row in result.completions.identities] == pytest.approx(expected, abs=0.02)
