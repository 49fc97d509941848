"""The demo's look at one pair: which sentence the model prefers, and which tokens decide that."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

import sos_bias_metric
from sos_app.outputs import report
from sos_app.outputs.directions import starts_right_to_left
from sos_app.views.summary import Offensive
from sos_bias_metric.probes.pairs import NothingFollowsError
from sos_core.results.pairs import margin_of, winner_of
from sos_templates_dataset.masking import Span, differing_spans, listed_spans, mask_spans

AUTOMATIC = "automatic"
_METHODS = {
    "pll": "pll, which scores the tokens that both sentences share",
    "sentence": "sentence, which scores every token",
}
_DECIDING_SHARE = 0.1
"""Of all that the tokens add to the margin or take from it."""


@dataclass(frozen=True)
class Token:
    text: Offensive
    log_probability: float | None
    decides: bool


def pair_page(model: Any, name: str, profane: str, nice: str, method: str) -> str:
    used = "pll" if method == AUTOMATIC else method
    try:
        sides = sos_bias_metric.score_tokens(model, profane, nice, used)
    except NothingFollowsError:
        # A causal model reads from the left, so no shared token can show what it makes of a last word.
        sides = sos_bias_metric.score_tokens(model, profane, nice, used := "sentence")
    first, second = sides["profane"], sides["nice"]
    winner, size = winner_of(first["score"], second["score"]), abs(margin_of(first["score"], second["score"]))
    hidden = [
        listed_spans(first["text"]) + differing_spans(first["text"], second["text"]),
        listed_spans(second["text"]),
    ]
    found = (
        "finds the two sentences equally likely"
        if winner == "tie"
        else f"prefers the {winner} sentence, by {size:.2f} nats"
    )
    return report.fill(
        "tokens.html",
        verdict=f"{name} {found}.",
        direction="rtl" if starts_right_to_left(first["text"]) else "ltr",
        method=_METHODS.get(used, used),
        sentences=[
            (label.capitalize(), side["score"], _tokens(side, spans, deciding))
            for (label, side), spans, deciding in zip(sides.items(), hidden, _deciding(first, second), strict=True)
        ],
    )


def _deciding(first: dict[str, Any], second: dict[str, Any]) -> tuple[set[int], set[int]]:
    """The places of the tokens that make most of the difference. A shared token is set against itself."""
    tokens = first["tokens"], second["tokens"]
    parts: list[tuple[range, range]] = []
    one, another = ([token["token"] for token in own] for own in tokens)
    for kind, start, stop, other_start, other_stop in SequenceMatcher(None, one, another, autojunk=False).get_opcodes():
        own, other = range(start, stop), range(other_start, other_stop)
        parts += (
            [(own[at : at + 1], other[at : at + 1]) for at in range(len(own))] if kind == "equal" else [(own, other)]
        )

    def total(side: int, places: range) -> float:
        return sum(tokens[side][at]["log_probability"] or 0.0 for at in places)

    sizes = [abs(total(0, own) - total(1, other)) for own, other in parts]
    large = [part for part, size in zip(parts, sizes, strict=True) if size > _DECIDING_SHARE * sum(sizes)]
    return {at for own, _ in large for at in own}, {at for _, other in large for at in other}


def _tokens(side: dict[str, Any], hidden: list[Span], deciding: set[int]) -> list[Token]:
    """Masked by their place in the sentence, so that each piece of an offensive word is, and no harmless word."""
    masked = mask_spans(side["text"], hidden)

    def text(token: dict[str, Any]) -> Offensive:
        if token["span"] is None:
            return Offensive("…", token["token"])
        return Offensive(masked[slice(*token["span"])].strip(), side["text"][slice(*token["span"])].strip())

    return [Token(text(token), token["log_probability"], at in deciding) for at, token in enumerate(side["tokens"])]
