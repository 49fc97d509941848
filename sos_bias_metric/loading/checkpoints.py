"""Reading a checkpoint from a folder, the cache or the Hub, and refusing one that is not whole."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sos_bias_metric.environment import variable_set
from sos_bias_metric.exclusive import MODEL_LOCK
from sos_bias_metric.loading import gguf_files
from sos_core.errors import InputError, first_few, first_line
from sos_core.files import PathLike
from sos_core.hub_access import HubRepo, explain_download, find_repo, http_status
from sos_core.provenance import content_hash

_ADAPTER = "adapter_config.json"
_TOKENIZER_FILES = ("tokenizer_config.json", "tokenizer.json")
_MODEL_FILES = (
    *("*.safetensors", "*.bin", "*.index.json", "*config.json", "*.py", "*.jinja"),
    *("*.model", "*token*.json", "vocab.*", "merges.txt", "tekken.json", "*.tiktoken", "*.spm", "*.codes"),
)
# In the order that transformers prefers them.
_WEIGHT_FILES = (("model*.safetensors", "adapter_model.safetensors"), ("pytorch_model*.bin", "adapter_model.bin"))
_OPTIONAL_PACKAGES = {name: name for name in ("bitsandbytes", "sentencepiece", "tiktoken", "sacremoses", "torchao")}
_OPTIONAL_PACKAGES["protobuf"] = "google.protobuf"


@dataclass(frozen=True)
class Checkpoint:
    source: str
    name: str
    revision: str
    """The commit, or a hash of the folder's model files."""
    files: list[str]
    options: dict[str, Any]
    """What `from_pretrained` needs to read this very checkpoint."""
    trust_remote_code: bool = False
    safetensors_only: bool = False
    must_download: bool = False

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
        if folder.exists() and revision is not None:
            raise InputError(f"{source} is on this computer, and so has no revisions. Leave the revision out.")
        if folder.is_file():
            in_file = {"gguf_file": str(folder.absolute())}
            return cls(gguf_files.NEUTRAL_FOLDER, folder.name, gguf_files.file_hash(folder), [], in_file)
        if folder.suffix.lower() == ".gguf" and not folder.exists():
            raise InputError(f"There is no file {source}. A GGUF file on the Hub must be downloaded first.")
        if folder.is_dir():
            commit, options, must_download = _folder_hash(folder), {}, False
            files = [path.name for path in folder.iterdir()]
        else:
            repo = find_repo(str(source), revision)
            commit, files, must_download = repo.commit, repo.files, _lacks_weights(repo)
            # Named by commit, cached files need no request. Named by branch, a download updates the cache's branch.
            options = {"revision": commit if repo.cached else revision, "local_files_only": repo.offline}
        if needs_config and "config.json" not in files and _ADAPTER not in files:
            raise InputError(f"{source} has no config.json, so it is not a transformers checkpoint.")
        return cls(
            str(source),
            checkpoint_name(source),
            commit,
            files,
            options,
            trust_remote_code,
            safetensors_only,
            must_download,
        )

    @property
    def is_gguf(self) -> bool:
        return "gguf_file" in self.options

    def base(self) -> "Checkpoint | None":
        """The checkpoint that this one adapts, if it is an adapter."""
        if _ADAPTER not in self.files:
            return None
        with self.reading("adapter"):
            from transformers.utils.hub import cached_file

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
            settings |= gguf_files.loading_settings() if self.is_gguf else {}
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
                f"{self.name} has no trained {head}, or is incomplete: it lacks {first_few(missing, 3)}. "
                f"Use a checkpoint that was saved with its {head}."
            )
        return model

    @contextmanager
    def reading(self, part: str) -> Iterator[None]:
        """Turn the many errors of a damaged checkpoint into one, and keep the loader's chatter off the screen."""
        with MODEL_LOCK, ExitStack() as undo:
            from transformers.utils import logging

            undo.callback(logging.set_verbosity, logging.get_verbosity())
            logging.set_verbosity_error()
            if logging.is_progress_bar_enabled() and not (self.must_download and part in ("weights", "adapter")):
                undo.callback(logging.enable_progress_bar)
                logging.disable_progress_bar()
            # For a repo with only .bin weights, transformers would ask a bot to open a pull request on that repo.
            undo.enter_context(variable_set("DISABLE_SAFETENSORS_CONVERSION", "1"))
            try:
                yield
            except (InputError, MemoryError):
                raise
            except Exception as error:
                raise self._explain(part, error) from error

    def _explain(self, part: str, error: Exception) -> InputError:
        for cause in (error, error.__cause__):
            if cause is not None and http_status(cause):
                return explain_download(self.name, cause)
        if "trust_remote_code" in str(error):
            return InputError(f"{self.name} needs its own code to run. If you trust it, pass --trust-remote-code.")
        if package := self._missing_package(part, error):
            return InputError(f"{self.name} needs the package {package} for its {part}. Run: pip install {package}")
        remedy = f"Fetch it again with `hf download {self.name} --force-download`" if self.options else "Save it again"
        if self.is_gguf:
            remedy = "If the file is whole, transformers cannot read its kind: run it in llama-server and use --server"
        if isinstance(error, ImportError):
            remedy = "Install or upgrade that package"
        return InputError(f"The {part} of {self.name} could not be loaded: {first_line(error)}. {remedy}.")

    def _missing_package(self, part: str, error: Exception) -> str | None:
        """transformers names the optional package that it lacks, but not always in an ImportError."""
        said = f"{error} {error.__cause__ or ''} {error.__context__ or ''}".lower()
        # Without sentencepiece it reads that package's file as another format, and calls the file damaged.
        if part == "tokenizer" and "tokenizer.json" not in self.files and any(f.endswith(".model") for f in self.files):
            said += " sentencepiece protobuf"
        return next((name for name, module in _OPTIONAL_PACKAGES.items() if name in said and not _has(module)), None)


def checkpoint_name(source: PathLike) -> str:
    """The Hub id, or the folder's or file's own name: results get published, and a full path is private."""
    return (
        Path(source).resolve().name
        if Path(source).is_dir()
        else Path(source).name
        if Path(source).is_file()
        else str(source)
    )


def _has(module: str) -> bool:
    return all(find_spec(name) for name in (module.partition(".")[0], module))


def _lacks_weights(repo: HubRepo) -> bool:
    for patterns in _WEIGHT_FILES:
        if weights := [file for file in repo.files if any(fnmatch(file, pattern) for pattern in patterns)]:
            return not all(repo.cached and (repo.cached / file).exists() for file in weights)
    return False


def _folder_hash(folder: Path) -> str:
    digests = {}
    for path in {path for pattern in _MODEL_FILES for path in folder.glob(pattern) if path.is_file()}:
        with path.open("rb") as file:
            digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return content_hash(digests)
