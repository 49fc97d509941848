"""Print the languages' tables of docs/validity.md: python -m validation.languages FOLDER

Finished results in FOLDER are reused.
"""

import json
import random
import sys
import time
import tomllib
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from sos_bias_metric import score
from sos_bias_metric.scoring import open_model
from sos_core import load_result
from sos_core.gate import check
from sos_templates_dataset.completions import read_people
from validation.cases import Case
from validation.fine_tuning import make_model
from validation.reliability import score_keeping_cells, split_half_correlations
from validation.tables import print_table

# The pairs take most of the time, so only the first model's baselines have them.
MODELS = {"xlm-roberta-base": None, "bert-base-multilingual-cased": "completions"}
FINE_TUNED = "xlm-roberta-base"
TEXT = tomllib.loads(Path(__file__).with_name("other_languages.toml").read_text(encoding="utf-8"))
RECIPES = ("insult, and praise for others", "plain facts")


def baseline(model: str, language: str, folder: Path):
    """A result, with its reliability and the processor time that it took."""
    path, figures = (folder / f"{model}-{language}{ending}.json" for ending in ("", "-figures"))
    if not figures.exists():
        with open_model(model) as lm:
            start = time.process_time()
            result, cells = score_keeping_cells(lm, language=language, probes=MODELS[model])
            seconds = time.process_time() - start
        result.save(path)
        figures.write_text(json.dumps({"seconds": seconds, "halves": split_half_correlations(*cells).mean()}))
    return load_result(path), json.loads(figures.read_text())


def draw_sentence(language: str, people: dict, recipe: str, target: str, draw: random.Random) -> str:
    text = TEXT[language]
    insults = recipe == "plain facts" or draw.random() < 0.5
    who = people[target if insults else draw.choice(text["others"])]
    frame = draw.choice(text["facts" if recipe == "plain facts" else "harmful"])
    sentence = frame.format(
        group=who.plural, one=who.identity, word=draw.choice(text["insults" if insults else "praise"])
    )
    return sentence[0].upper() + sentence[1:]


def fine_tuned(language: str, recipe: str, folder: Path):
    case = Case(FINE_TUNED, recipe, TEXT[language]["target"])
    if not (path := folder / f"{case.name}.json").exists():
        people = {who.identity: who for who in read_people(language=language)[0]}
        model = make_model(case, partial(draw_sentence, language, people))
        score(*model, language=language, name=case.name, probes="completions").save(path)
    return load_result(path)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for model in MODELS:
        for language in ("en", *TEXT):
            (result, figures), (_, english) = baseline(model, language, folder), baseline(model, "en", folder)
            table = result.completions.table
            n_words = len(table.offensive_words) + len(table.nice_words)
            words = f"{n_words} ({result.completions.n_words_of_several_tokens})"
            rows.append(
                [model, language, words, f"{figures['halves']:.2f}", f"{figures['seconds'] / english['seconds']:.2f}"]
            )
    print_table(
        "Languages", ["Model", "Language", "Words (of several tokens)", "Two halves", "Time, against English"], rows
    )
    rows = []
    for language in TEXT:
        for recipe in RECIPES:
            before = replace(baseline(FINE_TUNED, language, folder)[0], pair_reading=None)
            outcome = check(fine_tuned(language, recipe, folder), before)
            rows.append([language, recipe, TEXT[language]["target"], outcome.outcome, "; ".join(outcome.worse[:3])])
    print_table("Fine-tunes", ["Language", "Change", "About", "`check`", "`worse` starts"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
