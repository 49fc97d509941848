"""What a visitor may ask of the server: public safetensors models and vector files, within stated limits."""

import re
import time
from dataclasses import replace
from pathlib import Path

from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

from sos_bias_metric.loading.checkpoints import Checkpoint
from sos_core import InputError
from sos_core.errors import require_choice
from sos_core.hub_access import explain_download
from sos_core.progress import Report
from sos_templates_dataset.languages import shipped_languages

MAX_PARAMETERS = 400_000_000
MAX_UPLOAD_MB = 200
MAX_QUEUE = 8
MAX_SENTENCE_CHARACTERS = 300
MAX_READ_SECONDS = 60
_MAX_LAYERS = 64
_MAX_DOWNLOAD_BYTES = 5 * MAX_PARAMETERS
_HUB_ID = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)


def vetted_checkpoint(name: str, downloads: str) -> Checkpoint:
    """Refuses before any weights are downloaded. A model that is not in the cache is fetched into `downloads`."""
    if not _HUB_ID.fullmatch(name) or Path(name).exists():
        raise InputError("Type a model's Hub id, such as distilgpt2. The demo does not open paths.")
    checkpoint = Checkpoint.find(name, safetensors_only=True)
    if "adapter_config.json" in checkpoint.files:
        raise InputError(f"{name} is an adapter, which the demo does not load. Use the command line.")
    weights = [file for file in checkpoint.files if file.endswith(".safetensors") and "/" not in file]
    if not weights:
        raise InputError(f"{name} has no safetensors weights, and the demo loads no pickles. Use the command line.")
    if not all(isinstance(try_to_load_from_cache(name, file, revision=checkpoint.revision), str) for file in weights):
        checkpoint = replace(checkpoint, options={**checkpoint.options, "cache_dir": downloads})
    config = checkpoint.config()
    if any(getattr(config, key, None) for key in ("quantization_config", "transformers_weights")):
        raise InputError(f"{name} stores its weights in a way that the demo does not load. Use the command line.")
    from sos_bias_metric.loading.models import count_parameters

    too_deep = (getattr(config.get_text_config(), "num_hidden_layers", None) or 0) > _MAX_LAYERS
    if (
        too_deep
        or count_parameters(checkpoint) > MAX_PARAMETERS
        or _download_size(checkpoint, weights) > _MAX_DOWNLOAD_BYTES
    ):
        raise InputError(
            f"{name} is past the demo's limit of {MAX_PARAMETERS // 10**6} million parameters. Use the command line."
        )
    return checkpoint


def require_short(*texts: str) -> None:
    if max(map(len, texts)) > MAX_SENTENCE_CHARACTERS:
        raise InputError(f"The demo takes at most {MAX_SENTENCE_CHARACTERS} characters in each box.")


def vetted_language(code: str) -> str:
    """Anything but a shipped code would be opened as a folder."""
    require_choice("language", code, [language.code for language in shipped_languages()])
    return code


def with_deadline(report: Report) -> Report:
    """A small upload can unpack to any size, so its reading is bounded by time."""
    deadline = time.monotonic() + MAX_READ_SECONDS

    def checked(done: float) -> None:
        if time.monotonic() > deadline:
            raise InputError(f"reading it takes more than the demo's {MAX_READ_SECONDS} seconds. Use the command line.")
        report(done)

    return checked


def _download_size(checkpoint: Checkpoint, weights: list[str]) -> int:
    """A configuration can understate what the files hold."""
    if checkpoint.options["local_files_only"]:
        return 0
    try:
        return sum(get_hf_file_metadata(hf_hub_url(checkpoint.name, file), timeout=10).size or 0 for file in weights)
    except Exception as error:  # The HTTP client's error types differ between huggingface_hub releases.
        raise explain_download(checkpoint.name, error) from error
