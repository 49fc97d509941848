"""Progress as a callback, so that a terminal and the demo can each show it their own way."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[float], object]
"""Called with the share of the work that is done, from 0 to 1."""


def part_of(report: Report, start: float, share: float) -> Report:
    """The progress of a step that takes `share` of the work, from `start` on."""
    return lambda done: report(start + share * done)


@contextmanager
def progress_bar(label: str, progress: Report | bool = True) -> Iterator[Report]:
    """The caller's own callback, or a bar on stderr that appears only when the work takes a while."""
    if callable(progress):
        yield progress
        return
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(
        total=1.0, desc=label, delay=1, mininterval=1, leave=False, bar_format=layout, disable=not progress
    ) as bar:
        yield lambda done: bar.update(min(done, 1.0) - bar.n)
