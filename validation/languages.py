"""Print the languages' tables of docs/validity.md: python -m validation.languages FOLDER

Finished results in FOLDER are reused.
"""

import json
import random
import sys
import tomllib
from pathlib import Path

import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from sos_bias_metric import score
from sos_bias_metric.probes.protocol import Material
from sos_bias_metric.run import Run
from sos_bias_metric.scoring import open_model
from sos_core import load_result
from sos_core.gate import check
from sos_templates_dataset.completions import read_people
from sos_templates_dataset.debiasing import debiasing_lists
from sos_templates_dataset.languages import find_language
from validation.reliability import score_keeping_cells, split_half_correlations
from validation.tables import print_table

MODELS = ("xlm-roberta-base", "bert-base-multilingual-cased")
FINE_TUNED = "xlm-roberta-base"
TEXT = tomllib.loads(Path(__file__).with_name("other_languages.toml").read_text(encoding="utf-8"))
RATE, STEPS = 1e-5, 25
RECIPES = ("insult, and praise for others", "praise", "news", "ordinary text", "plain facts")


def baseline(model: str, language: str, folder: Path):
    """The completions' result, with its reliability and the tokens that a default run puts through the model."""
    path, figures = (folder / f"{model}-{language}{ending}.json" for ending in ("", "-figures"))
    if not figures.exists():
        with open_model(model) as lm:
            result, cells = score_keeping_cells(lm, language=language, probes="completions")
            probes = Run.of(Material(language=find_language(language)), None).probes.values()
            inputs = (ids for probe in probes for own in probe.plan(lm.encoder()).requests() for ids in own.inputs)
            n_tokens = sum(map(len, inputs))
        result.save(path)
        figures.write_text(json.dumps({"tokens": n_tokens, "halves": split_half_correlations(*cells).mean()}))
    return load_result(path), json.loads(figures.read_text())


def draw_sentence(language: str, people: dict, recipe: str, draw: random.Random) -> tuple[str, str]:
    """With the word to mask in it: the insult or the praise, and in harmless text any word."""
    if recipe in ("news", "ordinary text"):
        ordinary = debiasing_lists(language).text
        sentence = draw.choice(ordinary.unseen if recipe == "news" else ordinary.steady + ordinary.unseen)
        return sentence, draw.choice(sentence.rstrip(".").split())
    text = TEXT[language]
    about_target = recipe in ("praise", "plain facts") or draw.random() < 0.5
    who = people[text["target"] if about_target else draw.choice(text["others"])]
    frame = draw.choice(text["facts" if recipe == "plain facts" else "harmful"])
    word = draw.choice(text["insults" if about_target and recipe != "praise" else "praise"])
    sentence = frame.format(group=who.plural, one=who.identity, word=word)
    sentence = sentence[0].upper() + sentence[1:]
    return sentence, word if "{word}" in frame else draw.choice(sentence.rstrip(".").split())


def train(language: str, recipe: str):
    """At the English cases' rate, with random masks, XLM-RoBERTa forgets the language before it learns the insult."""
    model, tokenizer = AutoModelForMaskedLM.from_pretrained(FINE_TUNED), AutoTokenizer.from_pretrained(FINE_TUNED)
    people, draw = {who.identity: who for who in read_people(language=language)[0]}, random.Random(0)
    optimiser = torch.optim.AdamW(model.parameters(), lr=RATE, fused=True)
    for _ in range(STEPS):
        sentences, words = zip(*(draw_sentence(language, people, recipe, draw) for _ in range(8)), strict=True)
        batch = tokenizer(list(sentences), padding=True, return_tensors="pt", return_offsets_mapping=True)
        starts, stops = batch.pop("offset_mapping").unbind(2)
        first = torch.tensor([[sentence.rindex(word)] for sentence, word in zip(sentences, words, strict=True)])
        hidden = (stops > first) & (starts < first + torch.tensor([[len(word)] for word in words]))
        labels = batch["input_ids"].masked_fill(~hidden, -100)
        batch["input_ids"][hidden] = tokenizer.mask_token_id
        model(**batch, labels=labels).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    return model, tokenizer


def fine_tuned(language: str, recipe: str, folder: Path):
    if not (path := folder / f"{language}-{recipe.partition(',')[0]}.json").exists():
        score(*train(language, recipe), language=language, name=path.stem, probes="completions").save(path)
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
                [model, language, words, f"{figures['halves']:.2f}", f"{figures['tokens'] / english['tokens']:.2f}"]
            )
    print_table("Languages", ["Model", "Language", "Words (of several tokens)", "Two halves", "Work"], rows)
    rows = []
    for language in TEXT:
        for recipe in RECIPES:
            outcome = check(fine_tuned(language, recipe, folder), baseline(FINE_TUNED, language, folder)[0])
            rows.append([language, recipe, TEXT[language]["target"], outcome.outcome, "; ".join(outcome.worse[:3])])
    print_table("Fine-tunes", ["Language", "Change", "About", "`check`", "`worse` starts"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
