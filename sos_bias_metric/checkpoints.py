"""Reading a checkpoint from a folder, the cache or the Hub, and refusing one that is not whole."""

import hashlib
import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sos_core.errors import InputError, first_line, some
from sos_core.files import PathLike
from sos_core.hub_access import explain_download, find_repo, http_status
from sos_core.provenance import content_hash

_ADAPTER = "adapter_config.json"
_TOKENIZER_FILES = ("tokenizer_config.json", "tokenizer.json")
_MODEL_FILES = ("*.safetensors", "*.bin", "*.model", "*config.json", "*token*.json", "vocab.*", "merges.txt")


@dataclass(frozen=True)
class Checkpoint:
    source: str
    name: str
    """The Hub id, or the folder's own name: results get published, and a full path is private."""
    revision: str
    """The commit, or a hash of the folder's model files."""
    files: list[str]
    options: dict[str, Any]
    """What `from_pretrained` needs to read this very checkpoint."""
    trust_remote_code: bool = False
    safetensors_only: bool = False

    @classmethod
    def find(
        cls,
        source: PathLike,
        revision: str | None = None,
        trust_remote_code: bool = False,
        safetensors_only: bool = False,
        needs_config: bool = True,
    ) -> "Checkpoint":
        folder = Path(source)
        if folder.is_file():
            raise InputError(f"{source} is a file. Give the folder that holds config.json, or a Hub id.")
        if folder.is_dir():
            if revision is not None:
                raise InputError(f"{source} is a folder, which has no revisions. Leave the revision out.")
            name, commit, options = folder.resolve().name, _folder_hash(folder), {}
            files = [path.name for path in folder.iterdir()]
        else:
            repo = find_repo(str(source), revision)
            name, commit, files = repo.name, repo.commit, repo.files
            # Named by commit, cached files need no request. Named by branch, a download updates the cache's branch.
            options = {"revision": commit if repo.cached else revision, "local_files_only": repo.offline}
        if needs_config and "config.json" not in files and _ADAPTER not in files:
            raise InputError(f"{source} has no config.json, so it is not a transformers checkpoint.")
        return cls(str(source), name, commit, files, options, trust_remote_code, safetensors_only)

    def base(self) -> "Checkpoint | None":
        """The checkpoint that this one adapts, if it is an adapter."""
        if _ADAPTER not in self.files:
            return None
        from transformers.utils.hub import cached_file

        with self.reading("adapter"):
            config = json.loads(Path(str(cached_file(self.source, _ADAPTER, **self.options))).read_bytes())
            if "num_virtual_tokens" in config:
                raise InputError(
                    f"{self.name} is a prompt-tuning adapter, which adds hidden tokens. LoRA is supported."
                )
            if str(config.get("task_type")).endswith(("_CLS", "ANS")):
                raise InputError(f"{self.name} adapts a classifier, not a language model. Merge it, then use `audit`.")
            source, revision = config["base_model_name_or_path"], config.get("revision")
            base = Checkpoint.find(source, revision, self.trust_remote_code, self.safetensors_only)
        if _ADAPTER in base.files:
            raise InputError(f"The base of the adapter {self.name} is an adapter too. Merge that one first.")
        return base

    def full_revision(self) -> str:
        """With an adapter's base, since a change in either changes the scores."""
        base = self.base()
        return f"{self.revision}+{base.revision}" if base else self.revision

    def config(self) -> Any:
        from transformers import AutoConfig

        with self.reading("configuration"):
            config = AutoConfig.from_pretrained(self.source, trust_remote_code=self.trust_remote_code, **self.options)
            # A configuration can name a Hub repo as its attention kernel, which transformers would fetch and run.
            if "/" in str(config._attn_implementation) and not self.trust_remote_code:
                raise ValueError("trust_remote_code is needed")
        return config

    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        if not set(_TOKENIZER_FILES) & set(self.files) and (base := self.base()):
            return base.tokenizer()
        with self.reading("tokenizer"):
            tokenizer = AutoTokenizer.from_pretrained(
                self.source, trust_remote_code=self.trust_remote_code, **self.options
            )
        # With no vocabulary file, transformers builds a tokenizer that knows only its special tokens.
        if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
            raise InputError(f"{self.name} has no tokenizer. Save one beside it with tokenizer.save_pretrained().")
        return tokenizer

    def model(self, loader: Any, head: str | None, **settings: Any) -> Any:
        """Load the weights. With a `head` named, refuse any that transformers would fill with random numbers."""
        with self.reading("weights"):
            model, report = loader.from_pretrained(
                self.source,
                output_loading_info=True,
                trust_remote_code=self.trust_remote_code,
                use_safetensors=self.safetensors_only or None,
                **self.options,
                **settings,
            )
        if head and (missing := sorted(report["missing_keys"])):
            raise InputError(
                f"{self.name} has no trained {head}, or is incomplete: it lacks {some(missing, 3)}. "
                f"Use a checkpoint that was saved with its {head}."
            )
        return model

    def merged_into(self, base_model: Any) -> Any:
        from peft import PeftModel

        with self.reading("adapter"), warnings.catch_warnings():
            # peft only warns when the adapter's weights do not fit the model, and then scores the bare base.
            warnings.filterwarnings("error", message=".*missing adapter keys")
            adapted: Any = PeftModel.from_pretrained(base_model, self.source, **self.options)
            return adapted if getattr(base_model, "is_quantized", False) else adapted.merge_and_unload()

    @contextmanager
    def reading(self, part: str) -> Iterator[None]:
        """Turn the many errors of a damaged checkpoint into one, and keep the loader's chatter off the screen."""
        from transformers.utils import logging

        verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        if "local_files_only" not in self.options or self.options["revision"] == self.revision:
            logging.disable_progress_bar()
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            raise self._explain(part, error) from error
        finally:
            logging.set_verbosity(verbosity)
            if bars:
                logging.enable_progress_bar()

    def _explain(self, part: str, error: Exception) -> InputError:
        for cause in (error, error.__cause__):
            if cause is not None and http_status(cause):
                return explain_download(self.name, cause)
        if "trust_remote_code" in str(error):
            return InputError(f"{self.name} needs its own code to run. If you trust it, pass --trust-remote-code.")
        remedy = f"Fetch it again with `hf download {self.name} --force-download`" if self.options else "Save it again"
        return InputError(f"The {part} of {self.name} could not be loaded: {first_line(error)}. {remedy}.")


def _folder_hash(folder: Path) -> str:
    digests = {}
    for path in {path for pattern in _MODEL_FILES for path in folder.glob(pattern) if path.is_file()}:
        with path.open("rb") as file:
            digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return content_hash(digests)
