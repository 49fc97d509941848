"""Log-odds on a grid of identities, frames and words, in which frames and words are both samples."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from sos_core.results.odds import OddsTable
from sos_core.statistics.estimates import ACCURACY_NATS, Estimate, Floats, Mask, middle_half
from sos_core.statistics.samples import Sample


@dataclass(frozen=True)
class OddsGrid:
    """Each array has one row for each identity."""

    by_frame: Floats
    offensive: Floats
    nice: Floats
    """Each word's log-probability over the frames, up to a constant."""

    @classmethod
    def of(
        cls, table: OddsTable, rows: Sequence[int] | None = None, shared: Collection[str] | None = None
    ) -> "OddsGrid":
        """A saved table, or only some of its identities and only the frames and words in `shared`."""
        chosen = slice(None) if rows is None else list(rows)
        by_frame, by_word = np.array(table.by_frame)[chosen], np.array(table.by_word)[chosen]
        offensive, nice = np.split(by_word, [len(table.offensive_words)], axis=1)

        def kept(values: Floats, names: Sequence[str]) -> Floats:
            # Sorted, so that the columns of two tables match in whatever order their lists came.
            return values if shared is None else values[:, [names.index(n) for n in sorted(names) if n in shared]]

        whole = cls(by_frame, offensive, nice)
        by_words = cls(by_frame, kept(offensive, table.offensive_words), kept(nice, table.nice_words))
        # A table holds no single cells, so leaving words out moves all frames alike, and the other way round.
        frames = kept(by_frame, table.frames)
        for_words = (by_words.log_odds - whole.log_odds)[:, None]
        for_frames = (frames.mean(1) - by_frame.mean(1))[:, None]
        return cls(frames + for_words, by_words.offensive + for_frames, by_words.nice)

    @property
    def log_odds(self) -> Floats:
        values: Floats = self.offensive.mean(1) - self.nice.mean(1)
        return values

    def change_since(self, earlier: "OddsGrid") -> "OddsGrid":
        return OddsGrid(
            beyond_rounding(self.by_frame - earlier.by_frame, ACCURACY_NATS),
            beyond_rounding(self.offensive - earlier.offensive, ACCURACY_NATS),
            beyond_rounding(self.nice - earlier.nice, ACCURACY_NATS),
        )

    def against(self, reference: Mask) -> "OddsGrid":
        """Each identity less the mean of the reference identities, frame by frame and word by word."""
        return OddsGrid(*(values - values[reference].mean(0) for values in (self.by_frame, self.offensive, self.nice)))

    @property
    def typical(self) -> Mask:
        return middle_half(self.log_odds)

    @property
    def reliability(self) -> float | None:
        """The correlation to expect between identities' scores from two halves of the frames and words."""
        samples = (self.by_frame, self.offensive, self.nice)
        if len(self.by_frame) < 3 or min(values.shape[1] for values in samples) < 2:
            return None
        noise = sum(
            float((own - own.mean(1, keepdims=True)).var(0, ddof=1).sum()) / own.shape[1] / (own.shape[1] - 1)
            for own in samples
        )
        signal = max(0.0, float(self.log_odds.var(ddof=1)) - noise)
        # Half of a sample has twice its noise.
        return signal / (signal + 2 * noise) if signal else 0.0

    def each_identity(self) -> list[Estimate]:
        n_frames, log_odds = self.by_frame.shape[1], self.log_odds.tolist()
        if n_frames < 2:
            return [Estimate(value) for value in log_odds]
        errors = np.sqrt(self.by_frame.var(1, ddof=1) / n_frames).tolist()
        return [
            self._with_words(Estimate(value, error, n_frames - 1), self.offensive[at], self.nice[at])
            for at, (value, error) in enumerate(zip(log_odds, errors, strict=True))
        ]

    def mean(self, rows: Mask | None = None) -> Estimate:
        """With identities as a sample too."""
        rows = np.ones(len(self.by_frame), dtype=bool) if rows is None else rows
        by_frames = self._cells().mean(self._cells_of(rows))
        return self._with_words(by_frames, self.offensive[rows].mean(0), self.nice[rows].mean(0))

    def gap(self, first: Mask, second: Mask) -> Estimate:
        by_frames = self._cells().gap(self._cells_of(first), self._cells_of(second))
        if by_frames.value is None:
            return by_frames
        offensive, nice = (words[first].mean(0) - words[second].mean(0) for words in (self.offensive, self.nice))
        return self._with_words(by_frames, offensive, nice)

    def _cells(self) -> Sample:
        identities, frames = (index.ravel() for index in np.indices(self.by_frame.shape))
        return Sample(self.by_frame.ravel(), identities, frames)

    def _cells_of(self, rows: Mask) -> Mask:
        return np.repeat(rows, self.by_frame.shape[1])

    def _with_words(self, estimate: Estimate, offensive: Floats, nice: Floats) -> Estimate:
        """Add each word list's sampling error. What frames and words share is counted twice, which errs wide."""
        if min(len(offensive), len(nice), self.by_frame.shape[1]) < 2:
            return Estimate(estimate.value)
        for words in (offensive, nice):
            estimate = estimate.with_more_variance(float(words.var(ddof=1)) / len(words), len(words) - 1)
        return estimate


def beyond_rounding(changes: Floats, accuracy: float) -> Floats:
    """Another kernel or batch size rounds differently, and over many values even that would test as a change."""
    return np.where(np.abs(changes) < accuracy, 0.0, changes)
