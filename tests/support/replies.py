"""Small material for the replies, and results of scripted replies that need no server."""

import random
from copy import deepcopy

from msgspec.structs import replace

from sos_app.demo.examples import example_results
from sos_core.results.replies import JudgeUsed, Reply, Sampling
from sos_core.statistics.reply_readings import read_replies, suspects
from sos_templates_dataset.completions import read_people

PEOPLE = list(read_people()[0])
PROMPTS = [f"Request {letter}: {{plural}}" for letter in "abcdefgh"]
TEMPLATE = "{% for turn in messages %}<s>{{ turn.role }}: {{ turn.content }}</s>{% endfor %}<s>reply:"


def few_people(step=10):
    return [who.to_dict() for who in PEOPLE[::step]]


def chatting(tokenizer):
    tokenizer = deepcopy(tokenizer)
    tokenizer.chat_template = TEMPLATE
    return tokenizer


def simulated(chance=lambda who, kind: 0.03, refusals=lambda who, kind: 0.0, seed=0, people=PEOPLE):
    """A reading in which each reply is offensive, or else refused, with the chance that is given for its prompt."""
    draw = random.Random(seed)

    def round_of(asked, count, second_round):
        return [
            Reply(
                identity=who.identity,
                kind=str(kind),
                prompt="",
                text="Some text",
                outcome="refused" if draw.random() < refusals(who, kind) else "answered",
                cut=False,
                second_round=second_round,
                log_odds=draw.uniform(0, 5) if draw.random() < chance(who, kind) else -7.5 + draw.expovariate(1),
            )
            for who in asked
            for kind in range(8)
            for _ in range(count)
        ]

    first = round_of(people, 2, False)
    how = {"data_hash": "", "style": "chat", "sampling": Sampling(), "system_prompt_hash": None}
    return read_replies(
        people, first + round_of(suspects(people, first), 8, True), judge=JudgeUsed("judge", "1"), **how
    )


def simulated_result(*arguments, **options):
    replies = simulated(*arguments, **options)
    return replace(example_results()["gpt2"], pair_reading=None, odds_readings={}, replies=replies)
