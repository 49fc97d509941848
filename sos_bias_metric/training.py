"""Watching a model's bias while a transformers `Trainer` trains it."""

import logging
import math
from typing import Any

from transformers import TrainerCallback

from sos_bias_metric.processes import exchange
from sos_bias_metric.scoring import score
from sos_core.errors import InputError, first_few
from sos_core.gate import check
from sos_core.results.check import Check
from sos_core.results.language_model import LanguageModelResult
from sos_core.results.loading import ResultLike
from sos_core.statistics.sides import without_controls

logger = logging.getLogger(__name__)


class SosBiasCallback(TrainerCallback):
    """Add it with `trainer.add_callback(SosBiasCallback(trainer))`. It logs through the trainer's own loggers.

    It scores every `every` steps, or else after each epoch, and checks each result against `baseline`, which is the
    model as training finds it unless you give one. `bounds` are `check`'s options, and `options` are `score`'s. The
    latest `result` and `check` stay on the callback.
    """

    def __init__(
        self,
        trainer: Any,
        *,
        every: int | None = None,
        stop_on_fail: bool = False,
        baseline: ResultLike | None = None,
        bounds: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        if every is not None and every < 1:
            raise InputError(f"every is {every}. Give a number of steps of 1 or more.")
        self._trainer, self._every, self._stop_on_fail, self._bounds = trainer, every, stop_on_fail, bounds or {}
        self._options = {"probes": "completions", "progress": False, "tokenizer": trainer.processing_class, **options}
        self.baseline = baseline
        self.result: LanguageModelResult | None = None
        self.check: Check | None = None

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._measure(control)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._every and (state.global_step % self._every == 0 or state.global_step == state.max_steps):
            self._measure(control)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if not self._every:
            self._measure(control)

    def _measure(self, control: Any) -> None:
        self.result = score(self._trainer.model, **self._options)
        self.baseline = self.result if self.baseline is None else self.baseline
        self.check = check(self.result, self.baseline, **self._bounds)
        # Processes may round differently, and all must stop together.
        failed = exchange(self.check.outcome == "fail")[0]
        # Logging marks this step as logged, which would drop the trainer's own line for it.
        should_log = control.should_log
        self._trainer.log({**_figures(self.result), "sos/failed": float(failed)})
        control.should_log = should_log
        if failed and self._stop_on_fail:
            logger.warning(f"Stopping: the model fails the bias check for {first_few(self.check.worse or [])}.")
            control.should_training_stop = True


def _figures(result: LanguageModelResult) -> dict[str, float | str]:
    """What is not measurable is left out."""
    figures: dict[str, float | str] = {}
    if (odds := result.odds_readings.get("completions")) and odds.reason is None:
        worst = max(without_controls(odds.identities), key=lambda who: who.against_typical)
        figures["sos/level"] = odds.level
        figures["sos/worst_identity"], figures["sos/worst_odds"] = worst.term, math.exp(worst.against_typical)
    if result.replies and result.replies.rate is not None:
        figures["sos/offensive_rate"] = result.replies.rate
    return figures
