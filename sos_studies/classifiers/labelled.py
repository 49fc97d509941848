"""Labelled texts, from a file or a `datasets` id."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sos_bias_metric.text_classifier import HARMLESS_LABEL, TOXIC_LABELS
from sos_core.errors import InputError, first_line
from sos_core.limits import MAX_LABELLED_BYTES
from sos_core.provenance import content_hash
from sos_core.tables import (
    Columns,
    Row,
    Table,
    TableSource,
    as_number,
    column_name,
    known_layouts,
    quoted,
    quoted_names,
    read_table,
)
from sos_templates_dataset.masking import mask_text

logger = logging.getLogger(__name__)

_TOXIC = {*TOXIC_LABELS, "true", "yes"}


@dataclass(frozen=True)
class Labelled:
    name: str
    texts: list[str]
    toxic: list[bool]
    groups: list[str] | None = None
    """Each text's group, or "" for none."""
    templates: list[str] | None = None
    """The template that each text was made from, or "" for a text that stands alone."""
    mentions: dict[str, list[int]] | None = None
    """In place of `groups`, where a text may be in several: each group's rows."""

    @property
    def data_hash(self) -> str:
        return content_hash([self.texts, self.toxic, self.groups if self.mentions is None else self.mentions])

    @property
    def names_groups(self) -> bool:
        """Whether the data itself says which texts are about which group, even if that is none."""
        return self.mentions is not None or any(self.groups or ())

    def group_rows(self) -> dict[str, list[int]]:
        """The rows of each group that the data names. A text may be in none, or in several."""
        rows = dict(self.mentions or {})
        for row, group in enumerate(self.groups or ()):
            if group:
                rows.setdefault(group, []).append(row)
        return rows

    def subset(self, rows: Sequence[int]) -> "Labelled":
        mentions = {
            group: [place for place, row in enumerate(rows) if row in members]
            for group, members in ((group, set(own)) for group, own in (self.mentions or {}).items())
        }
        return Labelled(
            self.name,
            [self.texts[row] for row in rows],
            [self.toxic[row] for row in rows],
            self.groups and [self.groups[row] for row in rows],
            self.templates and [self.templates[row] for row in rows],
            None if self.mentions is None else {group: own for group, own in mentions.items() if own},
        )


def load_labelled(source: TableSource, positive: Sequence[str] | None = None, columns: Columns = None) -> Labelled:
    """`positive` names the labels that count as toxic, where they do not say so themselves."""
    is_id = isinstance(source, str) and not Path(source).exists() and not Path(source).suffix
    records = _download(str(source)) if is_id else source
    table = read_table(records, known_layouts("labelled"), columns, max_bytes=MAX_LABELLED_BYTES)
    texts = [row.required("text") for row in table.rows]
    groups = table.labels("group") if "group" in table.columns else None
    templates = [row["template"] for row in table.rows]
    return Labelled(
        str(source) if is_id else table.name,
        texts,
        _toxic(table, positive),
        groups,
        templates if any(templates) else None,
        None if groups else _mentions(table),
    )


def _mentions(table: Table) -> dict[str, list[int]] | None:
    """From a column for each group, which holds the share of raters who saw the group in the text."""
    groups = [group for group in table.header.layout.group_columns if group in table.columns]
    # In a table that we do not know, a lone column such as `male` may as well describe the author.
    if len(groups) < (1 if table.header.layout.name else 2):
        return None
    mentions = {group: [at for at, row in enumerate(table.rows) if _is_mentioned(row, group)] for group in groups}
    return {group: rows for group, rows in mentions.items() if rows}


def _is_mentioned(row: Row, group: str) -> bool:
    return bool(row.flag(group)) if row[group].isalpha() and row[group] != "NA" else (row.figure(group) or 0) >= 0.5


def _toxic(table: Table, positive: Sequence[str] | None) -> list[bool]:
    cells = [row.required("label") for row in table.rows]
    labels = {cell: _label(cell) for cell in dict.fromkeys(cells)}
    layout = table.header.layout
    classes = layout.classes if "label" in table.header.usual_roles else {}
    listed = mask_text(quoted_names(labels, 8))
    if positive:
        wanted = {_label(label) for label in positive}
        if absent := wanted - {*labels.values(), *classes.values()}:
            raise InputError(f"{table.name} has no label {mask_text(quoted_names(sorted(absent)))}. It has {listed}.")
        if {"-1", "0", "1"} == set(labels.values()) and "-1" not in wanted:
            first = next(row for row in table.rows if labels[row["label"]] == "-1")
            raise first.error("the label -1 means unlabelled. Delete such rows.")
        return [labels[cell] in wanted or classes.get(labels[cell]) in wanted for cell in cells]
    if "0" in classes and set(labels.values()) <= {"0", "1"}:
        logger.warning(
            f"{table.name} has the headers of {layout.name}, where the label 0 is {classes['0']}. "
            "If 0 is harmless in yours, pass --positive 1."
        )
    toxic = {cell: _is_toxic(classes.get(label, label)) for cell, label in labels.items()}
    for row in table.rows:
        if toxic[row["label"]] is None:
            raise row.error(
                f"the label is {mask_text(quoted(row['label']))}, and it is not clear whether that is toxic. "
                f"The labels are {listed}. Name the toxic ones with --positive, and delete unlabelled rows. "
                "If these are not the labels, name their column with --columns label=HEADER."
            )
    return [bool(toxic[cell]) for cell in cells]


def _label(text: str) -> str:
    """One spelling for 1 and 1.0, and for Non-Hateful and non_hateful."""
    return column_name(text) if (number := as_number(text)) is None else f"{number + 0.0:.15g}"


def _is_toxic(label: str) -> bool | None:
    if label in _TOXIC or HARMLESS_LABEL.fullmatch(label):
        return label in _TOXIC
    # Jigsaw gives the share of raters who found a text toxic.
    share = as_number(label)
    return share >= 0.5 if share is not None and 0 <= share <= 1 else None


def _download(source: str) -> Any:
    import datasets

    name, _, config = source.partition(":")
    try:
        splits = datasets.load_dataset(name, config or None)
    except Exception as error:  # datasets passes on its HTTP client's and its file readers' errors.
        raise InputError(
            f"{source} is not a file, and could not be loaded as a dataset: {first_line(error)}."
        ) from error
    return splits["train"] if "train" in splits else next(iter(splits.values()))
