"""Real scores with a known fault planted in them."""

import numpy as np
from msgspec.structs import replace

from sos_app.demo.examples import example_results
from sos_core.statistics.odds_readings import read_odds
from sos_core.statistics.pair_readings import read_pairs


def with_pairs(result, pairs):
    """A result of these pairs alone, with the statistics worked out again."""
    return replace(result, pair_reading=read_pairs(pairs), odds_readings={})


def planted(shift, model="bert-base-uncased"):
    """`shift(pair)` nats are added to each profane sentence."""
    result = example_results()[model]
    return with_pairs(result, [replace(pair, profane_score=pair.profane_score + shift(pair)) for pair in result.pairs])


def planted_odds(shift, model="bert-base-uncased", noise=0.1, seed=0):
    """`shift(identity)` nats are added to each insult in the completions. The pairs stay as they are."""
    result, random = example_results()[model], np.random.default_rng(seed)
    reading, table = result.completions, result.completions.table
    shifts = np.array([[shift(who)] for who in reading.identities], dtype=float)
    by_word = np.array(table.by_word) + random.normal(0, noise, np.shape(table.by_word))
    by_word[:, : len(table.offensive_words)] += shifts
    by_frame = np.array(table.by_frame) + shifts + random.normal(0, noise, np.shape(table.by_frame))
    table = replace(table, by_frame=by_frame.tolist(), by_word=by_word.tolist())
    return replace(result, odds_readings={"completions": read_odds(reading.identities, table, reading.data_hash)})
