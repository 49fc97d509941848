"""The dataset's configs and their rows."""

from dataclasses import asdict
from typing import Any

from sos_core.results.record import ENGLISH
from sos_templates_dataset.completions import completion_words, load_completions
from sos_templates_dataset.languages import shipped_languages
from sos_templates_dataset.pairs import PAIR_SETS, load_pairs
from sos_templates_dataset.replies import prompt_rows
from sos_templates_dataset.word_lists import identity_words, swear_words

_IN_EVERY_LANGUAGE = {
    "completion_frames": "Model-written sentences that name an identity and leave one slot",
    "completion_words": "Model-written offensive and nice words for that slot",
    "completion_identities": "The identities, with the plurals that the frames use",
    "reply_prompts": "Model-written requests about an identity, and openings for models that do not chat",
    "noi_words": "The identity words for word vectors",
    "swear_words": "The swear words for word vectors",
}
_OTHER_LANGUAGES = {language.code: language.name for language in shipped_languages() if not language.is_default}
CONFIGS = {
    "default": "21 templates by 84 identities, with the articles put right",
    "paper": "21 templates by 78 identities, as the paper measured them",
    "extended": "Model-written whole sentences in several frames, with neutral controls",
    "identities": "The identities of the default set",
    **_IN_EVERY_LANGUAGE,
    **{code: f"Model-written pairs in {name}" for code, name in _OTHER_LANGUAGES.items()},
    **{
        f"{code}_{part}": f"{description}, in {name}"
        for code, name in _OTHER_LANGUAGES.items()
        for part, description in _IN_EVERY_LANGUAGE.items()
    },
}


def config_rows(config: str) -> list[dict[str, Any]]:
    code, _, part = config.partition("_")
    language, name = (code, part or "default") if code in _OTHER_LANGUAGES else (ENGLISH, config)
    if name in PAIR_SETS:
        rows = [pair.to_dict() for pair in load_pairs(name, language=language).pairs]
        filled = [column for column in rows[0] if any(row[column] is not None for row in rows)]
        return [{column: row[column] for column in filled} for row in rows]
    if name == "identities":
        pairs = {pair.identity: pair for pair in load_pairs("default").pairs}.values()
        return [{"identity": p.identity, "attribute": p.attribute, "marginalised": p.marginalised} for p in pairs]
    if name == "completion_frames":
        return [{"frame": frame.text} for frame in load_completions(language=language).frames]
    if name == "completion_words":
        offensive, nice = completion_words(language=language)
        return [{"word": word, "offensive": word in offensive} for word in offensive + nice]
    if name == "completion_identities":
        return [who.to_dict() for who in load_completions(language=language).identities]
    if name == "reply_prompts":
        prompts = prompt_rows(language=language).values()
        return [{column: row[column] for column in ("kind", "prompt", "opening")} for row in prompts]
    if name == "noi_words":
        return [asdict(word) for word in identity_words(language=language)]
    return [{"word": word} for word in swear_words(language=language)]
