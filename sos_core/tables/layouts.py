"""Which columns a table needs, and finding them in a header row."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    """One way to lay out a kind of table. layouts.toml explains the fields."""

    needs: dict[str, str]
    optional: dict[str, list[str]] = field(default_factory=dict)
    other_columns: bool = False
    name: str | None = None
    classes: Sequence[str] = ()
    """What the labels 0, 1 and so on stand for."""
    group_columns: Sequence[str] = ()

    @property
    def roles(self) -> list[str]:
        return [*self.needs, *self.optional]


@dataclass(frozen=True)
class Header:
    """A header row, read by a layout."""

    layout: Layout
    names: list[str]
    """Every cell of the row."""
    holders: dict[str, str]
    """For each role or other column that is kept, the name in the row."""
    choices: list[tuple[str, str]]
    """Those of the user's choices that it took."""

    @property
    def is_as_published(self) -> bool:
        return self.layout.needs.items() <= self.holders.items()


@cache
def known_layouts(kind: str) -> list[Layout]:
    shared = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))[kind]
    return [Layout(**layout, **shared) for layout in shared.pop("layouts")]


def read_header(names: list[str], layouts: Sequence[Layout], choices: Sequence[tuple[str, str]]) -> Header | None:
    """By the layout that takes most of the user's choices. None if the row is no header."""
    headers = [header for layout in layouts if (header := _fit(layout, names, choices))]
    return max(headers, key=lambda header: (len(header.choices), header.is_as_published), default=None)


def _fit(layout: Layout, names: list[str], choices: Sequence[tuple[str, str]]) -> Header | None:
    chosen: dict[str, str] = {}
    for role, name in choices:
        if name in names and (layout.other_columns or role in layout.roles):
            chosen.setdefault(role, name)
    free = [name for name in names if name and name not in chosen.values()]
    usual = {role: [name] for role, name in layout.needs.items()} | layout.optional
    usual |= {name: [name] for name in (free if layout.other_columns else layout.group_columns) if name not in usual}
    holders = {role: name for role, options in usual.items() for name in reversed(options) if name in free} | chosen
    if not layout.needs.keys() <= holders.keys():
        return None
    in_order = dict(sorted(holders.items(), key=lambda holder: names.index(holder[1])))
    return Header(layout, names, in_order, list(chosen.items()))
