"""sentence-transformers and model2vec models. They have no table of words, so each word is encoded as a text."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from sos_core.errors import InputError, first_line
from sos_core.progress import Report, progress_bar
from sos_templates_dataset.masking import mask_text
from static_ncsp.folders import Folder
from static_ncsp.lookup import Found, FoundWords
from static_ncsp.rows import Rows
from static_ncsp.sentence_transformer_loading import load_sentence_transformer

_MODEL2VEC_FILES = ("config.json", "model.safetensors", "tokenizer.json")
_BATCH = 128


def is_loaded_model(source: object) -> bool:
    return _is_a(source, "SentenceTransformer") or _is_a(source, "StaticModel")


def encode_words(source: Any, texts: Mapping[str, str], progress: Report | bool) -> FoundWords:
    """`source` is a folder or a loaded model, and `texts` has each word's spelling."""
    name = source.name if isinstance(source, Folder) else type(source).__name__
    try:
        model = _load(source) if isinstance(source, Folder) else source
        pieces = _count_pieces(model, list(dict.fromkeys(texts.values())))
        with progress_bar(f"Encoding with {name}", progress) as report:
            rows = _encode(model, list(pieces), report)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    found = {
        word: Found(text, rows.known[text], from_subwords=pieces[text] > len(text.split()))
        for word, text in texts.items()
        if text in rows.known and rows.known[text].any()
    }
    is_model2vec = _is_a(model, "StaticModel")
    libraries = ("model2vec",) if is_model2vec else ("sentence-transformers", "transformers", "torch")
    return FoundWords(name, found, len(model.tokenizer.get_vocab()), rows.dimension, libraries)


def _is_a(model: object, class_name: str) -> bool:
    """By name, so that neither library is imported for a file."""
    return any(kind.__name__ == class_name for kind in type(model).__mro__)


def _load(folder: Folder) -> Any:
    def read_json(file: str, absent: Any) -> Any:
        return json.loads(folder.fetch(file).read_bytes()) if file in folder.files else absent

    try:
        modules = read_json("modules.json", [])
        is_static = any(module["type"].endswith(".StaticEmbedding") for module in modules)
        if {*_MODEL2VEC_FILES} <= {*folder.files} and (
            is_static or read_json("config.json", {}).get("model_type") == "model2vec"
        ):
            from model2vec import StaticModel

            config, *_ = map(folder.fetch, _MODEL2VEC_FILES)
            return StaticModel.from_pretrained(config.parent)
        if not modules:
            raise InputError(
                "it has no modules.json, so it is not a sentence-transformers or model2vec model. For a language "
                "model, use `sos-bias score`."
            )
        kind = read_json("config_sentence_transformers.json", {}).get("model_type", "SentenceTransformer")
        if kind != "SentenceTransformer":
            raise InputError(f"it is a {kind}, which does not give each text one dense vector.")
        return load_sentence_transformer(folder, modules)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # A damaged model can raise almost anything.
        raise InputError(f"it could not be loaded ({first_line(error)}). Download or save it again.") from error


def _count_pieces(model: Any, texts: list[str]) -> dict[str, int]:
    """How many tokens each text has. One with an unknown token is left out: its vector would not be its own."""
    tokenizer = model.tokenizer
    if hasattr(tokenizer, "unk_token_id"):
        encoded, unknown = tokenizer(texts, add_special_tokens=False)["input_ids"], tokenizer.unk_token_id
        prompt = model.prompts.get(model.default_prompt_name) or ""
        room = model.max_seq_length - len(tokenizer(prompt)["input_ids"])
    else:
        # A static model has a bare tokenizer, which names its unknown token only in its saved form.
        encoded = [encoding.ids for encoding in tokenizer.encode_batch(texts, add_special_tokens=False)]
        saved = json.loads(tokenizer.to_str())["model"]
        unknown = tokenizer.token_to_id(saved["unk_token"]) if saved.get("unk_token") else saved.get("unk_id")
        # It has cut the tokens at its own limit already, so a text that reaches that limit may have been cut.
        cut_at = (tokenizer.truncation or {}).get("max_length", math.inf)
        room = min(cut_at - 1, getattr(model, "max_length", None) or math.inf)
    for text, ids in zip(texts, encoded, strict=True):
        if len(ids) > room:
            raise InputError(f"'{mask_text(text)[:40]}' is longer than the {room} tokens that it takes. Shorten it.")
    return {text: len(ids) for text, ids in zip(texts, encoded, strict=True) if ids and unknown not in ids}


def _encode(model: Any, texts: list[str], report: Report) -> Rows:
    if not texts:
        raise InputError("its tokenizer knows none of the words. Give lists in its language.")
    quietly = {} if _is_a(model, "StaticModel") else {"show_progress_bar": False}
    batches = []
    for start in range(0, len(texts), _BATCH):
        report(start / len(texts))
        batches.append(model.encode(texts[start : start + _BATCH], **quietly))
    matrix = np.concatenate(batches).astype(np.float32)
    if not np.isfinite(matrix).all():
        raise InputError("it gives vectors with a NaN or an infinite number, so its weights are damaged.")
    return Rows(matrix.shape[1], known=dict(zip(texts, matrix, strict=True)))
