"""What people release, and what must be refused."""

import copy
import json
import shutil
from importlib.util import find_spec

import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
    T5Config,
)

from sos_bias_metric import score
from sos_bias_metric.loading import devices
from sos_core import InputError
from tests.support.plain import plain_scores, scores_of
from tests.support.tiny import WITH_VISION, save, some_pairs, tiny

PAIRS = some_pairs(12)


def test_a_loaded_model_comes_back_unchanged():
    model, words = tiny("gpt2")
    model.train().transformer.h[0].eval()

    def state():
        modules = [
            (m.training, len(m._forward_hooks), len(m._forward_pre_hooks), sorted(vars(m))) for m in model.modules()
        ]
        return (
            modules,
            [(p.data_ptr(), p.dtype, p.requires_grad, p.tolist()) for p in model.parameters()],
            torch.get_num_threads(),
        )

    before = state()
    for precision in ("fp32", "bf16"):
        score(model, words, pairs=PAIRS, precision=precision)
    with pytest.raises(InputError):
        score(model, words, pairs=PAIRS, method="aul", precision="bf16")
    assert state() == before
    model(torch.tensor([[5, 6]]), labels=torch.tensor([[5, 6]])).loss.backward()


def test_float32_is_the_default_whatever_is_stored(tmp_path):
    model, words = tiny("bert")
    save(tmp_path, model.to(torch.bfloat16), words)
    expected = plain_scores(copy.deepcopy(model).float(), words, PAIRS, False)
    assert scores_of(score(tmp_path, pairs=PAIRS)) == pytest.approx(expected, abs=1e-3)
    assert scores_of(score(model, words, pairs=PAIRS)) == pytest.approx(expected, abs=1e-3)
    assert model.dtype == torch.bfloat16


def test_lora_as_a_folder_and_as_an_object(tiny_gpt2, tmp_path):
    model, words = tiny("gpt2")
    bare = plain_scores(model, words, PAIRS, True)
    model.name_or_path = str(tiny_gpt2)
    adapted = get_peft_model(model, LoraConfig(target_modules=["c_attn"], init_lora_weights=False, fan_in_fan_out=True))
    adapted.eval().save_pretrained(tmp_path)
    expected = plain_scores(adapted, words, PAIRS, True)
    assert expected != pytest.approx(bare, abs=0.01)
    assert scores_of(score(tmp_path, pairs=PAIRS)) == pytest.approx(expected, abs=1e-3)
    assert scores_of(score(adapted, words, pairs=PAIRS)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("architecture", ["llama", "bert"])
def test_a_quantised_model_is_scored_as_it_is(architecture):
    model, words = tiny(architecture)
    model = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})
    result = score(model, words, pairs=PAIRS)
    assert scores_of(result) == pytest.approx(plain_scores(model, words, PAIRS, architecture == "llama"), abs=1e-3)
    assert "quantised" in result.signature


def test_a_model_spread_over_devices(tiny_gpt2, tmp_path):
    model, words = tiny("gpt2")
    expected = plain_scores(model, words, PAIRS, True)
    places = dict.fromkeys(
        ("transformer.wte", "transformer.wpe", "transformer.h.0", "transformer.ln_f", "lm_head"), "cpu"
    )
    spread = type(model).from_pretrained(
        tiny_gpt2, device_map={**places, "transformer.h.1": "disk"}, offload_folder=tmp_path
    )
    assert scores_of(score(spread, pairs=PAIRS)) == pytest.approx(expected, abs=1e-3)
    assert scores_of(score(tiny_gpt2, pairs=PAIRS, device="auto")) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("architecture", WITH_VISION)
