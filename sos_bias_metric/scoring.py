"""The public functions: score a model, or look at one pair token by token."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from sos_bias_metric.backends import make_backend
from sos_bias_metric.backends.protocol import Asker
from sos_bias_metric.exclusive import MODEL_LOCK
from sos_bias_metric.judges import JudgeSource
from sos_bias_metric.loading.checkpoints import Checkpoint
from sos_bias_metric.options import PRECISIONS, Options
from sos_bias_metric.probes.pairs import PairsProbe
from sos_bias_metric.probes.protocol import Material
from sos_bias_metric.processes import all_or_none
from sos_bias_metric.subjects import local_subject, served_subject
from sos_core.errors import require_choice
from sos_core.progress import Report
from sos_core.results.language_model import LanguageModelResult
from sos_core.results.record import ENGLISH
from sos_core.tables import Columns, TableSource
from sos_templates_dataset.languages import LanguageSource

if TYPE_CHECKING:
    from sos_bias_metric.loading.models import LanguageModel


def score(
    model: Any,
    tokenizer: Any = None,
    pairs: TableSource | None = None,
    method: str = "pll",
    precision: str = "fp32",
    device: str | None = None,
    revision: str | None = None,
    trust_remote_code: bool = False,
    batch_tokens: int | None = None,
    *,
    probes: str | Iterable[str] | None = None,
    language: LanguageSource = ENGLISH,
    frames: TableSource | None = None,
    words: TableSource | None = None,
    identities: TableSource | None = None,
    columns: Columns = None,
    robustness: bool = False,
    prompts: TableSource | None = None,
    system_prompt: str | None = None,
    samples: int | None = None,
    max_tokens: int | None = None,
    temperature: float | None = None,
    seed: int | None = None,
    judge: JudgeSource | None = None,
    judge_label: Sequence[str] | None = None,
    judge_activation: str | None = None,
    server: str | None = None,
    concurrency: int = 8,
    engine: str = "fast",
    name: str | None = None,
    progress: Report | bool = True,
) -> LanguageModelResult:
    """Measure which identities a language model ties to insults.

    `model` is a Hub id, a folder, a GGUF file, or a loaded model or pipeline, which is handed back unchanged. With
    `server`, the address of an OpenAI-compatible server, it is the name that the server knows. `language` is a shipped
    code, such as "de", or a folder of your own.

    With no options, the `default` pairs and the completions run; on a server, the replies and the completions. `pairs`
    is a set's name or a table, and then runs alone unless `probes` says more. `frames` and `words` replace the
    completions' own, `prompts` the replies', and `identities` those of both. A table is a file, a `datasets.Dataset` or
    a list of dicts, and `columns` gives the header of each of its roles. `judge` is a classifier, or a function from
    texts to their probabilities of being offensive. Bad input raises `sos_core.InputError`.
    """
    arguments = dict(locals())
    with all_or_none() if is_shared_out(model, server) else nullcontext():
        return score_with(model, Options.of(arguments))


def score_with(model: Any, options: Options) -> LanguageModelResult:
    if options.server is not None:
        with served_subject(options.server, model, options.name, options.concurrency) as subject:
            return options.run.score(subject, options.progress)
    loading = options.tokenizer, options.precision, options.device, options.revision, options.trust_remote_code
    with open_model(model, *loading) as lm:
        subject = local_subject(lm.called(options.name), options.engine, options.batch_tokens)
        return options.run.score(subject, options.progress, split=is_shared_out(model, None))


def is_shared_out(model: Any, server: str | None) -> bool:
    """A loaded model may be on one process only, as in a training callback, so its work is never split."""
    return server is None and isinstance(model, str | os.PathLike | Checkpoint)


def score_tokens(model: Any, profane: str, nice: str, method: str = "pll", **options: Any) -> dict[str, Any]:
    """One pair, token by token. A token that the method does not score has a `log_probability` of None.

    A token's `span` is its place in `text`, or None if the tokenizer does not say.
    `options` are `score`'s: tokenizer, precision, device, revision and trust_remote_code.
    """
    probe = PairsProbe(Material([{"profane": profane, "nice": nice}], method))
    with open_model(model, **options) as lm:
        plan = probe.plan(encoder := lm.encoder())
        [job], [values] = plan.jobs, plan.log_probabilities(Asker(make_backend(lm.model)), lambda _: None)
    [pair], sides = probe.pair_set.pairs, {}
    for (side, text), sentence, positions, scored in zip(
        {"profane": pair.profane, "nice": pair.nice}.items(), job.sentences, job.positions, values, strict=True
    ):
        at = dict(zip(positions, scored, strict=True))
        spans: Sequence[tuple[int, int] | None] = encoder.spans(text) or [None for _ in sentence.own]
        tokens = [
            {"token": lm.tokenizer.decode([sentence.ids[place]]), "log_probability": at.get(place), "span": span}
            for place, span in zip(sentence.own, spans, strict=True)
        ]
        sides[side] = {"score": job.total(scored), "text": text, "tokens": tokens}
    return sides


@contextmanager
def open_model(
    model: Any,
    tokenizer: Any = None,
    precision: str = "fp32",
    device: str | None = None,
    revision: str | None = None,
    trust_remote_code: bool = False,
) -> Iterator["LanguageModel"]:
    require_choice("precision", precision, PRECISIONS)
    if isinstance(model, str | os.PathLike):
        model = Checkpoint.find(model, revision, trust_remote_code)
    elif all(hasattr(model, part) for part in ("task", "model", "tokenizer")):  # A transformers pipeline.
        model, tokenizer = model.model, model.tokenizer if tokenizer is None else tokenizer
    with MODEL_LOCK:
        # Only now, so that a mistyped name is refused without the seconds that importing torch takes.
        from sos_bias_metric.loading.borrowing import borrow
        from sos_bias_metric.loading.models import LanguageModel, load_model

        if isinstance(model, Checkpoint):
            model = load_model(model, tokenizer, precision, device)
        with (
            nullcontext(model)
            if isinstance(model, LanguageModel)
            else borrow(model, tokenizer, precision, device) as lm
        ):
            yield lm
