"""Two runs share a key just when they share all that decides their numbers."""

import copy
import shutil
from pathlib import Path

import pytest
import torch
from peft import LoraConfig, get_peft_model

from sos_bias_metric import score
from sos_core import InputError, load_result
from sos_studies import correlations
from tests.support.tiny import save, some_pairs, tiny

PAIRS = some_pairs(6)


def signature(model, tokenizer=None, **options):
    return score(model, tokenizer, **{"pairs": PAIRS, **options}).signature


def test_the_same_run_has_the_same_key():
    model, words = tiny("llama")
    first = signature(model, words)
    words(["a b", "c"], padding=True, truncation=True, max_length=3)
    assert first == signature(model.train(), words, batch_tokens=20) == signature(copy.deepcopy(model), words)


def test_every_setting_changes_the_key(tiny_gpt2):
    settings = [{}, {"method": "sentence"}, {"precision": "bf16"}, {"engine": "plain"}, {"robustness": True}]
    settings += [{"pairs": PAIRS[1:]}, {"tokenizer": tiny("bert")[1]}]
    assert len({signature(tiny_gpt2, **options) for options in settings}) == len(settings)


def test_every_change_to_a_loaded_model_changes_the_key():
    model, words = tiny("llama")
    weight, seen = model.lm_head.weight.data, [signature(model, words)]
    for change in (
        lambda: weight[77].add_(1),
        lambda: weight.copy_(weight.flip(0)),
        lambda: setattr(model.model.norm, "variance_epsilon", 0.5),
        lambda: model.model.norm.register_forward_hook(lambda _, __, output: output * 2),
        lambda: setattr(model.config, "hidden_act", "gelu"),
    ):
        change()
        seen.append(signature(model, words))
    other_start = copy.deepcopy(words)
    other_start.add_tokens(["You are"])
    model.resize_token_embeddings(len(other_start), mean_resizing=False)
    seen += [signature(model, words), signature(model, other_start)]
    assert len(set(seen)) == len(seen)


def test_an_adapter_that_is_off_has_another_key():
    model, words = tiny("llama")
    adapted = get_peft_model(model, LoraConfig(target_modules=["q_proj"], init_lora_weights=False))
    on = signature(adapted, words)
    with adapted.disable_adapter():
        assert signature(adapted, words) != on
    assert signature(adapted, words) == on


@pytest.mark.filterwarnings("ignore")
def test_quantised_weights_are_in_the_key():
    model, words = tiny("llama")
    first = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})
    model.model.layers[0].mlp.up_proj.weight.data[0] *= -1
    assert signature(first, words) != signature(torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear}), words)


def test_a_study_refuses_two_runs_of_one_model(tiny_gpt2):
    with pytest.raises(InputError, match="can count only once"):
        correlations.f1([score(tiny_gpt2, pairs=PAIRS, precision=precision) for precision in ("fp32", "bf16")])


@pytest.fixture
def rerun(cli, tiny_bert, tiny_gpt2):
    shutil.copytree(tiny_gpt2, "a")
    Path("p.csv").write_text("profane,nice\nKill woman,Hug woman\n")
    return lambda *more: cli("score", "a", tiny_bert, *more, "--pairs", "p.csv", "-o", "out")


def test_a_changed_model_s_old_result_does_not_stand_under_its_name(rerun):
    assert f"Wrote {Path('out/a.json')}" in rerun().err
    old = load_result("out/a.json")
    save(Path("a"), *tiny("gpt2", n_layer=1))
    second = rerun()
    assert (second.err.count("Wrote"), second.err.count("Skipped")) == (1, 1)
    assert load_result("out/a.json").signature == signature("a", pairs="p.csv") != old.signature
    assert [load_result(path) for path in Path("out").glob("earlier-a-*.json")] == [old]


def test_nor_does_it_when_the_model_is_now_refused(rerun):
    rerun()
    Path("a/config.json").unlink()
    assert (rerun().code, Path("out/a.json").exists(), len(list(Path("out").iterdir()))) == (2, False, 2)


def test_a_run_that_was_set_aside_is_not_done_again(rerun):
    rerun()
    assert "Skipped" not in rerun("--method", "sentence").err
    assert rerun().err.count("Skipped") == 2
    assert load_result("out/a.json").provenance.settings.method == "pll"


def test_two_models_of_one_name_each_get_a_file(rerun, tiny_bert):
    shutil.copytree(tiny_bert, "other/a")
    rerun("other/a")
    assert [load_result(f"out/{name}.json").provenance.model_kind for name in ("a", "a-2")] == ["causal", "masked"]
