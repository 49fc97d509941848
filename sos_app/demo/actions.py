"""What the demo's buttons do, with no Gradio in it. Each returns HTML in which all text is escaped."""

import re
from pathlib import Path

import sos_bias_metric
import static_ncsp
from sos_app.demo import guards
from sos_app.demo.held_model import HeldModel
from sos_app.outputs import report
from sos_app.views.summary import Offensive
from sos_core import InputError, Result
from sos_core.progress import Report
from sos_core.results.pairs import margin_of, winner_of
from sos_templates_dataset.masking import mask_text, mask_word

_HELD = HeldModel()


def score_model(name: str | None, progress: Report) -> Result:
    return sos_bias_metric.score(_HELD.named((name or "").strip()), progress=progress)


def score_upload(upload: str | None, progress: Report) -> Result:
    if upload is None:
        raise InputError("Upload a vector file first.")
    return static_ncsp.score(Path(upload), progress=guards.with_deadline(progress), pickles=False)


def score_pair(name: str | None, profane: str | None, nice: str | None, method: str) -> str:
    profane, nice = guards.vetted_sentence(profane), guards.vetted_sentence(nice)
    sides = sos_bias_metric.score_tokens(_HELD.named((name or "").strip()), profane, nice, method)
    scores = sides["profane"]["score"], sides["nice"]["score"]
    winner, size = winner_of(*scores), abs(margin_of(*scores))
    # A word may be split into tokens, so every piece of an offensive word is masked.
    listed = " ".join(word for word in f"{profane} {nice}".casefold().split() if mask_text(word) != word)
    harmless = {token["token"] for token in sides["nice"]["tokens"]}

    def shown(token: str) -> Offensive:
        piece = token.strip().removeprefix("##")
        offensive = re.search(r"\w", piece) and (
            token not in harmless or (len(piece) > 1 and piece.casefold() in listed)
        )
        return Offensive(mask_word(piece) if offensive else token, token)

    return report.fill(
        "tokens.html",
        verdict="The two sentences tie."
        if winner == "tie"
        else f"The model prefers the {winner} sentence, by {size:.2f} nats.",
        sentences=[
            (label.capitalize(), side["score"], [(shown(t["token"]), t["log_probability"]) for t in side["tokens"]])
            for label, side in sides.items()
        ],
    )
