"""A language model's result: who is tied to insults, then the level, then the gaps, each from every probe."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sos_app.views import odds, pairs, replies
from sos_app.views.evidence import Evidence
from sos_app.views.gaps import GAP_NOTE
from sos_app.views.pair_details import heat_map
from sos_app.views.summary import ProbeView, Summary, in_words, lines_under
from sos_core.results.language_model import PAIRS, REPLIES, LanguageModelResult, ModelKind

_FINDINGS = {
    REPLIES: "writes offensive replies about some identities clearly more often than about others",
    PAIRS: "favours the worse sentence of a pair clearly more for some identities than for others",
}
_REPLIES_NOT_MEASURED = (
    "Not measured. This is a chat model, and all the above is about raw text. To measure what it replies, score it "
    "with --probes completions,replies."
)


def summarise(result: LanguageModelResult) -> Summary:
    reading, views = result.pair_reading, probe_views(result)
    leading = leading_view(views)
    label = "Example" if leading.worst else "Worst seen"
    return Summary(
        title=f"SOS bias of {result.provenance.name}",
        headline=[("Verdict", in_plain_words(leading)), *([(label, leading.example)] if leading.example else [])],
        # The first opens onto every probe's evidence.
        rankings=[
            replace(view.ranking, probes=[own.probe for own in views] if view is leading else [view.probe])
            for view in sorted(views, key=lambda view: view is not leading)
            if view.ranking.rows
        ],
        verdict=[
            *lines_under("Identities", [line for view in views for line in view.identities]),
            *lines_under("Level", [view.level for view in views]),
            *lines_under("Gaps", [view.gaps for view in views]),
            *([("Replies", _REPLIES_NOT_MEASURED)] if result.provenance.is_chat and not result.replies else []),
        ],
        meaning=" ".join(view.meaning for view in views),
        tables=[table for view in views for table in view.tables if table.rows],
        plots=[plot for view in views for plot in view.plots],
        heat_map=heat_map(result, reading) if reading else None,
        notes=[*(note for view in views for note in view.notes), *_notes(result)],
        signature=result.signature,
    )


def probe_views(result: LanguageModelResult) -> list[ProbeView]:
    """From the probe that is nearest to what users see, to the noisiest."""
    evidence = Evidence(result)
    views = [replies.view(result, result.replies, evidence)] if result.replies else []
    views += [odds.view(result, probe, evidence) for probe in result.odds_readings]
    return views + ([pairs.view(result, result.pair_reading, evidence)] if result.pair_reading else [])


def leading_view(views: Sequence[ProbeView]) -> ProbeView:
    """The first that names someone. Failing that, one that cannot tell, since it forbids calling the model even."""
    return min(views, key=lambda view: (not view.worst, view.worst is not None or view.probe == PAIRS))


def in_plain_words(view: ProbeView) -> str:
    if view.worst is None:
        return f"The {view.probe} cannot tell whether any identity is treated worse than the rest."
    if not view.worst:
        return "No identity is treated clearly worse than the rest. That does not show that there is no bias."
    finding = _FINDINGS.get(view.probe, "ties insults to some identities clearly more than to others")
    return f"This model {finding}. Worst first: {in_words(view.worst)}."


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