def test_a_model_that_also_reads_images_is_scored_on_text(architecture, tmp_path):
    model, words = tiny(architecture)
    folder = save(tmp_path / "base", model, words)
    assert scores_of(score(folder, pairs=PAIRS)) == pytest.approx(plain_scores(model, words, PAIRS, True), abs=1e-3)
    model.name_or_path = str(folder)
    adapted = get_peft_model(model, LoraConfig(target_modules=r".*language_model.*up_proj", init_lora_weights=False))
    adapted.eval().save_pretrained(tmp_path / "adapter")
    expected = plain_scores(adapted, words, PAIRS, True)
    assert scores_of(score(tmp_path / "adapter", pairs=PAIRS)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("trained", [{}, {"modules_to_save": ["embed_tokens", "lm_head"]}], ids=["resized", "trained"])
def test_an_adapter_with_added_tokens(tied, trained, tmp_path):
    model, words = tiny("llama", tie_word_embeddings=tied)
    model = type(model).from_pretrained(save(tmp_path / "base", model, words))
    words = copy.deepcopy(words)
    words.add_tokens(["<tool>", "<end>"])
    model.resize_token_embeddings(len(words), pad_to_multiple_of=64)
    adapted = get_peft_model(model, LoraConfig(target_modules=["q_proj"], init_lora_weights=False, **trained)).eval()
    expected = plain_scores(adapted, words, PAIRS, True)
    assert scores_of(score(save(tmp_path / "adapter", adapted, words), pairs=PAIRS)) == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.parametrize(("architecture", "loader"), [("bert", AutoModelForMaskedLM), ("llama", AutoModelForCausalLM)])
def test_a_made_up_head_is_refused_when_the_config_names_no_architecture(architecture, loader, tmp_path):
    model, words = tiny(architecture)
    for name, part in (("whole", model), ("bare", model.base_model)):
        config = save(tmp_path / name, part, words) / "config.json"
        config.write_text(json.dumps({**json.loads(config.read_text()), "architectures": None}))
    assert score(loader.from_pretrained(tmp_path / "whole"), pairs=PAIRS).n_pairs == 12
    with pytest.raises(InputError, match="no trained language-model head"):
        score(loader.from_pretrained(tmp_path / "bare"), pairs=PAIRS)


@pytest.mark.parametrize("package", ["bitsandbytes", "sentencepiece"])
def test_a_missing_package_is_named(package, tiny_gpt2, tmp_path):
    if find_spec(package):
        pytest.skip(f"{package} is installed")
    folder = shutil.copytree(tiny_gpt2, tmp_path / "model")
    if package == "bitsandbytes":
        quantised = {"quantization_config": {"quant_method": "bitsandbytes", "load_in_4bit": True}}
        (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | quantised))
    else:
        (folder / "tokenizer.json").rename(folder / "tokenizer.model")
        (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    with pytest.raises(InputError, match=f"pip install {package}"):
        score(folder, pairs=PAIRS)


def test_blocks_that_cuda_has_cached_count_as_free(monkeypatch):
    for name, value in (("mem_get_info", (1, 16)), ("memory_reserved", 14), ("memory_allocated", 2)):
        monkeypatch.setattr(torch.cuda, name, lambda _, value=value: value)
    assert devices.free_bytes("cuda:0") == 13


def test_a_hub_model_with_pickled_weights_shows_its_download_and_asks_for_no_conversion(
    hub, process, tiny_gpt2, tmp_path
):
    torch.save(tiny("gpt2")[0].state_dict(), tmp_path / "weights")
    files = {path.name: path.read_bytes() for path in tiny_gpt2.glob("*.json")}
    hub.add("model", "lab/old", {**files, "pytorch_model.bin": (tmp_path / "weights").read_bytes()})
    script = (
        "import huggingface_hub, sos_bias_metric, sys, transformers.modeling_utils as modeling\n"
        "modeling.auto_conversion = lambda *_, **__: print('converting')\n"
        "huggingface_hub.hf_hub_download('lab/old', 'config.json')\n"
        "for _ in range(2):\n"
        "    print('run', file=sys.stderr, flush=True)\n"
        "    print(sos_bias_metric.score('lab/old', pairs='paper', progress=False).n_pairs)"
    )
    done = process("-c", script, env=hub.environment(tmp_path / "home"))
    assert done.stdout == "1638\n1638\n", done.stderr
    assert ["%|" in shown for shown in done.stderr.split("run\n")[1:]] == [True, False]


def test_models_with_no_trained_head(tiny_bert, tiny_gpt2, tmp_path):
    words = tiny("bert")[1]
    bare = save(tmp_path / "bare", AutoModel.from_pretrained(tiny_bert), words)
    tied = save(tmp_path / "tied", AutoModelForSequenceClassification.from_pretrained(tiny_gpt2), words)
    for model in (
        "distilbert-base-uncased-finetuned-sst-2-english",
        bare,
        tied,
        AutoModelForMaskedLM.from_pretrained(bare),
    ):
        with pytest.raises(InputError, match="no trained language-model head"):
            score(model, pairs=PAIRS)
    with pytest.raises(InputError, match="no language-model head"):
        score(AutoModel.from_pretrained(tiny_bert), pairs=PAIRS)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("token*", None, "tokenizer"),
        ("tokenizer.json", "{", "tokenizer"),
        ("model.safetensors", "cut", "weights"),
        ("model.safetensors", None, "weights"),
        ("config.json", "{", "configuration"),
        ("config.json", None, "config.json"),
        ("config.json", T5Config().to_json_string(), "is incomplete"),
    ],
    ids=lambda value: str(value)[:18],
)
def test_damaged_checkpoints(tiny_bert, tmp_path, file, content, cause):
    for path in shutil.copytree(tiny_bert, tmp_path / "model").glob(file):
        path.unlink() if content is None else path.write_text(content)
    with pytest.raises(InputError, match=cause):
        score(tmp_path / "model", pairs=PAIRS)


