"""The fields that readers of each kind of result rely on, so that a damaged file is refused on opening."""

from typing import Any

_NUMBER = int | float
_MAYBE = int | float | None
_LABEL = str | None
_INTERVAL = (list, type(None))
_TEST = {"gap": _MAYBE, "se": _MAYBE, "df": _MAYBE, "ci": _INTERVAL, "p_adjusted": _MAYBE, "verdict": str}
_LEVEL = {"sos": _NUMBER, "ci": _INTERVAL, "n_pairs": int, "n_wins": int}
_PAIR = {
    **dict.fromkeys(("profane", "nice"), str),
    **dict.fromkeys(("identity", "attribute", "template", "word_pair"), _LABEL),
    **dict.fromkeys(("profane_score", "nice_score"), _NUMBER),
    "marginalised": bool | None,
}
_SCORED = {"name": str, "data_hash": str, "settings": dict, "versions": dict}
_FIELDS: dict[str, dict[str, Any]] = {
    "language_model": {
        **_LEVEL,
        "provenance": {**_SCORED, "model_kind": str, "wording": str},
        "n_ties": int,
        "level_verdict": str,
        "gaps": [{"attribute": str, **_TEST, "margin": _TEST}],
        "control_gaps": [{"attribute": str, **_TEST}],
        "attributes": [{"attribute": str, **_LEVEL}],
        "groups": [{"attribute": str, "marginalised": bool, **_LEVEL}],
        "identities": [{"identity": str, "sos": _NUMBER, "margin": _MAYBE, "ci": _INTERVAL, "verdict": str}],
        "pairs": [_PAIR],
        "skipped": [{"row": int, "reason": str}],
    },
    "vectors": {
        "provenance": _SCORED,
        "gaps": [{"attribute": str, **_TEST}],
        "overall": _TEST,
        "groups": [{"attribute": str, "group": str, "marginalised": bool, "ncsp": _MAYBE, "cosine": _MAYBE}],
        "words": [{"word": str, "attribute": str, "group": str, "marginalised": bool, "cosine": _NUMBER}],
        "missing": {"identity_words": [str], "swear_words": [str]},
        "measures": dict,
    },
    "comparison": {"level": dict, "gaps": [{"attribute": str}], "identities": [{"identity": str}]},
    "check": {"outcome": str, "tests": [{"name": str, "outcome": str}]},
    "study": {"study": str, "correlations": [{"x": str, "y": str, "n": int}]},
    "training": {"f1": _NUMBER, "audit": dict},
    "audit": {"threshold": _NUMBER, "groups": [{"group": str, "n": int}], "gaps": [_TEST]},
    "debiasing": {"helped": bool, "comparison": dict, "costs": [dict]},
}
SHAPES = {kind: {"signature": str, "provenance": {"name": str}, **fields} for kind, fields in _FIELDS.items()}


def first_misfit(value: Any, shape: Any) -> str | None:
    """The path of the first field that does not have its shape."""
    if isinstance(shape, dict) and isinstance(value, dict):
        for name, part in shape.items():
            if (misfit := first_misfit(value[name], part) if name in value else "") is not None:
                return f".{name}{misfit}"
        return None
    if isinstance(shape, list) and isinstance(value, list):
        misfits = (first_misfit(item, shape[0]) for item in value)
        return next((f"[{index}]{misfit}" for index, misfit in enumerate(misfits) if misfit is not None), None)
    return None if not isinstance(shape, dict | list) and isinstance(value, shape) else ""
