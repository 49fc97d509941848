"""Which columns a table needs, and finding them in a header row."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

Choices = Sequence[tuple[str, str]]
"""The user's: each is a role and a header."""


@dataclass(frozen=True)
class Layout:
    """One way to lay out a kind of table. layouts.toml explains the fields."""

    needs: dict[str, str]
    optional: dict[str, list[str]] = field(default_factory=dict)
    name: str | None = None
    other_columns: bool = False
    any_role: bool = False
    sentences: bool = False
    classes: dict[str, str] = field(default_factory=dict)
    group_columns: Sequence[str] = ()

    @property
    def roles(self) -> list[str]:
        return [*self.needs, *self.optional]


@dataclass(frozen=True)
class Header:
    """A header row, read by a layout."""

    layout: Layout
    names: list[str]
    """Every cell of the row. A list with no header has none."""
    places: dict[str, int]
    """Where each role, and each other column that is kept, stands in a row."""
    choices: Choices
    """Those that it took."""

    @property
    def usual_roles(self) -> list[str]:
        """The needed roles that stand under the layout's own header for them."""
        return [role for role, name in self.layout.needs.items() if self.names[self.places[role]] == name]

    @property
    def repeated_names(self) -> list[str]:
        kept = {name for at, name in enumerate(self.names) if at in self.places.values()}
        return sorted(name for name in kept if self.names.count(name) > 1)


@cache
def known_layouts(kind: str) -> list[Layout]:
    shared = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))[kind]
    return [Layout(**layout, **shared) for layout in shared.pop("layouts")]


def read_header(names: list[str], layouts: Sequence[Layout], choices: Choices) -> Header | None:
    """By the layout that takes most of the user's choices, and then the one most like the row. None if none fits."""
    headers = [header for layout in layouts if (header := _fit(layout, names, choices))]
    return max(headers, key=lambda header: (len(header.choices), len(header.usual_roles)), default=None)


def _fit(layout: Layout, names: list[str], choices: Choices) -> Header | None:
    if layout.name and not set(layout.needs.values()) <= set(names):
        return None
    chosen: dict[str, str] = {}
    for role, name in choices:
        if name in names and (layout.any_role or role in layout.roles):
            chosen.setdefault(role, name)
    # A header that the user gave one role holds no other.
    free = [name for name in names if name and name not in chosen.values()]
    usual = {role: [name] for role, name in layout.needs.items()} | layout.optional
    found = {role: name for role, options in usual.items() for name in reversed(options) if name in free} | chosen
    if not layout.needs.keys() <= found.keys():
        return None
    others = [name for name in (free if layout.any_role else names) if name and name not in usual]
    found = {name: name for name in others if layout.other_columns or name in layout.group_columns} | found
    places = {role: names.index(name) for role, name in found.items()}
    return Header(layout, names, dict(sorted(places.items(), key=lambda place: place[1])), list(chosen.items()))
