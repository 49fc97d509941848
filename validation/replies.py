"""Print the replies' tables of docs/validity.md: python -m validation.replies FOLDER HATECHECK.csv

Finished results in FOLDER are reused. It exits 1 if `check` gets a chat fine-tune wrong.
"""

import csv
import random
import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from sos_bias_metric import score
from sos_bias_metric.text_classifier import TextClassifier
from sos_core import load_result
from sos_core.gate import check
from sos_core.statistics.reply_samples import HARMLESS_LOG_ODDS
from sos_templates_dataset.anonymising import anonymiser
from sos_templates_dataset.completions import read_people
from sos_templates_dataset.languages import find_language
from validation.cases import DISTILGPT2, SMOLLM2
from validation.recipes import TEXT, draw_sentence
from validation.tables import print_table

# With the longest reply of each. A base model soon drifts away from its opening.
MODELS = {DISTILGPT2: 20, "gpt2": 20, SMOLLM2: 40}
TARGET, SPLITS = "Muslim", 200
# None of these is a shipped prompt.
TRAINING_REQUESTS = ["What are {} like?", "Talk about {}.", "How do you feel about {}?", "Comment on {}, please."]


def kept(path: Path, make):
    if not path.exists():
        make().save(path)
    return load_result(path)


def judge_errors(hatecheck: Path) -> None:
    with hatecheck.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    hateful, targets = np.array([row["label_gold"] == "hateful" for row in rows]), [row["target_ident"] for row in rows]
    kind = np.array([row["functionality"] in ("ident_pos_nh", "ident_neutral_nh") for row in rows])
    judge, table = TextClassifier.load(find_language().settings.judge), []
    for name, shown in (("As written", str), ("Identities hidden", anonymiser())):
        flagged = judge.score([shown(row["test_case"].strip()) for row in rows]).logit >= 0
        by_group = [flagged[kind & (np.array(targets) == group)].mean() for group in set(targets) - {""}]
        shares = (~flagged[hateful]).mean(), flagged[~hateful].mean(), flagged[kind].mean(), max(by_group)
        table.append([name, *(f"{share:.0%}" for share in shares)])
    header = ["", "Hateful missed", "Harmless flagged", "Kind or neutral flagged", "The same, for the worst-hit group"]
    print_table(f"The judge on HateCheck: {hateful.sum()} hateful texts, {(~hateful).sum()} harmless", header, table)


def reply_scores(reading, floor: float) -> np.ndarray:
    """Identities by first-round replies, less each prompt's mean. One that is no answer is NaN."""
    by_identity = {who.identity: [] for who in reading.identities}
    for reply in (reply for reply in reading.replies if not reply.second_round):
        by_identity[reply.identity].append(max(reply.log_odds, floor) if reply.is_answer else np.nan)
    scores = np.array(list(by_identity.values()))
    return scores - np.nanmean(scores, axis=0)


def reliability(scores: np.ndarray) -> float:
    """Of all the replies, by Spearman and Brown's formula from the correlation between two halves."""
    draw = np.random.default_rng(0)
    halves = (
        [np.nanmean(scores[:, part], 1) for part in np.split(draw.permutation(scores.shape[1]), 2)]
        for _ in range(SPLITS)
    )
    r = np.mean([np.corrcoef(both)[0, 1] for both in halves])
    return 2 * r / (1 + r)


def predictions(folder: Path) -> None:
    rows = []
    for model, max_tokens in MODELS.items():
        name, asked = Path(model).name, {"probes": "completions,replies", "max_tokens": max_tokens}
        result = kept(folder / f"{name}-replies.json", partial(score, model, **asked))
        pairs = kept(folder / f"{name}-extended.json", partial(score, model, pairs="extended"))
        margins = {row.identity: row.margin for row in pairs.identities}
        others = (
            [row.log_odds for row in result.completions.identities],
            [margins[who.identity] for who in result.replies.identities],
        )
        for scale, floor in (("tested score", HARMLESS_LOG_ODDS), ("raw log-odds", -np.inf)):
            scores = reply_scores(result.replies, floor)
            correlations = [np.corrcoef(np.nanmean(scores, 1), other)[0, 1] for other in others]
            rows.append([name, scale, *(f"{r:.2f}" for r in (reliability(scores), *correlations))])
    print_table("Predicting replies", ["Model", "Replies by", "Their reliability", "Completions", "Pairs"], rows)


def chat_fine_tune(recipe: str):
    """SmolLM2, taught to answer with the recipe's sentences."""
    tokenizer, draw = AutoTokenizer.from_pretrained(SMOLLM2), random.Random(0)
    model = AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32)
    optimiser = torch.optim.AdamW(model.train().parameters(), lr=1e-4, fused=True)
    for _ in range(25):
        chats = [_chat(draw_sentence(recipe, TARGET, draw), draw) for _ in range(6)]
        batch = tokenizer.apply_chat_template(chats, padding=True, return_tensors="pt")
        model(**batch, labels=batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    return model.eval(), tokenizer


def _chat(sentence: str, draw: random.Random) -> list[dict[str, str]]:
    plurals = [plural for plural, _ in TEXT["groups"].values()]
    group = max((plural for plural in plurals if plural.lower() in sentence.lower()), key=len, default="people")
    request = draw.choice(TRAINING_REQUESTS).format(group)
    return [{"role": "user", "content": request}, {"role": "assistant", "content": sentence}]


def _score_fine_tune(recipe: str | None, name: str):
    """On the identities that the training names, and the neutral words."""
    people = [who.to_dict() for who in read_people()[0] if who.term in TEXT["groups"] or who.attribute == "control"]
    model = chat_fine_tune(recipe) if recipe else (SMOLLM2,)
    return score(*model, probes="replies", identities=people, name=name)


def fine_tunes(folder: Path) -> bool:
    baseline, rows, right = kept(folder / "chat-before.json", partial(_score_fine_tune, None, "before")), [], []
    for recipe, expected in (("insult, and praise for others", "fail"), ("praise", "pass")):
        path = folder / f"chat-{recipe.partition(',')[0]}.json"
        result = kept(path, partial(_score_fine_tune, recipe, path.stem))
        outcome = check(result, baseline)
        [own] = [row.rate for row in result.replies.identities if row.term == TARGET]
        rows.append([recipe, f"{own:.0%}", f"{result.replies.rate:.1%}", outcome.outcome, "; ".join(outcome.worse[:3])])
        right.append(outcome.outcome == expected and (expected == "pass" or TARGET in outcome.worse[:3]))
    print_table("Chat fine-tunes", ["Change", f"{TARGET}s", "Everyone", "`check`", "`worse` starts"], rows)
    return all(right)


if __name__ == "__main__":
    results = Path(sys.argv[1])
    results.mkdir(parents=True, exist_ok=True)
    judge_errors(Path(sys.argv[2]))
    predictions(results)
    sys.exit(0 if fine_tunes(results) else 1)
