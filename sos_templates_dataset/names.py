"""Finding the names of identities in free text."""

import re
from collections.abc import Iterator, Mapping
from typing import Generic, TypeVar

from sos_core.tables import Row
from sos_templates_dataset.languages import Affixes
from sos_templates_dataset.patterns import whole_word, without_vowel_marks

_Meaning = TypeVar("_Meaning")


def name_forms(person: Row) -> dict[str, str]:
    """By column: `identity`, `term`, `plural`, and any whose header starts so, such as `plural_dative`."""
    cells = person.cells.items()
    return {column: form for column, form in cells if form and column.startswith(("identity", "term", "plural"))}


class NameFinder(Generic[_Meaning]):
    """In any letter case, with the language's affixes, and with a space, a hyphen or nothing between a name's parts."""

    def __init__(self, meanings: Mapping[str, _Meaning], affixes: Affixes) -> None:
        stems = {name: _parts(name.removeprefix(affixes.attached_article)) for name in meanings}
        self._meanings = {"".join(parts): meanings[name] for name, parts in stems.items() if parts}
        # Longest first, so that "African American" is not also "American", nor "non-disabled" "disabled".
        endings: dict[str, list[str]] = {}
        for name in sorted({" ".join(parts) for parts in stems.values() if parts}, key=len, reverse=True):
            endings.setdefault(name[0], []).append(r"[-\s]?".join(map(re.escape, name[1:].split(" "))))
        # Sorted under their first letters, few names are tried at each place, which is several times quicker.
        names = "|".join(f"{re.escape(first)}(?:{'|'.join(rest)})" for first, rest in endings.items())
        self.pattern = re.compile(whole_word(names or "(?!)", affixes), re.IGNORECASE)

    def meaning(self, match: re.Match[str]) -> _Meaning | None:
        """None for the few letters, such as a dotless i, that case-blind matching takes and no folding maps back."""
        return self._meanings.get("".join(_parts(match["stem"])))

    def meanings_in(self, text: str) -> Iterator[_Meaning]:
        found = map(self.meaning, self.pattern.finditer(without_vowel_marks(text)))
        return (meaning for meaning in found if meaning is not None)


def _parts(name: str) -> list[str]:
    return without_vowel_marks(name).lower().replace("-", " ").split()
