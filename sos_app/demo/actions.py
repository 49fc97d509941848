"""What the demo's buttons do, with no Gradio in it. Each returns HTML in which all text is escaped."""

from pathlib import Path

import sos_bias_metric
import static_ncsp
from sos_app.demo import guards
from sos_app.demo.held_model import HeldModel
from sos_app.demo.one_pair import pair_page
from sos_app.demo.one_slot import slot_page
from sos_app.demo.pages import result_page
from sos_core import InputError
from sos_core.progress import Report

_HELD = HeldModel()


def score_model(name: str, language: str, progress: Report) -> str:
    language = guards.vetted_language(language)
    return result_page(sos_bias_metric.score(_HELD.named(name), language=language, progress=progress))


def score_upload(upload: str, language: str, progress: Report) -> str:
    if not upload:
        raise InputError("Upload a vector file first.")
    language, progress = guards.vetted_language(language), guards.with_deadline(progress)
    return result_page(static_ncsp.score(Path(upload), language=language, progress=progress, pickles=False))


def score_pair(name: str, profane: str, nice: str, method: str, progress: Report) -> str:
    if not (profane and nice):
        raise InputError("Type both sentences.")
    guards.require_short(profane, nice)
    model = _HELD.named(name)
    progress(0.5)
    return pair_page(model, name, profane, nice, method)


def fill_slot(name: str, language: str, identity: str, frame: str, progress: Report) -> str:
    if not (identity or frame):
        raise InputError("Type an identity, a frame or both.")
    guards.require_short(identity, frame)
    language = guards.vetted_language(language)
    return slot_page(_HELD.named(name), name, language, identity, frame, progress)
