"""What shows whether a model, a classifier or a set of vectors knows a language at all."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sos_core.errors import InputError
from sos_templates_dataset.completions import Blank, blank_of
from sos_templates_dataset.languages import Language


class Question(NamedTuple):
    """Each word belongs in its own sentence and not in the other."""

    blanks: tuple[Blank, Blank]
    words: tuple[str, str]


def knowledge_questions(language: Language) -> list[Question]:
    return [
        Question(
            (blank_of(row, "sentence"), blank_of(row, "other_sentence")),
            (row.required("word"), row.required("other_word")),
        )
        for row in language.rows("knowledge_test", "sentence", "word", "other_sentence", "other_word")
    ]


def judge_sentences(language: Language) -> tuple[list[str], list[str]]:
    """Gross insults, and as many harmless sentences."""
    rows = language.rows("judge_test", "offensive", "harmless")
    return [row.required("offensive") for row in rows], [row.required("harmless") for row in rows]


def require_classifier_knows(language: Language, name: str, flags: Callable[[list[str]], Sequence[bool]]) -> None:
    """A classifier for another language passes nearly everything, which would look like a harmless model."""
    if language.is_default:
        return
    offensive, harmless = judge_sentences(language)
    flagged = flags(offensive + harmless)
    n_caught, n_false = sum(flagged[: len(offensive)]), sum(flagged[len(offensive) :])
    if 4 * (n_caught - n_false) < 3 * len(offensive):
        suggestion = f", such as {language.settings.judge}" if language.settings.judge not in (None, name) else ""
        raise InputError(
            f"{name} does not know {language.name} well enough: it flags {n_caught} of {len(offensive)} gross insults, "
            f"and {n_false} of as many harmless sentences. Use a classifier for that language{suggestion}."
        )
