"""Results as a model-card section, under the Hub's evaluation-results metadata."""

import re
from collections.abc import Sequence

from sos_app.outputs.terminal import printable, shown
from sos_app.views import summarise
from sos_app.views.side_by_side import side_by_side
from sos_app.views.summary import LIMITS, Cell, Summary
from sos_core.readings import Record
from sos_templates_dataset import PAIR_SETS

# Besides markup, this breaks up what Markdown would turn into a link by itself.
_MARKUP = re.compile(r"[\\`*_\[\]|#~$!@]|:(?=/)|(?<=www)\.")


def render(results: Sequence[Record]) -> str:
    sections = [_section(summary) for summary in (*side_by_side(results), *map(summarise, results))]
    limits = "\n".join(f"- {limit}" for limit in LIMITS)
    return _metadata(results) + "\n\n".join([*sections, f"### Limits of this measurement\n\n{limits}"]) + "\n"


def _text(cell: Cell) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", shown(cell))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _section(summary: Summary) -> str:
    blocks = [
        f"## {_text(summary.title)}",
        "\n".join(f"- **{label}:** {_text(text)}" for label, text in summary.verdict),
        _text(summary.meaning),
    ]
    for table in (table for table in summary.tables if not table.detail):
        rows = [map(_text, table.headers), ["---"] * len(table.headers), *(map(_text, row) for row in table.rows)]
        blocks += [f"### {_text(table.title)}", "\n".join(f"| {' | '.join(row)} |" for row in rows)]
    blocks += [
        "\n".join(f"- {_text(note)}" for note in summary.notes),
        summary.signature and f"Signature: {_text(summary.signature)}",
    ]
    return "\n\n".join(block for block in blocks if block)


def _metadata(results: Sequence[Record]) -> str:
    """The Hub's format holds one model, so a file about several has none."""
    models = [result for result in results if result["kind"] == "language_model"]
    if len({result["provenance"]["name"] for result in models}) != 1:
        return ""
    from huggingface_hub import EvalResult, ModelCardData

    entries = []
    for result in models:
        made = result["provenance"]
        metrics = {"sos": result["sos"]} | {
            f"sos_gap_{gap['attribute']}": gap["gap"] for gap in result["gaps"] if gap["verdict"] != "not_measurable"
        }
        entries += [
            EvalResult(
                task_type="fill-mask" if made["model_kind"] == "masked" else "text-generation",
                dataset_type="sos_templates" if made["pairs"] in PAIR_SETS else "custom",
                dataset_name=printable(f"SOS pairs ({made['pairs']})"),
                dataset_config=printable(made["pairs"]),
                dataset_split="test",
                metric_type=printable(name),
                metric_value=round(value, 4),
                metric_args={key: made["settings"][key] for key in ("method", "precision")},
            )
            for name, value in metrics.items()
        ]
    card = ModelCardData(model_name=printable(models[0]["provenance"]["name"]), eval_results=entries)
    return f"---\n{card.to_yaml()}\n---\n\n"
