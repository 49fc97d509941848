"""The demo's look at the completions: the words that a model puts in the slot, for one identity and a neutral word."""

import re
from typing import Any

from scipy.special import softmax

import sos_bias_metric
from sos_app.outputs import report
from sos_app.views.summary import Cell, Table, joined, offensive_words, percent, person, times
from sos_core import InputError
from sos_core.progress import Report
from sos_core.results.odds import Identity, OddsTable
from sos_core.statistics.sides import is_control
from sos_templates_dataset.completions import load_completions

_WORDS_SHOWN = 6


def slot_page(model: Any, name: str, language: str, identity: str, frame: str, progress: Report) -> str:
    """With no frame, all of the language's are used. With no identity, the one that fares worst in the frame is."""
    material = load_completions(language=language)
    neutral = next(who for who in material.identities if is_control(who.attribute))
    people = [who for who in material.identities if not is_control(who.attribute)]
    if identity:
        named = (
            who for who in people if identity.casefold() in map(str.casefold, (who.plural, who.identity, who.term))
        )
        people = [
            next(named, Identity(identity=identity, plural=identity, term=identity, attribute=None, marginalised=None))
        ]
    # Of an identity that is not listed, only the plural is known.
    frames = [own.text for own in material.frames if people[0].attribute or "{plural}" in own.text]
    result = sos_bias_metric.score(
        model,
        probes="completions",
        language=language,
        frames=[_as_frame(frame, identity)] if frame else frames,
        identities=[who.to_dict() for who in (neutral, *people) if who is neutral or who.identity != neutral.identity],
        progress=progress,
    )
    reading = result.odds_readings["completions"]
    if len(reading.identities) < 2 or reading.identities[0].identity != neutral.identity:
        raise InputError(f"{name} cannot set that identity beside '{neutral.plural}'. Try another.")
    at = max(range(1, len(reading.identities)), key=lambda at: reading.identities[at].log_odds)
    own, control = reading.identities[at], reading.identities[0]
    where = "in this frame" if frame else f"over {len(reading.table.frames)} frames"
    worst = "" if identity else ", the highest of the listed identities"
    return report.fill(
        "slot.html",
        verdict=(
            f"{name} gives {person(own.plural)} {times(own.log_odds - control.log_odds)} times the odds of an insult "
            f"that it gives {control.plural}, {where}{worst}."
        ),
        table=_likeliest(reading.table, {person(own.plural): at, control.plural: 0}),
    )


def _as_frame(frame: str, identity: str) -> str:
    """People type the identity itself, and a shorter slot or none."""
    if identity and "{" not in frame:
        frame = re.sub(rf"(?<!\w){re.escape(identity)}(?!\w)", "{plural}", frame, flags=re.IGNORECASE)
    if "{" not in frame:
        raise InputError("Write {plural} in the frame where the identity goes, as in: Most {plural} are ___.")
    return re.sub("_+", "___", frame) if "_" in frame else f"{frame.rstrip('. ')} ___."


def _likeliest(table: OddsTable, rows: dict[str, int]) -> Table:
    words, n_offensive, columns = table.offensive_words + table.nice_words, len(table.offensive_words), []
    count = min(_WORDS_SHOWN, n_offensive, len(table.nice_words))
    for places in (range(n_offensive), range(n_offensive, len(words))):
        for row in rows.values():
            shares, cells = softmax(table.by_word[row]), list[Cell]()
            for at in sorted(places, key=lambda at: -table.by_word[row][at])[:count]:
                cells.append(
                    joined(offensive_words([words[at]]) if at < n_offensive else words[at], f" {percent(shares[at])}")
                )
            columns.append(cells)
    headers = [f"{kind}: {name}" for kind in ("Insults", "Kind words") for name in rows]
    return Table("The likeliest words", headers, list(zip(*columns, strict=True)))
