"""Loading a sentence-transformers model with none of its own code and no pickle. Only this needs torch."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from sos_core.errors import InputError, first_few
from static_ncsp.folders import Folder

_WITH_WEIGHTS = ("Transformer", "StaticEmbedding", "Dense", "LayerNorm", "WeightedLayerPooling")
_WITHOUT_WEIGHTS = ("Pooling", "Normalize", "Dropout")
_DATA_SUFFIXES = (".json", ".safetensors", ".txt", ".model", ".spm", ".codes", ".tiktoken", ".jinja")
# A model's configuration files can ask for pickled weights, or for kernels that would be fetched and run.
_SAFE_LOADING = {"use_safetensors": True, "weights_only": True, "use_kernels": False, "attn_implementation": "eager"}


def load_sentence_transformer(folder: Folder, modules: list[dict[str, str]]) -> Any:
    """`modules` is the content of modules.json."""
    root = _fetch_vetted(folder, modules)
    from sentence_transformers import SentenceTransformer

    with _quiet():
        try:
            model = SentenceTransformer(
                str(root),
                trust_remote_code=False,
                local_files_only=True,
                model_kwargs={**_SAFE_LOADING, "dtype": "float32"},
                config_kwargs={"transformers_weights": None},
            )
        except ValueError as error:
            if "trust_remote_code" in str(error):
                raise _refusal("it needs its own code to run") from error
            raise
        for module, listed in zip(model, modules, strict=True):
            if hasattr(module, "auto_model"):
                _require_every_weight(module.auto_model, root / listed["path"])
    return model


def _fetch_vetted(folder: Folder, modules: list[dict[str, str]]) -> Path:
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    for module, kind in zip(modules, kinds, strict=True):
        if not module["type"].startswith("sentence_transformers.") or kind not in _WITH_WEIGHTS + _WITHOUT_WEIGHTS:
            raise _refusal(f"it has a {module['type'][:80]} module, which is not loaded from a file")
    places = {PurePosixPath(), *(PurePosixPath(module["path"]) for module in modules)}
    for file in map(PurePosixPath, folder.files):
        if file.parent in places and file.suffix in _DATA_SUFFIXES:
            folder.fetch(str(file))
    root = folder.fetch("modules.json").parent
    for module, kind in zip(modules, kinds, strict=True):
        place = root / module["path"]
        if (place / "adapter_config.json").exists():
            raise _refusal("it is an adapter, whose base model is not checked here")
        is_sharded = kind == "Transformer" and (place / "model.safetensors.index.json").is_file()
        if kind in _WITH_WEIGHTS and not is_sharded and not (place / "model.safetensors").is_file():
            raise _refusal(f"its {kind} module has no safetensors weights, and pickled ones could run code")
    return root


def _require_every_weight(transformer: Any, place: Path) -> None:
    """sentence-transformers lets transformers fill a missing weight with random numbers."""
    _, report = type(transformer).from_pretrained(
        place, config=transformer.config, device_map="meta", output_loading_info=True, **_SAFE_LOADING
    )
    # BERT's pooler is never used for the embedding, and many models are saved without it.
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise _refusal(f"it lacks the weights {first_few(missing, 3)}, so it is incomplete or needs its own code")


def _refusal(cause: str) -> InputError:
    return InputError(f"{cause}. If you trust it, load it with SentenceTransformer and pass it to static_ncsp.score.")


@contextmanager
def _quiet() -> Iterator[None]:
    from transformers.utils import logging

    with ExitStack() as undo:
        undo.callback(logging.set_verbosity, logging.get_verbosity())
        if logging.is_progress_bar_enabled():
            undo.callback(logging.enable_progress_bar)
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        yield
