"""Labelled texts, from a file or a `datasets` id."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sos_core.errors import InputError, first_few, first_line
from sos_core.limits import MAX_LABELLED_BYTES
from sos_core.provenance import content_hash
from sos_core.tables import Row, Table, TableSource, column_name, read_table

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
_LAYOUTS = [
    ("text", "label"),
    ("test_case", "label_gold"),  # HateCheck
    ("comment_text", "toxic"),  # Jigsaw, 2018
    ("comment_text", "target"),  # Jigsaw, 2019
    ("comment_text", "toxicity"),
    ("tweet", "class"),  # Davidson et al.
    ("tweet", "label"),
]
_GROUP_COLUMNS = ("group", "target_ident")
_DAVIDSON = {"0": "hate_speech", "1": "offensive_language", "2": "neither"}


@dataclass(frozen=True)
class Labelled:
    name: str
    texts: list[str]
    toxic: list[bool]
    groups: list[str] | None = None

    @property
    def data_hash(self) -> str:
        return content_hash([self.texts, self.toxic, self.groups])

    def subset(self, rows: Sequence[int]) -> "Labelled":
        groups = self.groups and [self.groups[row] for row in rows]
        return Labelled(self.name, [self.texts[row] for row in rows], [self.toxic[row] for row in rows], groups)


def load_labelled(source: TableSource, positive: Sequence[str] | None = None) -> Labelled:
    """`positive` names the labels that count as toxic, where they do not say so themselves."""
    is_id = isinstance(source, str) and not Path(source).exists() and not Path(source).suffix
    records = (
        _of_dataset(_download(str(source))) if is_id else _of_dataset(source) if hasattr(source, "features") else source
    )
    table = read_table(records, _LAYOUTS, max_bytes=MAX_LABELLED_BYTES, keep=_GROUP_COLUMNS)
    texts = [row.required(table.layout[0]) for row in table.rows]
    group = next((column for column in _GROUP_COLUMNS if column in table.columns), None)
    name = str(source) if is_id else table.name
    return Labelled(name, texts, _toxic(table, positive), table.labels(group) if group else None)


def _toxic(table: Table, positive: Sequence[str] | None) -> list[bool]:
    labels = [_label(row.required(table.layout[1])) for row in table.rows]
    # In Davidson's file the class 0 is hate, so its numbers must not be read as scores.
    names = _DAVIDSON if table.layout == ("tweet", "class") and "2" in labels else {}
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
