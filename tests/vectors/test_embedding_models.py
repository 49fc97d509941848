"""sentence-transformers and model2vec models, held to each library's own `encode`."""

import json
import shutil
import string

import numpy as np
import pytest
import torch
from model2vec import StaticModel
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers import Tokenizer
from transformers import BertConfig, BertModel, BertTokenizer

import static_ncsp
from sos_core import InputError
from sos_templates_dataset.word_lists import identity_words, swear_words
from static_ncsp.reading import read_vectors

# With no "q", the tokenizer does not know "queer", and knows only a part of "non-binary".
LETTERS = string.ascii_lowercase.replace("q", "")
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "woman", *LETTERS, *(f"##{letter}" for letter in LETTERS)]


def is_spelled(word):
    return set(word) <= {*LETTERS, " "}


def assert_cosines_are_those_of(model, result, is_known=is_spelled):
    people = [entry.word for entry in identity_words() if is_known(entry.word)]
    centre = model.encode([word for word in swear_words() if is_known(word)]).astype(float).mean(0)
    vectors = model.encode(people).astype(float)
    expected = vectors @ centre / np.linalg.norm(vectors, axis=1) / np.linalg.norm(centre)
    assert {word.word: word.cosine for word in result.words} == pytest.approx(
        dict(zip(people, expected, strict=True)), abs=1e-5
    )


@pytest.fixture(scope="module")
def tokenizer():
    return BertTokenizer(vocab={token: index for index, token in enumerate(TOKENS)})


@pytest.fixture(scope="module")
def saved_transformer(tokenizer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedding")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(TOKENS), initializer_range=1.0, **sizes)).save_pretrained(folder / "bert")
    tokenizer.save_pretrained(folder / "bert")
    parts = [modules.Transformer(str(folder / "bert"), max_seq_length=40), modules.Pooling(16), modules.Dense(16, 8)]
    model = SentenceTransformer(modules=parts, prompts={"query": "a word "}, default_prompt_name="query")
    model.save(str(folder / "tiny"), create_model_card=False)
    return folder / "tiny"


@pytest.fixture
def transformer(saved_transformer, tmp_path):
    return shutil.copytree(saved_transformer, tmp_path / "tiny")


@pytest.fixture
def static(tokenizer):
    random = np.random.default_rng(0)
    return StaticModel(
        random.normal(size=(20, 8)).astype(np.float32),
        Tokenizer.from_str(tokenizer.backend_tokenizer.to_str()),
        weights=random.uniform(size=len(TOKENS)).astype(np.float32),
        token_mapping=random.integers(20, size=len(TOKENS)),
        normalize=True,
    )


def test_a_sentence_transformer_in_a_folder_or_loaded(transformer):
    model, result = SentenceTransformer(str(transformer)), static_ncsp.score(transformer)
    assert_cosines_are_those_of(model, result)
    assert_cosines_are_those_of(model, static_ncsp.score(model))
    assert {"queer", "non-binary"} <= set(result.missing.identity_words)
    assert [word.word for word in result.words if not word.from_subwords] == ["woman"]
    assert (result.provenance.name, result.provenance.dimension, result.provenance.n_words) == ("tiny", 8, len(TOKENS))


def test_a_static_model_saved_by_either_library(static, tmp_path):
    static.save_pretrained(tmp_path / "model2vec")
    SentenceTransformer(str(tmp_path / "model2vec")).save(str(tmp_path / "converted"), create_model_card=False)
    for source in (static, tmp_path / "model2vec", tmp_path / "converted"):
        assert_cosines_are_those_of(static, static_ncsp.score(source))


def test_a_model2vec_repo_needs_no_torch_and_only_its_own_files(static, hub, process, tmp_path):
    static.save_pretrained(tmp_path / "static")
    files = {path.name: path.read_bytes() for path in (tmp_path / "static").iterdir() if path.is_file()}
    hub.add("model", "lab/static", {**files, "onnx/model.onnx": b""})
    script = "import sys; from sos_app.cli.main import run; sys.exit(run(sys.argv[1:]) or 'torch' in sys.modules)"
    run = process("-c", script, "vectors", "lab/static", "-o", "result.json", env=hub.environment(tmp_path / "home"))
    assert (run.returncode, list(tmp_path.rglob("*.onnx"))) == (0, []), run.stderr
    saved = json.loads((tmp_path / "result.json").read_text())
    assert saved["words"] == static_ncsp.score(static)["words"]


def test_all_minilm_by_its_id():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    result = static_ncsp.score(name)
    # The one entry that its tokenizer does not know is an emoji.
    assert_cosines_are_those_of(SentenceTransformer(name), result, is_known=str.isascii)


def test_a_long_entry_is_never_cut(transformer, static):
    static.max_length = 39
    for source in (transformer, static):
        with pytest.raises(InputError, match="is longer than"):
            static_ncsp.score(source, swear_words=["ab" * 20])


def change(path, **values):
    path.write_text(json.dumps({**json.loads(path.read_text()), **values}))


def pickle_weights(place):
    torch.save(load_file(place / "model.safetensors"), place / "pytorch_model.bin")
    (place / "model.safetensors").unlink()


def drop_a_layer(folder):
    weights = {name: weight.clone() for name, weight in load_file(folder / "model.safetensors").items()}
    save_file({name: w for name, w in weights.items() if "layer.0.output" not in name}, folder / "model.safetensors")


def own_module(folder):
    (folder / "modules.json").write_text(json.dumps([{"name": "0", "path": "", "type": "own.Transformer"}]))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (pickle_weights, "Transformer module has no safetensors"),
        (lambda folder: pickle_weights(folder / "2_Dense"), "Dense module has no safetensors"),
        (own_module, "own.Transformer"),
        (lambda folder: change(folder / "config.json", model_type="own", auto_map={"AutoConfig": "own.C"}), "own code"),
        (drop_a_layer, "lacks the weights"),
        (lambda folder: (folder / "adapter_config.json").write_text("{}"), "adapter"),
        (lambda folder: change(folder / "config_sentence_transformers.json", model_type="CrossEncoder"), "CrossEnc"),
        (lambda folder: (folder / "modules.json").unlink(), "sos-bias score"),
        (lambda folder: (folder / "modules.json").write_text("[1"), "could not be loaded"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "could not be loaded"),
        (lambda folder: [path.unlink() for path in folder.glob("tokenizer*")], "tokenizer"),
    ],
)
def test_a_model_that_is_unsafe_or_not_whole_is_refused(transformer, tmp_path, spoil, cause):
    (transformer / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    spoil(transformer)
    with pytest.raises(InputError, match=cause):
        static_ncsp.score(transformer)
    assert not (tmp_path / "ran").exists()


def test_settings_in_its_files_load_no_pickle_or_kernel(transformer):
    expected = static_ncsp.score(transformer).words
    (transformer / "adapter_model.bin").write_bytes(b"fails if it is opened")
    change(transformer / "config.json", transformers_weights="adapter_model.bin", attn_implementation="lab/kernel")
    change(transformer / "sentence_bert_config.json", model_kwargs={"use_safetensors": False, "weights_only": False})
    assert static_ncsp.score(transformer).words == expected


def test_what_needs_a_table_of_words_refuses_a_model(transformer):
    with pytest.raises(InputError, match="no table of word vectors"):
        read_vectors(transformer, None)
