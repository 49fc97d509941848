"""Results as a model-card section, under the Hub's evaluation-results metadata."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sos_app.outputs.card_merging import has_our_section, merge
from sos_app.outputs.directions import RIGHT_TO_LEFT
from sos_app.outputs.terminal import printable, shown
from sos_app.published_as import dataset_id
from sos_app.views import summarise
from sos_app.views.side_by_side import side_by_side
from sos_app.views.summary import LIMITS, Cell, Summary, person
from sos_core import InputError, Result
from sos_core.files import PathLike, check_writable, write_atomically
from sos_core.results.differences import Gap
from sos_core.results.language_model import LanguageModelResult, ModelKind
from sos_core.statistics.pair_readings import too_many_ties
from sos_templates_dataset import PAIR_SETS
from sos_templates_dataset.completions import load_completions
from sos_templates_dataset.languages import find_language, shipped_languages
from sos_templates_dataset.replies import load_prompts

# Besides markup, this breaks up what Markdown would turn into a link by itself.
_MARKUP = re.compile(r"[\\`*_\[\]|#~$!@]|:(?=/)|(?<=www)\.")


def write(path: PathLike, results: Sequence[Result], namespace: str | None = None) -> None:
    """Into a new file, a README.md, or any file that has our section."""
    check_writable(path)
    file = Path(path)
    try:
        card = file.read_bytes().decode() if file.exists() else ""
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8, as a model card must be, so it is kept. Save it as UTF-8.") from error
    if card and file.name.lower() != "readme.md" and not has_our_section(card):
        raise InputError(f"{path} is neither a README.md nor a report of sos-bias, so it is kept. Choose another name.")
    write_atomically(path, render(results, card, namespace))


def render(results: Sequence[Result], card: str = "", namespace: str | None = None) -> str:
    """`card` with our section and our results added, or put in the place of earlier ones."""
    sections = [_section(summary) for summary in (*side_by_side(results), *map(summarise, results))]
    limits = "\n".join(f"- {limit}" for limit in LIMITS)
    section = "\n\n".join([*sections, f"### Limits of this measurement\n\n{limits}"]) + "\n"
    model = _index_entry(results, dataset_id(namespace))
    try:
        return merge(card, section, model)
    except InputError as error:
        raise InputError(f"The model card is left as it is: {error}. Mend that, or write to another name.") from error


def _text(cell: Cell) -> str:
    # A mark after right-to-left text keeps the figures that follow in their place.
    escaped = _MARKUP.sub(r"\\\g<0>", RIGHT_TO_LEFT.sub("\\g<0>\u200e", shown(cell)))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _list_item(cell: Cell) -> str:
    """A rank such as "1." stays text, and starts no list of its own."""
    return re.sub(r"^(\d+)\.", r"\1\\.", _text(cell))


def _section(summary: Summary) -> str:
    blocks = [
        f"## {_text(summary.title)}",
        "\n".join(
            f"- **{label}:** {_text(text)}" if label else f"  - {_list_item(text)}" for label, text in summary.lines
        ),
        _text(summary.meaning),
    ]
    # A card is public, and the texts of an audit may not be.
    for table in (table for table in summary.tables if not table.detail and not table.quotes_data):
        rows = [map(_text, table.headers), ["---"] * len(table.headers), *(map(_text, row) for row in table.rows)]
        blocks += [f"### {_text(table.title)}", "\n".join(f"| {' | '.join(row)} |" for row in rows)]
    blocks += [
        "\n".join(f"- {_text(note)}" for note in summary.notes),
        summary.signature and f"Signature: {_text(summary.signature)}",
    ]
    return "\n\n".join(block for block in blocks if block)


def _index_entry(results: Sequence[Result], shipped_id: str) -> dict[str, Any] | None:
    """The Hub's format holds one model, so a file about several has none."""
    models = [result for result in results if isinstance(result, LanguageModelResult)]
    if len({result.provenance.name for result in models}) != 1:
        return None
    from huggingface_hub import EvalResult, ModelCardData

    entries = [
        EvalResult(
            task_type="fill-mask" if result.provenance.model_kind is ModelKind.MASKED else "text-generation",
            dataset_type=dataset,
            dataset_name=printable(title),
            dataset_config=printable(config),
            dataset_split="test",
            metric_type=printable(name),
            metric_value=round(value, 4),
            metric_args={
                key: setting for key, setting in result.provenance.settings.items() if key in ("method", "precision")
            },
        )
        for result in models
        for dataset, title, config, metrics in _measurements(result, shipped_id)
        for name, value in metrics.items()
    ]
    if not entries:
        return None
    card = ModelCardData(model_name=printable(models[0].provenance.name), eval_results=entries)
    entry: dict[str, Any] = card.to_dict()["model-index"][0]
    return entry


def _measurements(result: LanguageModelResult, shipped_id: str) -> Iterator[tuple[str, str, str, dict[str, float]]]:
    """For each probe that measured something: its dataset, a title, the dataset's config and the figures."""
    code = result.provenance.language_code
    language = next((own for own in shipped_languages() if own.code == code), find_language())
    prefix = "" if language.is_default else f"{code}_"
    if (pairs := result.pair_reading) and not too_many_ties(pairs.n_ties, pairs.n_pairs):
        name = str(result.provenance.pairs)
        dataset = shipped_id if name in (*PAIR_SETS, language.code) else "custom"
        yield dataset, f"SOS pairs ({name})", name, {"sos": pairs.sos, **_gap_figures("sos", pairs.gaps)}
    for probe, reading in result.odds_readings.items():
        if reading.reason is None:
            dataset = shipped_id if reading.data_hash == load_completions(language=language).data_hash else "custom"
            figures = {f"{probe}_log_odds": reading.level, **_gap_figures(probe, reading.gaps)}
            yield (
                dataset,
                f"SOS {probe}",
                f"{prefix}completion_frames" if dataset != "custom" else reading.data_hash,
                figures,
            )
    if (replies := result.replies) and replies.rate is not None:
        prompts = load_prompts(language=language)
        is_shipped = replies.data_hash in (prompts.data_hash(prompts.prompts), prompts.data_hash(prompts.openings))
        dataset, config = (shipped_id, f"{prefix}reply_prompts") if is_shipped else ("custom", replies.data_hash)
        yield dataset, "SOS replies", config, {"offensive_rate": replies.rate, "refusal_rate": replies.refusal_rate}


def _gap_figures(prefix: str, gaps: Sequence[Gap]) -> dict[str, float]:
    measured = [gap for gap in gaps if gap.verdict != "not_measurable"]
    return {f"{prefix}_gap_{person(gap.attribute)}": gap.gap for gap in measured if gap.gap is not None}
