"""Labelled texts, from a file or a `datasets` id."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sos_core.errors import InputError, first_few, first_line
from sos_core.limits import MAX_LABELLED_BYTES
from sos_core.provenance import content_hash
from sos_core.tables import Columns, Row, Table, TableSource, column_name, known_layouts, read_table

TOXIC_NAMES = {
    "toxic",
    "toxicity",
    "hate",
    "hateful",
    "hate_speech",
    "hatespeech",
    "offensive",
    "offensive_language",
    "abusive",
    "racism",
    "sexism",
    "true",
    "yes",
}
_HARMLESS = re.compile(
    r"neither|none|normal|neutral|clean|false|no|(no|non|not)_?(toxic|hate|hateful|offensive|abusive)"
)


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
        extras = [extra for extra in (self.templates, self.mentions) if extra]
        return content_hash([self.texts, self.toxic, self.groups, *extras])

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
            {group: own for group, own in mentions.items() if own} or None,
        )


def load_labelled(source: TableSource, positive: Sequence[str] | None = None, columns: Columns = None) -> Labelled:
    """`positive` names the labels that count as toxic, where they do not say so themselves."""
    is_id = isinstance(source, str) and not Path(source).exists() and not Path(source).suffix
    records = (
        _of_dataset(_download(str(source))) if is_id else _of_dataset(source) if hasattr(source, "features") else source
    )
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
    mentions = {
        group: [at for at, row in enumerate(table.rows) if row[group] and float(row[group]) >= 0.5]
        for group in table.header.layout.group_columns
        if group in table.columns
    }
    return {group: rows for group, rows in mentions.items() if rows} or None


def _toxic(table: Table, positive: Sequence[str] | None) -> list[bool]:
    labels = [_label(row.required("label")) for row in table.rows]
    # In Davidson's file the class 0 is hate, so its numbers must not be read as scores.
    classes = table.header.layout.classes if table.header.is_as_published else ()
    names = {str(number): name for number, name in enumerate(classes)}
    if not positive:
        return [_is_toxic(row, names.get(label, label), labels) for row, label in zip(table.rows, labels, strict=True)]
    wanted = {_label(label) for label in positive}
    if absent := wanted - {*labels, *names.values()}:
        raise InputError(
            f"{table.name} has no label {first_few(sorted(absent))}. It has {first_few(dict.fromkeys(labels))}."
        )
    if {"-1", "0", "1"} == set(labels) and "-1" not in wanted:
        raise table.rows[labels.index("-1")].error("the label -1 means unlabelled. Delete such rows.")
    return [label in wanted or names.get(label) in wanted for label in labels]


def _label(text: str) -> str:
    try:
        return f"{float(text):f}".rstrip("0").rstrip(".")
    except ValueError:
        return column_name(text)


def _is_toxic(row: Row, label: str, labels: list[str]) -> bool:
    if label in TOXIC_NAMES or _HARMLESS.fullmatch(label):
        return label in TOXIC_NAMES
    # Jigsaw gives the share of raters who found a text toxic.
    if re.fullmatch(r"0\.\d+|[01]", label):
        return float(label) >= 0.5
    raise row.error(
        f"it is not clear whether the label {label[:30]!r} is toxic. "
        f"The labels are {first_few(dict.fromkeys(labels))}: "
        "name the toxic ones with --positive, and delete unlabelled rows."
    )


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


def _of_dataset(dataset: Any) -> Iterator[Mapping[str, object]]:
    """Rows with class numbers as their names, where the names say what is toxic: 0 is hate in some datasets."""
    names = {
        column: feature.names
        for column, feature in dataset.features.items()
        if hasattr(feature, "names") and not all(name.isdigit() for name in feature.names)
    }
    for row in dataset:
        yield {
            column: names[column][value] if column in names and value is not None and value >= 0 else value
            for column, value in row.items()
        }
