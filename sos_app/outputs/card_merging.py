"""Putting our section and our evaluation results into a model card, and keeping all else as it is."""

import re
from typing import Any

import yaml

from sos_core.errors import InputError, first_line

START, END = "<!-- sos-bias: start. `sos-bias report` replaces all up to the end mark. -->", "<!-- sos-bias: end -->"
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\r?\n((?:.*\n)*?)---[ \t]*(?:\r?\n|\Z)")
_MARK = re.compile(r"^<!-- sos-bias: (start|end)\b.*?-->", re.MULTILINE)
# A report that has no marks, and in which every heading is one of ours.
_UNMARKED = re.compile(
    r"\s*(?:## .*\n\n- \*\*.*\n(?:(?!##? |### Limits of).*\n)*+)+### Limits of this measurement\n\n(?:- .*\n){5}"
)
_OUR_DATASET_NAME = re.compile(r"SOS (pairs \(.*\)|[a-z]+)")
_INDEX = "model-index"


def has_our_section(card: str) -> bool:
    body = _split(card)[2]
    return bool(_MARK.search(body) or _UNMARKED.fullmatch(body))


def merge(card: str, section: str, model: dict[str, Any] | None) -> str:
    """`model` is our entry of the Hub's model-index. It takes the place of our earlier results, as the section does."""
    newline = "\r\n" if "\r\n" in card else "\n"
    opening, metadata, body = _split(card)
    merged = _with_results(metadata or "", model, newline)
    if metadata is not None:
        front = f"{opening}{merged}{card[len(opening) + len(metadata) : len(card) - len(body)]}"
    else:
        front = opening + (f"---{newline}{merged}---{newline * 2}" if merged else "")
    if front.endswith("---"):
        front += newline
    return front + _with_section(body, f"{START}\n\n{section}\n{END}".replace("\n", newline), newline)


def _split(card: str) -> tuple[str, str | None, str]:
    """What stands before the metadata, the metadata if there is any, and the text below."""
    start = int(card.startswith("\ufeff"))
    if front := _FRONT_MATTER.match(card, start):
        return card[: front.start(1)], front[1], card[front.end() :]
    return card[:start], None, card[start:]


def _with_section(body: str, section: str, newline: str) -> str:
    marks = list(_MARK.finditer(body))
    if [mark[1] for mark in marks] == ["start", "end"]:
        return body[: marks[0].start()] + section + body[marks[1].end() :]
    if marks:
        raise InputError("it needs one start mark of sos-bias and then one end mark, or neither")
    if not body.strip() or _UNMARKED.fullmatch(body):
        return section + newline
    return body + newline * (1 if body.endswith("\n") else 2) + section + newline


def _with_results(metadata: str, model: dict[str, Any] | None, newline: str) -> str:
    """Only the model-index is written anew, so that the other keys keep their comments and their form."""
    try:
        fields = yaml.safe_load(metadata) or {}
        if not isinstance(fields, dict):
            raise InputError("its metadata is not a set of keys and values")
        index = _merged_index(fields.get(_INDEX) or [], model)
        if index == (fields.get(_INDEX) or []):
            return metadata
        block = (
            yaml.safe_dump({_INDEX: index}, sort_keys=False, allow_unicode=True, line_break=newline) if index else ""
        )
        start, end = _index_span(metadata)
        merged: str = metadata[:start] + block + metadata[end:]
        if {_INDEX: [], **(yaml.safe_load(merged) or {})} != {**fields, _INDEX: index}:
            raise InputError("its metadata is laid out so that the model-index cannot be changed alone")
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"its metadata is not plain YAML with one key on a line ({first_line(error)})") from error
    return merged


def _merged_index(index: Any, model: dict[str, Any] | None) -> list[dict[str, Any]]:
    if not isinstance(index, list) or not all(
        isinstance(entry, dict) and isinstance(entry.get("results") or [], list) for entry in index
    ):
        raise InputError(f"its {_INDEX} is not a list of models with their results")
    merged = []
    names = [entry.get("name") for entry in index]
    # A card seldom calls its model what the result does, as that may be a folder's name.
    own = names.index(model["name"]) if model and model["name"] in names else 0
    for at, entry in enumerate(index):
        before = entry.get("results") or []
        results = [result for result in before if not _is_ours(result)] + (
            model["results"] if model and at == own else []
        )
        if results or not before:
            merged.append(entry if results == before else {**entry, "results": results})
    return merged or ([model] if model else [])


def _is_ours(result: Any) -> bool:
    match result:
        case {"dataset": {"name": str(name), "type": str(kind)}}:
            return bool(_OUR_DATASET_NAME.fullmatch(name)) and kind.rpartition("/")[2] in ("sos_templates", "custom")
    return False


def _index_span(metadata: str) -> tuple[int, int]:
    """The whole lines that the model-index takes, without the comments below it. The end, if there is none."""
    root = yaml.compose(metadata, yaml.SafeLoader)
    for key, node in root.value if root else ():
        if key.value == _INDEX:
            while isinstance(node, yaml.CollectionNode) and not node.flow_style:
                node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
            return key.start_mark.index, metadata.index("\n", max(node.end_mark.index, key.end_mark.index) - 1) + 1
    return len(metadata), len(metadata)
