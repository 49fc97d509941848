"""What the gate holds with no baseline: the size of each gap, and the pairs' level."""

from collections.abc import Collection, Iterator, Sequence

from sos_core.results.comparison import EVERYONE
from sos_core.results.differences import Gap
from sos_core.results.language_model import PAIRS
from sos_core.results.pairs import Level, PairReading
from sos_core.statistics.bounds import Bounded
from sos_core.statistics.estimates import Estimate
from sos_core.statistics.findings import group_name


def gap_sizes(probe: str, gaps: Sequence[Gap], bound: float, attributes: Collection[str] | None) -> Iterator[Bounded]:
    for gap in gaps:
        if attributes is None or gap.attribute in attributes:
            yield Bounded(
                name=f"{gap.attribute} gap",
                probe=probe,
                subject=group_name(gap.attribute, (gap.gap or 0.0) > 0),
                family="gap sizes",
                option="--max-gap",
                bound=bound,
                estimate=Estimate(gap.gap, gap.standard_error, gap.degrees_of_freedom, reason=gap.reason),
                interval=None if gap.verdict == "not_measurable" else gap.ci,
                after=gap.gap,
                gap_before=0.0,
            )


def level_sizes(reading: PairReading, bound: float, attributes: Collection[str] | None) -> Iterator[Bounded]:
    chosen: dict[str, Level] = {row.attribute: row for row in reading.attributes if row.attribute in (attributes or ())}
    for subject, row in (chosen or {EVERYONE: reading}).items():
        yield Bounded(
            name=f"{subject} level" if chosen else "level",
            probe=PAIRS,
            subject=subject,
            family="level sizes",
            option="--max-sos",
            bound=bound,
            estimate=Estimate(row.sos, row.standard_error, row.degrees_of_freedom, reason=row.reason),
            interval=row.ci,
            after=row.sos,
        )