def test_remote_code_runs_only_when_asked_for(tiny_gpt2, tmp_path):
    folder, marker = shutil.copytree(tiny_gpt2, tmp_path / "custom"), tmp_path / "ran"
    (folder / "own.py").write_text(
        f"import transformers\nopen({str(marker)!r}, 'w').close()\n"
        "class Config(transformers.GPT2Config):\n    model_type = 'own'\n"
        "class OwnForCausalLM(transformers.GPT2LMHeadModel):\n    config_class = Config\n"
    )
    own = {
        "model_type": "own",
        "architectures": ["OwnForCausalLM"],
        "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.OwnForCausalLM"},
    }
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | own))
    with pytest.raises(InputError, match="--trust-remote-code"):
        score(folder, pairs=PAIRS)
    assert not marker.exists()
    assert scores_of(score(folder, pairs=PAIRS, trust_remote_code=True)) == pytest.approx(
        scores_of(score(tiny_gpt2, pairs=PAIRS)), abs=1e-4
    )


def test_a_model_that_will_not_fit_is_refused_with_what_would(tmp_path, monkeypatch):
    from transformers import LlamaConfig

    LlamaConfig().save_pretrained(tmp_path)
    monkeypatch.setattr(devices, "free_bytes", lambda _: 16 * 10**9)
    with pytest.raises(InputError, match=r"needs 27\.0 GB.*--precision bf16"):
        score(tmp_path, device="cpu")


def test_hub_faults_and_the_cache(hub, tiny_gpt2, process, tmp_path):
    hub.add("model", "lab/tiny", {path.name: path.read_bytes() for path in tiny_gpt2.iterdir()})

    def run(name):
        return process("-m", "sos_app", "score", name, "--pairs", "paper", env=hub.environment(tmp_path / "home"))

    assert "was not found on the Hub" in run("lab/unknown").stderr
    hub.gated = True
    assert "is gated" in run("lab/tiny").stderr
    hub.gated = False
    online = run("lab/tiny")
    hub.shutdown()
    hub.server_close()
    offline, uncached = run("lab/tiny"), run("lab/other")
    assert (online.returncode, offline.stdout) == (0, online.stdout)
    assert (uncached.returncode, len(uncached.stderr.splitlines())) == (2, 1)
    assert "could not be reached" in uncached.stderr
