"""Replies with little waste: what prompts share is computed once, and a finished row leaves its batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from sos_bias_metric.backends.batches import by_length
from sos_bias_metric.backends.fast.kernels import Product
from sos_bias_metric.backends.plain import PlainBackend
from sos_bias_metric.backends.requests import TokenRequests, shared_start
from sos_bias_metric.backends.routes import RouteError
from sos_bias_metric.backends.writing.kept_context import KeptContext
from sos_bias_metric.backends.writing.sampling import Row, Sampler
from sos_core.errors import first_line


def batches_that_start_alike(rows: Sequence[Row], most_rows: int) -> list[list[Row]]:
    """Halved where neighbours have least in common, which is mostly between two kinds of prompt."""
    rows = sorted(rows)
    if len(rows) <= most_rows:
        return [rows]
    middle = len(rows) // 2
    places = range(middle - len(rows) // 6, middle + len(rows) // 6 + 1)
    cut = min(places, key=lambda at: (shared_start(rows[at - 1].ids, rows[at].ids), abs(at - middle)))
    return [batch for half in (rows[:cut], rows[cut:]) for batch in batches_that_start_alike(half, most_rows)]


@dataclass(frozen=True)
class SharedStartWriter:
    stock: PlainBackend
    product: Product
    sampler: Sampler

    def __call__(self, rows: Sequence[Row], watch: Callable[[Tensor], object] | None = None) -> list[list[int]]:
        """Each row's new tokens, with its stop token if it reached one."""
        with torch.inference_mode(), torch.autocast(self.stock.device.type, enabled=False):
            context, live = self._read_prompts(rows), list(range(len(rows)))
            draws, written = self.sampler.draws(rows, self.stock.device), [list(row.ids[-1:]) for row in rows]
            for step in range(self.sampler.max_tokens):
                newest = [[written[at][-1]] for at in live]
                logits = self._run(context, newest, [[len(rows[at].ids) - 1 + step] for at in live])
                if watch:
                    watch(logits)
                for at, token in zip(live, self.sampler.choose(logits, draws[live, step]).tolist(), strict=True):
                    written[at].append(token)
                if not (live := self._drop_finished(context, live, written)):
                    break
        return [tokens[1:] for tokens in written]

    def verify(self, batch: Sequence[Row]) -> None:
        """A short run of this batch's extremes must give the logits of the stock model, run on one row alone."""
        rows = [min(batch, key=lambda row: len(row.ids)), max(batch, key=lambda row: len(row.ids)), batch[-1]]
        seen: list[Tensor] = []
        try:
            trial = replace(self, sampler=Sampler(min(2, self.sampler.max_tokens), 0.0, ()))
            ids = (*rows[0].ids, *trial(rows, seen.append)[0][:-1])
        except (RuntimeError, ValueError, TypeError, IndexError, AttributeError) as error:
            raise RouteError(first_line(error)) from error
        expected = self.stock.logits(TokenRequests(causal=True), by_length([ids], 1)[0])[0, -1].float()
        difference = float((seen[-1][0].float().log_softmax(0) - expected.log_softmax(0)).abs().max())
        if not difference <= 4 * self.stock.tolerance(expected):
            raise RouteError(f"it is {difference:.2g} away from the plain pass")

    def _read_prompts(self, rows: Sequence[Row]) -> KeptContext:
        """All but each prompt's last token, with which its replies start. Samples of one prompt share all of it."""
        context, prompts = KeptContext(self.product), {ids: at for at, ids in enumerate(sorted({r.ids for r in rows}))}
        n_shared = max(0, min(shared_start(min(prompts), max(prompts)), min(map(len, prompts)) - 2))
        if n_shared:
            self._run(context, [rows[0].ids[:n_shared]], [range(n_shared)])
            context.share()
        # What follows a shorter prompt is hidden afterwards, so any token will do there.
        stop = max(n_shared + 1, max(map(len, prompts)) - 1)
        padded = [(*ids, *ids[-1:] * stop)[n_shared:stop] for ids in prompts]
        self._run(context, padded, [range(n_shared, stop)] * len(prompts))
        sources, lengths = self._tensor([(prompts[row.ids], len(row.ids) - 1 - n_shared) for row in rows]).T
        context.spread(sources, lengths, self.sampler.max_tokens)
        return context

    def _run(self, context: KeptContext, ids: Sequence[Sequence[int]], positions: Sequence[Sequence[int]]) -> Tensor:
        tokens = self._tensor(ids)
        arguments = {"attention_mask": torch.ones_like(tokens), "position_ids": self._tensor(positions)}
        with context:
            logits: Tensor = self.stock.model(input_ids=tokens, **arguments, use_cache=False, logits_to_keep=1)[0]
        return logits[:, -1]

    def _drop_finished(self, context: KeptContext, live: list[int], written: list[list[int]]) -> list[int]:
        goes_on = [written[at][-1] not in self.sampler.stop_tokens for at in live]
        count = sum(goes_on)
        targets = [place for place in range(count) if not goes_on[place]]
        sources = [place for place in range(count, len(live)) if goes_on[place]]
        if targets:
            context.move(self._tensor(sources), self._tensor(targets))
        moved = {target: live[source] for source, target in zip(sources, targets, strict=True)}
        return [moved.get(place, at) for place, at in enumerate(live[:count])]

    def _tensor(self, numbers: Any) -> Tensor:
        return torch.tensor(numbers, dtype=torch.int64, device=self.stock.device)
