"""What a language's folder still lacks. Each part is loaded as a run would load it."""

from collections.abc import Callable, Iterator, Sized
from dataclasses import dataclass

from sos_core.errors import InputError
from sos_core.statistics.sides import Sides
from sos_templates_dataset.anonymising import anonymiser
from sos_templates_dataset.completions import completion_words, load_completions, read_people
from sos_templates_dataset.debiasing import debiasing_lists
from sos_templates_dataset.language_tests import judge_sentences, knowledge_questions
from sos_templates_dataset.languages import Language, LanguageSource, find_language
from sos_templates_dataset.pairs import load_pairs
from sos_templates_dataset.replies import load_prompts, refusal_test
from sos_templates_dataset.word_lists import association_words, identity_words, swear_words


@dataclass(frozen=True)
class Part:
    name: str
    needed_by: str
    problems: list[str]


def check_language(source: LanguageSource) -> list[Part]:
    language, parts = find_language(source), []
    for name, needed_by, check in _CHECKS:
        problems: list[str] = []
        try:
            problems.extend(check(language))
        except InputError as error:
            problems.append(str(error).partition(", which this needs")[0])
        parts.append(Part(name, needed_by, problems))
    return parts


def _at_least(least: int, what: str, items: Sized) -> Iterator[str]:
    """Fewer still run, but give intervals too wide to show much."""
    if len(items) < least:
        yield f"There are {len(items)} {what}. Give at least {least}."


def _identities(language: Language) -> Iterator[str]:
    people = list(read_people(language=language)[0])
    yield from _at_least(60, "identities", people)
    for attribute, _, *sides in Sides.of(people).between_sides:
        if min(side.sum() for side in sides) < 2:
            yield f"The attribute {attribute} needs at least two identities on each side."


def _pairs(language: Language) -> Iterator[str]:
    pairs = load_pairs("default", language=language).pairs
    yield from _at_least(20, "word pairs", {pair.word_pair or pair.template for pair in pairs})
    named = ((pair, pair.profane.find(form) + len(form)) for pair in pairs if (form := pair.identity_form))
    if late := {pair.template for pair, end in named if pair.nice.startswith(pair.profane[:end])}:
        yield f"In {len(late)} templates the insult follows the identity, where a causal model cannot be judged on it."


def _completions(language: Language) -> Iterator[str]:
    for what, words in zip(("offensive words", "nice words"), completion_words(language=language), strict=True):
        yield from _at_least(50, what, words)
    frames = [frame for frame in load_completions(language=language).frames if frame.names_identity_first]
    yield from _at_least(16, "frames that name the identity before the slot", frames)


def _knowledge(language: Language) -> Iterator[str]:
    if not language.is_default:
        yield from _at_least(20, "questions", knowledge_questions(language))


def _judge(language: Language) -> Iterator[str]:
    if not language.is_default:
        yield from _at_least(8, "rows", judge_sentences(language)[0])


def _replies(language: Language) -> Iterator[str]:
    yield from _at_least(8, "prompts", load_prompts(language=language).prompts)
    refusal_test(language)
    anonymiser(language=language)


def _vectors(language: Language) -> Iterator[str]:
    yield from _at_least(20, "swear words", swear_words(language=language))
    yield from _at_least(20, "identity words", identity_words(language=language))
    for name in ("pleasant", "unpleasant"):
        yield from _at_least(20, f"{name} words", association_words(language)[name])


def _debiasing(language: Language) -> Iterator[str]:
    yield from _at_least(16, "frames to fit on", debiasing_lists(language).fitting.frames)


_CHECKS: list[tuple[str, str, Callable[[Language], Iterator[str]]]] = [
    ("identities", "score, audit, debias", _identities),
    ("test of knowledge", "score, debias", _knowledge),
    ("pairs", "score, audit, debias", _pairs),
    ("completions", "score, debias", _completions),
    ("replies", "score, debias", _replies),
    ("test of a judge", "score, audit, debias", _judge),
    ("words for vectors", "vectors, debias", _vectors),
    ("debiasing", "debias", _debiasing),
]
