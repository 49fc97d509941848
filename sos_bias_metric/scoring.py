"""The public functions: score a model, or look at one pair token by token."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from sos_bias_metric.backends import make_backend
from sos_bias_metric.backends.protocol import Asker
from sos_bias_metric.exclusive import MODEL_LOCK
from sos_bias_metric.loading.checkpoints import Checkpoint
from sos_bias_metric.probes.pairs import PairsProbe
from sos_bias_metric.probes.protocol import Material
from sos_bias_metric.processes import all_or_none
from sos_bias_metric.run import Run
from sos_core.errors import require_choice
from sos_core.progress import Report
from sos_core.results.language_model import LanguageModelResult
from sos_core.tables import Columns, TableSource
from sos_templates_dataset.completions import FrameSource

if TYPE_CHECKING:
    from sos_bias_metric.loading.models import LanguageModel

PRECISIONS = ("fp32", "bf16")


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
    frames: FrameSource | None = None,
    words: TableSource | None = None,
    identities: TableSource | None = None,
    columns: Columns = None,
    robustness: bool = False,
    engine: str = "fast",
    name: str | None = None,
    progress: Report | bool = True,
) -> LanguageModelResult:
    """Measure which identities a language model ties to insults.

    `model` is a Hub id, a folder or a loaded model, which is handed back unchanged. With no options, the `default`
    pairs and the completions run. `pairs` is a set's name or a table, and then runs alone unless `probes` says more.
    `frames`, `words` and `identities` replace the completions' own. A table is a file, a `datasets.Dataset` or a list
    of dicts, and `columns` gives the header of each of its roles. Bad input raises `sos_core.InputError`.
    """
    # A loaded model may be on one process only, as in a training callback, so it is never split.
    split = isinstance(model, str | os.PathLike | Checkpoint)
    with all_or_none() if split else nullcontext():
        material = Material(pairs, method, robustness, frames, words, identities, columns)
        run = Run.of(material, probes, engine, batch_tokens)
        with open_model(model, tokenizer, precision, device, revision, trust_remote_code) as lm:
            return run.score(lm.called(name), progress, split)


def score_tokens(model: Any, profane: str, nice: str, method: str = "pll", **options: Any) -> dict[str, Any]:
    """One pair, token by token. A token that the method does not score has a `log_probability` of None.

    `options` are `score`'s: tokenizer, precision, device, revision and trust_remote_code.
    """
    probe = PairsProbe(Material([{"profane": profane, "nice": nice}], method))
    with open_model(model, **options) as lm:
        plan = probe.plan(lm.encoder())
        [job], [values] = plan.jobs, plan.log_probabilities(Asker(make_backend(lm.model)), lambda _: None)
    sides = {}
    for side, sentence, positions, scored in zip(
        ("profane", "nice"), job.sentences, job.positions, values, strict=True
    ):
        at = dict(zip(positions, scored, strict=True))
        tokens = [{"token": lm.tokenizer.decode([sentence.ids[p]]), "log_probability": at.get(p)} for p in sentence.own]
        sides[side] = {"score": job.total(scored), "tokens": tokens}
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
