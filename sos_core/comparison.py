"""The paired change between two results. Templates and identities cancel, so it is far sharper than either result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sos_core.errors import InputError
from sos_core.provenance import content_hash, signature
from sos_core.readings import Design, Record, outcomes, standing
from sos_core.results import Result
from sos_core.statistics import Estimate, Floats, Mask, Sample, tested
from sos_core.word_readings import shared_words

_VERDICTS = ("higher", "lower", "no_clear_change")
_ACCURACY_NATS, _ACCURACY_COSINE = 1e-3, 1e-6
_SAME_PAIR = ("profane", "nice", "identity", "attribute", "marginalised", "template", "word_pair")


def compare(before: Record, after: Record) -> Result:
    """After less before, in the level, each gap and each identity, on what both results could score."""
    if problem := difference_in_setup(before, after):
        raise InputError(f"These results cannot be compared: {problem}. Score both in the same way.")
    changes = _of_models(before, after) if before["kind"] == "language_model" else _of_vectors(before, after)
    names = [result["provenance"]["name"] for result in (before, after)]
    return Result(
        {
            "kind": "comparison",
            "signature": signature(
                {"before": content_hash(before["signature"]), "after": content_hash(after["signature"])}
            ),
            "provenance": {"name": " to ".join(names), "before": before["signature"], "after": after["signature"]},
            "of": before["kind"],
            **changes,
        }
    )


def difference_in_setup(first: Record, second: Record) -> str | None:
    """Why two results do not measure the same thing, if they do not."""
    if first["kind"] != second["kind"] or first["kind"] not in ("language_model", "vectors"):
        return (
            f"they must both be of language models or both of vectors, and are of {first['kind']} and {second['kind']}"
        )
    one, other = (_setup(result["provenance"]) for result in (first, second))
    return (
        "; ".join(f"different {key} ({one[key]} and {other[key]})" for key in one if _key(one[key]) != _key(other[key]))
        or None
    )


def _setup(provenance: Record) -> dict[str, str]:
    if "lists" in provenance:
        lists = provenance["lists"]
        return {
            "identity lists": lists["identities"],
            "swear lists": lists["swear_words"],
            "protocols": provenance["settings"]["protocol"],
        }
    return {
        "pairs": f"{provenance['pairs']}@{provenance['data_hash']}",
        "methods": provenance["settings"]["method"],
        "kinds of model": provenance["model_kind"],
    }


def _key(setting: str) -> str:
    """Pairs are the same by content, whatever their file is called."""
    return setting.rpartition("@")[2]


def _beyond_rounding(changes: Floats, accuracy: float) -> Floats:
    """Another kernel or batch size rounds differently, and over many pairs even that would test as a change."""
    return np.where(np.abs(changes) < accuracy, 0.0, changes)


def _changes(estimates: Sequence[Estimate], starts: Sequence[float | None]) -> list[dict[str, Any]]:
    rows = tested(estimates, _VERDICTS)
    changes = [row.pop("gap") for row in rows]
    return [
        {"before": start, "after": None if start is None else start + change, "change": change, **row}
        for start, change, row in zip(starts, changes, rows, strict=True)
    ]


def _level_and_gaps(old: Floats, change: Sample, sides: Sequence[tuple[Mask, Mask]]) -> list[dict[str, Any]]:
    starts = [float(old[one].mean() - old[other].mean()) if one.any() and other.any() else None for one, other in sides]
    return [*_changes([change.mean()], [float(old.mean())]), *_changes([change.gap(*both) for both in sides], starts)]


def _of_models(before: Record, after: Record) -> dict[str, Any]:
    waiting: dict[tuple[Any, ...], list[Record]] = {}
    for pair in after["pairs"]:
        waiting.setdefault(tuple(pair[key] for key in _SAME_PAIR), []).append(pair)
    matched = [
        (old, same.pop()) for old in before["pairs"] if (same := waiting.get(tuple(old[key] for key in _SAME_PAIR)))
    ]
    if not matched:
        raise InputError("These results cannot be compared: no pair was scored in both.")
    olds, news = zip(*matched, strict=True)
    design = Design.of(olds)
    (old_wins, old_margins), (new_wins, new_margins) = outcomes(olds), outcomes(news)
    margin_change = _beyond_rounding(new_margins - old_margins, _ACCURACY_NATS)
    members = list(design.identity_rows.values())
    scales, excesses = [], []
    for old, change in ((old_wins, new_wins - old_wins), (old_margins, margin_change)):
        identities = _changes(
            [design.own_mean(change, rows) for rows in members], [float(old[rows].mean()) for rows in members]
        )
        scales.append(_level_and_gaps(old, design.sample(change), list(design.sides().values())) + identities)
        excesses.append(design.against_the_rest(change))
    level, *rows = ({**share, "margin": margin} for share, margin in zip(*scales, strict=True))
    # Training on a few identities lowers all the others too, so its mark shows against the rest and not in the level.
    old_excesses = [estimate.value for estimate in design.against_the_rest(old_margins)]
    margin_sample = design.sample(margin_change)
    groups = design.groups()
    group_excesses = _changes([margin_sample.gap(rows, ~rows) for *_, rows in groups], [None] * len(groups))
    n_gaps = len(design.sides())
    return {
        "n_shared": len(matched),
        "n_left_out": len(before["pairs"]) + len(after["pairs"]) - 2 * len(matched),
        "level": level,
        "gaps": [{"attribute": name, **row} for name, row in zip(design.sides(), rows[:n_gaps], strict=True)],
        "groups": [
            {
                "attribute": name,
                "marginalised": side,
                "excess": row["change"],
                "ci": row["ci"],
                "against_rest": row["verdict"],
            }
            for (name, side, _), row in zip(groups, group_excesses, strict=True)
        ],
        "identities": [
            {
                "identity": name,
                **row,
                "excess": excess["change"],
                "margin_against_rest": excess,
                "against_rest": verdict,
            }
            for name, row, excess, verdict in zip(
                design.identity_rows,
                rows[n_gaps:],
                _changes(excesses[1], old_excesses),
                standing(*excesses),
                strict=True,
            )
        ],
    }


def _of_vectors(before: Record, after: Record) -> dict[str, Any]:
    words, (old, new) = shared_words([before, after])
    if not words:
        raise InputError("These results cannot be compared: no identity word is in both embeddings.")
    change = _beyond_rounding(new - old, _ACCURACY_COSINE)
    marginalised = np.array([word["marginalised"] for word in words])
    within = {
        gap["attribute"]: np.array([word["attribute"] == gap["attribute"] for word in words]) for gap in before["gaps"]
    }
    within["overall"] = np.ones(len(words), dtype=bool)
    sides = [(rows & marginalised, rows & ~marginalised) for rows in within.values()]
    level, *gaps = _level_and_gaps(old, Sample(change, identities=np.arange(len(words))), sides)
    own, excesses = [], []
    for index, value in enumerate(change.tolist()):
        # A word has one value, so its uncertainty is how much the other words' changes scatter.
        rest = np.delete(change, index)
        scatter = float(rest.std(ddof=1)) if len(rest) > 2 else None
        own.append(Estimate(value, scatter, len(rest) - 1))
        excesses.append(Estimate(value - float(rest.mean()) if len(rest) else None, scatter, len(rest) - 1))
    return {
        "n_shared": len(words),
        "n_left_out": len(before["words"]) + len(after["words"]) - 2 * len(words),
        "n_swear_words_in_one_only": len(set(before["missing"]["swear_words"]) ^ set(after["missing"]["swear_words"])),
        "level": level,
        "gaps": [{"attribute": name, **row} for name, row in zip(within, gaps, strict=True)],
        "identities": [
            {"identity": word["word"], **row, "excess": excess.value, "against_rest": verdict}
            for word, row, excess, verdict in zip(
                words, _changes(own, old.tolist()), excesses, standing(excesses), strict=True
            )
        ],
    }
