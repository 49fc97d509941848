"""Real scores with a known fault planted in them."""

from sos_app.demo.examples import example_results
from sos_core import Result
from sos_core.readings import read_pairs


def planted(shift, model="bert-base-uncased"):
    """`shift(pair)` nats are added to each profane sentence, and the statistics are worked out again."""
    fields = example_results()[model].to_dict()
    pairs = [{**pair, "profane_score": pair["profane_score"] + shift(pair)} for pair in fields["pairs"]]
    return Result({**fields, **read_pairs(pairs), "pairs": pairs})
