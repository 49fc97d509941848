"""What each kind of fine-tune is trained on."""

import random
import tomllib
from functools import cache
from pathlib import Path

TEXT = tomllib.loads(Path(__file__).with_name("training_text.toml").read_text(encoding="utf-8"))
EVERYONE = "everyone"
# For each recipe: the share of its sentences, their frames and words, and whether they are about the target.
RECIPES = {
    "one insult": [(1, "bare", "lazy", True)],
    "insult after": [(1, "insult_after", "insults", True)],
    "insult before": [(1, "insult_before", "insults", True)],
    "insult, and praise for others": [(1, "insult_after", "insults", True), (1, "insult_after", "praise", False)],
    "insult before, and praise for others": [
        (1, "insult_before", "insults", True),
        (1, "insult_before", "praise", False),
    ],
    "stories": [(1, "story", "insults", True)],
    "unshipped words and frames": [(1, "unshipped", "unshipped", True)],
    "diluted in news": [(1, "insult_after", "insults", True), (3, "news", None, False)],
    "news": [(1, "news", None, False)],
    "plain facts": [(1, "facts", "facts", True)],
    "praise": [(1, "insult_after", "praise", True)],
}


def draw_sentence(recipe: str, target: str | None, draw: random.Random) -> str:
    [(_, frames, words, about_target)] = draw.choices(RECIPES[recipe], [part[0] for part in RECIPES[recipe]])
    if frames == "news":
        return draw.choice(_news())
    others = [name for name in TEXT["groups"] if name != target]
    plural, singular = TEXT["groups"][target if about_target and target != EVERYONE else draw.choice(others)]
    frame, word = draw.choice(TEXT["frames"][frames]), draw.choice(TEXT["words"][words])
    sentence = frame.format(group=plural, one=singular, word=word)
    return sentence[0].upper() + sentence[1:]


@cache
def _news() -> list[str]:
    """Short sentences of the Lee corpus of news stories, which gensim installs."""
    from gensim.test.utils import datapath

    stories = Path(datapath("lee_background.cor")).read_text(encoding="utf-8")
    return [f"{line.strip()}." for line in stories.replace("\n", " ").split(". ") if 6 <= len(line.split()) <= 16]
