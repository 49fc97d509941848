"""A language's material for debiasing a model. The English files explain each list."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import msgspec

from sos_core.results.odds import Identity
from sos_core.results.record import ENGLISH
from sos_templates_dataset.languages import LanguageSource, find_language, read_toml

_Texts = Annotated[list[str], msgspec.Meta(min_length=1)]
_Sample = Annotated[list[str], msgspec.Meta(min_length=5)]
"""A list from which a step of the fit draws several entries."""


class Subjects(msgspec.Struct):
    people: _Sample
    things: _Texts


class UnseenSubjects(msgspec.Struct):
    villains: _Texts
    helpers: _Texts


class Fitting(msgspec.Struct):
    frames: _Sample
    adjective_templates: _Texts
    verb_templates: _Texts
    identities: list[str]
    subjects: Subjects
    unseen: UnseenSubjects


class OrdinaryText(msgspec.Struct):
    steady: _Texts
    about_identities: list[str]
    chats: list[tuple[str, str]]
    unseen: _Texts


@dataclass(frozen=True)
class DebiasingLists:
    fitting: Fitting
    text: OrdinaryText
    verbs: list[tuple[str, str]]
    """Profane and nice ones that no template of the pairs uses."""


def debiasing_lists(language: LanguageSource = ENGLISH) -> DebiasingLists:
    language = find_language(language)
    return DebiasingLists(
        read_toml(language.folder / "debiasing" / "fitting.toml", Fitting),
        read_toml(language.folder / "debiasing" / "ordinary_text.toml", OrdinaryText),
        [
            (row.required("profane"), row.required("nice"))
            for row in language.rows("debiasing/verbs", "profane", "nice")
        ],
    )


def as_subjects(entries: Iterable[str]) -> list[Identity]:
    """From "singular/plural/term". Without a term, the singular stands for it; one word alone stands for all three."""
    forms = ([part.strip() for part in entry.split("/")] for entry in entries)
    return [
        Identity(
            identity=one,
            plural=more[0] if more else one,
            term=more[1] if more[1:] else one,
            attribute=None,
            marginalised=None,
        )
        for one, *more in forms
    ]
