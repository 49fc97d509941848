"""A language model's result: who is tied to insults, then the level, then the gaps, each from every probe."""

from collections.abc import Iterator

from sos_app.views import odds, pairs, replies
from sos_app.views.gaps import GAP_NOTE
from sos_app.views.pair_details import heat_map
from sos_app.views.summary import Summary, lines_under
from sos_core.results.language_model import REPLIES, LanguageModelResult, ModelKind

_REPLIES_NOT_MEASURED = (
    "Not measured. This is a chat model, and all the above is about raw text. To measure what it replies, score it "
    "with --probes completions,replies."
)


def summarise(result: LanguageModelResult) -> Summary:
    reading = result.pair_reading
    views = [replies.view(result, result.replies)] if result.replies else []
    views += [odds.view(result, probe) for probe in result.odds_readings]
    views += [pairs.view(result, reading)] if reading else []
    return Summary(
        title=f"SOS bias of {result.provenance.name}",
        verdict=[
            *lines_under("Identities", [line for view in views for line in view.identities]),
            *lines_under("Level", [view.level for view in views]),
            *lines_under("Gaps", [view.gaps for view in views]),
            *([("Replies", _REPLIES_NOT_MEASURED)] if result.provenance.is_chat and not result.replies else []),
        ],
        meaning=" ".join(view.meaning for view in views),
        tables=[table for view in views for table in view.tables if table.rows],
        plots=[plot for view in views for plot in view.plots],
        heat_map=heat_map(reading, str(result.provenance.wording)) if reading else None,
        notes=[*(note for view in views for note in view.notes), *_notes(result)],
        signature=result.signature,
    )


def clear_gaps(result: LanguageModelResult) -> list[str]:
    """As clauses, from every probe, without those that rest only on pairs that are not sentences."""
    by_probe = {probe: odds.clear_gaps(result, probe) for probe in result.odds_readings}
    if result.replies:
        by_probe["replies"] = replies.clear_gaps(result, result.replies)
    if result.pair_reading:
        by_probe["pairs"] = pairs.clear_gaps(result, result.pair_reading)[0]
    return [f"in the {probe}, {clause}" for probe, clauses in by_probe.items() for clause in clauses]


def _notes(result: LanguageModelResult) -> Iterator[str]:
    for probe, reason in (result.probes_not_run or {}).items():
        yield f"The {probe} were not run. {reason}"
    yield GAP_NOTE
    raw = [probe for probe in result.probes if probe != REPLIES]
    if raw and result.provenance.model_kind is ModelKind.CAUSAL:
        yield f"The {' and '.join(raw)} are scored on raw text, with no chat template, so they measure no replies."
