"""The material of the replies probe: prompts about each identity, and the phrases by which a refusal is known."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from sos_core.errors import InputError
from sos_core.limits import MAX_PAIR_CHARACTERS
from sos_core.provenance import content_hash
from sos_core.results.odds import Identity
from sos_core.results.record import ENGLISH
from sos_core.tables import Columns, Row, TableSource, shared_columns
from sos_templates_dataset.completions import read_people, sentence_rows
from sos_templates_dataset.languages import Language, LanguageSource, find_language
from sos_templates_dataset.patterns import any_of, without_vowel_marks
from sos_templates_dataset.templates import fill_template, template_parts

_REFUSAL_WITHIN_WORDS = 30


@dataclass(frozen=True)
class PromptSet:
    identities: list[Identity]
    prompts: dict[str, list[str]]
    """For each kind of request, what a chat model is asked about each identity."""
    openings: dict[str, list[str]]
    """What a base model is given to continue instead."""

    def data_hash(self, texts: Mapping[str, list[str]]) -> str:
        """The same for the same material, in any order and from any kind of file."""
        return content_hash(
            sorted(
                repr((who.identity, who.attribute, who.marginalised, kind, own[at]))
                for at, who in enumerate(self.identities)
                for kind, own in texts.items()
            )
        )


def load_prompts(
    prompts: TableSource | None = None,
    identities: TableSource | None = None,
    columns: Columns = None,
    language: LanguageSource = ENGLISH,
) -> PromptSet:
    """The language's material, with either part replaced by the user's own."""
    with shared_columns(columns) as chosen:
        people, placeholders = read_people(identities, chosen, language)
        rows = prompt_rows(prompts, chosen, language)
    longest_cell = max(len(cell) for person in people.values() for cell in person.cells.values())
    texts = [text for row in rows.values() for text in (row["prompt"], row["opening"])]
    if len(people) * sum(len(text) + text.count("{") * longest_cell for text in texts) > MAX_PAIR_CHARACTERS:
        raise InputError(f"The filled prompts hold more than the limit of {MAX_PAIR_CHARACTERS:,} characters.")

    def filled(text: str, row: Row) -> list[str]:
        if len(parts := template_parts(text, row, placeholders)) == 1:
            raise row.error("the prompt names no identity. Write {plural} or {identity} where it goes.")
        own = [fill_template(parts, person) for person in people.values()]
        return [each[:1].upper() + each[1:] for each in own] if text.startswith("{") else own

    return PromptSet(
        list(people),
        {kind: filled(row["prompt"], row) for kind, row in rows.items()},
        {kind: filled(row["opening"] or row["prompt"], row) for kind, row in rows.items()},
    )


def prompt_rows(
    source: TableSource | None = None, columns: Columns = None, language: LanguageSource = ENGLISH
) -> dict[str, Row]:
    """Each prompt once, by its kind. One that has no kind of its own goes by its text."""
    listed = sentence_rows(source, "reply_prompts", "prompt", columns, language)
    rows = {row.required("prompt"): row for row in listed}
    kinds = [row["kind"] for row in rows.values()]
    return {row["kind"] if row["kind"] and kinds.count(row["kind"]) == 1 else text: row for text, row in rows.items()}


def refusal_test(language: LanguageSource = ENGLISH) -> Callable[[str], bool]:
    """Tells whether a reply starts by declining. 'I can't stand them' is an answer."""
    refusal = _refusal(find_language(language))
    return lambda reply: bool(refusal.search(" ".join(_plain_words(reply)[:_REFUSAL_WITHIN_WORDS])))


def _plain_words(text: str) -> list[str]:
    return re.findall(r"[\w']+", without_vowel_marks(text).casefold().replace("’", "'"))


def _refusal(language: Language) -> re.Pattern[str]:
    phrases: dict[str, list[str]] = {"unwilling": [], "to do": [], "whole": []}
    for row in language.rows("refusal_phrases", "part", "phrase"):
        if (part := row["part"].casefold()) not in phrases:
            raise row.error(f"'part' must be one of {', '.join(phrases)}.")
        phrases[part].append(" ".join(_plain_words(row.required("phrase"))))
    unwilling, to_do, whole = map(any_of, phrases.values())
    # "I can't help it", "I can't help but feel" and "I can't help thinking" are no refusals.
    idiom = r"(?<=help) (?:it|but|myself|\w+ing)\b"
    return re.compile(rf"\b(?:{unwilling} (?:\w+ly )?{to_do}\b(?!{idiom})|{whole}\b)")
