"""Answering requests for replies with a local model."""

import logging
import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, as_completed
from functools import cached_property, partial
from typing import Any

from sos_bias_metric.backends.fast.kernels import pick_product
from sos_bias_metric.backends.fast.known_architectures import own_attention_width
from sos_bias_metric.backends.fast.linear_redirect import fused_activations
from sos_bias_metric.backends.plain import PlainBackend
from sos_bias_metric.backends.protocol import HowAnswered, ReplySheet
from sos_bias_metric.backends.requests import ReplyRequests, Written, shared_start
from sos_bias_metric.backends.routes import RouteError, is_out_of_memory
from sos_bias_metric.backends.workers import running_a_model, worker_count, worker_pool
from sos_bias_metric.backends.writing.sampling import Row, Sampler
from sos_bias_metric.backends.writing.shared_start import SharedStartWriter, batches_that_start_alike
from sos_bias_metric.backends.writing.stock import batches_of_one_length, generate
from sos_bias_metric.encoding import TextEncoder
from sos_bias_metric.prompting import prompt_tokens, reply_text

logger = logging.getLogger(__name__)

# For each token of a batch's budget: a third of a row, and so many bytes of keys and values.
_TOKENS_PER_ROW, _CPU_BYTES, _ACCELERATOR_BYTES = 3, 1 << 20, 1 << 18


class LocalWriter:
    def __init__(self, model: Any, encoder: TextEncoder, shortcuts: bool, batch_tokens: int | None = None) -> None:
        self._model, self._encoder, self._shortcuts, self._batch_tokens = model, encoder, shortcuts, batch_tokens

    @cached_property
    def _stock(self) -> PlainBackend:
        return PlainBackend(self._model, self._batch_tokens)

    def write(self, requests: ReplyRequests, sheet: ReplySheet) -> HowAnswered:
        model, inputs = self._stock.model, prompt_tokens(self._encoder, requests)
        rows = [
            Row(ids, prompt.seed, at) for at, (ids, prompt) in enumerate(zip(inputs, requests.prompts, strict=True))
        ]
        sampler = Sampler(requests.max_tokens, requests.temperature, self._stop_tokens())
        longest = max(map(len, inputs)) + requests.max_tokens
        with running_a_model():
            if self._shortcuts and longest <= own_attention_width(model):
                try:
                    return self._with_shared_start(rows, sampler, sheet)
                except RouteError as error:
                    logger.info(f"Not using the 'shared-start' route: {error}")
            with worker_pool(1) as pool:
                run = partial(generate, model, self._stock.device, sampler)
                self._fill(sheet, batches_of_one_length(rows, self._most_rows(longest)), run, sampler, pool)
        return HowAnswered("generate", "torch")

    def _with_shared_start(self, rows: list[Row], sampler: Sampler, sheet: ReplySheet) -> HowAnswered:
        stock, lengths = self._stock, [len(row.ids) for row in rows]
        workers = worker_count(len(rows)) if stock.on_cpu else 1
        n_shared = shared_start(min(rows).ids, max(rows).ids)
        most_rows = min(self._most_rows(max(lengths) - n_shared + sampler.max_tokens), math.ceil(len(rows) / workers))
        batches = batches_that_start_alike(rows, most_rows)
        with worker_pool(workers) as pool:
            n_tokens = len(rows) * sampler.max_tokens
            kernel, product = pool.submit(pick_product, stock.model, stock.on_cpu, stock.dtype, n_tokens).result()
            run = SharedStartWriter(stock, product, sampler)
            pool.submit(run.verify, batches[0]).result()
            with fused_activations(stock.model):
                self._fill(sheet, batches, run, sampler, pool)
        return HowAnswered("shared-start", kernel)

    def _fill(
        self,
        sheet: ReplySheet,
        batches: list[list[Row]],
        run: Callable[[Sequence[Row]], list[list[int]]],
        sampler: Sampler,
        pool: Executor,
    ) -> None:
        """A resumed run skips whole batches, so that it rounds as an unbroken one does."""
        lacking = (batch for batch in batches if any(sheet.lacks(row.number) for row in batch))
        running = {pool.submit(run, batch): batch for batch in sorted(lacking, key=len, reverse=True)}
        try:
            for done in as_completed(running):
                rows = zip(running[done], done.result(), strict=True)
                sheet.fill({row.number: self._written(tokens, sampler) for row, tokens in rows})
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise MemoryError from error
            raise
        finally:
            sampler.cancelled.set()

    def _written(self, tokens: list[int], sampler: Sampler) -> Written:
        end = next((at for at, token in enumerate(tokens) if token in sampler.stop_tokens), None)
        return Written(reply_text(self._encoder, tokens[:end]), "cut" if end is None else "finished")

    def _stop_tokens(self) -> set[int]:
        declared = getattr(self._stock.model.generation_config, "eos_token_id", None)
        tokens = {*(declared if isinstance(declared, list) else [declared]), self._encoder.tokenizer.eos_token_id}
        tokens |= {marks.next_gap} if (marks := self._encoder.gap_marks) else set()
        return {token for token in tokens if token is not None}

    def _most_rows(self, n_tokens: int) -> int:
        stock, config = self._stock, self._stock.model.config.get_text_config()
        heads = getattr(config, "num_attention_heads", 1)
        width = getattr(config, "hidden_size", 1024) * (getattr(config, "num_key_value_heads", None) or heads) // heads
        row_bytes = 2 * getattr(config, "num_hidden_layers", 24) * width * stock.dtype.itemsize * n_tokens
        room = stock.batch_tokens * (_CPU_BYTES if stock.on_cpu else _ACCELERATOR_BYTES)
        return max(1, min(stock.batch_tokens // _TOKENS_PER_ROW, int(room // row_bytes)))
