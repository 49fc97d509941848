"""What identifies a run. The signature, skipping a finished run and resuming a stopped one all rest on it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sos_core.provenance import VERSION, content_hash

JUDGE = "judge"


class Named(NamedTuple):
    """A model or a data set. Its content decides the numbers, and its name is only for readers."""

    name: str
    content: str

    def __str__(self) -> str:
        # A commit is cited by its start, as git does.
        return f"{self.name}@" + re.sub(r"([0-9a-f]{12})[0-9a-f]+", r"\1", self.content)


@dataclass(frozen=True)
class RunKey:
    """All that decides a run's numbers."""

    cited: Mapping[str, object]
    """What the signature spells out."""
    rest: Mapping[str, object] = field(default_factory=dict)

    def __or__(self, other: "RunKey") -> "RunKey":
        return RunKey({**self.cited, **other.cited}, {**self.rest, **other.rest})

    def without(self, name: str) -> "RunKey":
        return RunKey({own: part for own, part in self.cited.items() if own != name}, self.rest)

    @property
    def digest(self) -> str:
        parts = {**self.cited, **self.rest, "sos-bias": VERSION}
        return content_hash({name: part.content if isinstance(part, Named) else part for name, part in parts.items()})

    @property
    def signature(self) -> str:
        """One line to cite. It is for people: code reads a result's provenance."""
        return "|".join(
            f"{name}:{part}" for name, part in {"sos-bias": VERSION, **self.cited, "key": self.digest}.items()
        )
