"""The profanity subspace, and the verdict on projecting it out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sos_core import InputError, Result
from sos_core.comparison import compare
from sos_core.provenance import library_versions, signature
from sos_core.readings import Record
from sos_core.statistics import Floats


def profanity_subspace(profane: Floats, nice: Floats, components: int) -> Floats:
    """Orthonormal rows: the principal directions in which each word lies from the other list's mean."""
    if min(len(profane), len(nice)) < 2:
        raise InputError(
            "Too few of the profane and nice words are known to fit a subspace. Debiasing uses English lists."
        )
    if not 1 <= components <= (most := min(len(profane) + len(nice), profane.shape[1]) - 1):
        raise InputError(f"The number of components must be from 1 to {most}.")
    # Each list weighs the same, however long it is.
    offsets = [(own - other.mean(0)) / np.sqrt(len(own)) for own, other in ((profane, nice), (nice, profane))]
    directions: Floats = np.linalg.svd(np.concatenate(offsets), full_matrices=False)[2][:components]
    return directions


def project_out(matrix: Any, directions: Any) -> None:
    """In place and in blocks, since a matrix may take most of the memory. Works on arrays and on tensors."""
    for start in range(0, len(matrix), 65536):
        block = matrix[start : start + 65536]
        block -= block @ directions.T @ directions


def debiasing_result(
    before: Result, after: Result, costs: Sequence[dict[str, Any]], components: int, fitted_on: int
) -> Result:
    """It helped if the level clearly fell or a gap clearly shrank, and nothing clearly got worse."""
    changes = compare(before, after)
    # For each clear change, whether it is for the worse. A gap is better nearer 0, and all else lower.
    moves = [("the level", row["change"] > 0) for row in _clear(changes["level"])]
    for gap in changes["gaps"]:
        moves += [(f"the {gap['attribute']} gap", abs(row["after"]) > abs(row["before"])) for row in _clear(gap)]
    for identity in changes["identities"]:
        moves += [(identity["identity"], True) for row in _clear(identity) if row["change"] > 0]
    better, worse = (list(dict.fromkeys(name for name, bad in moves if bad is side)) for side in (False, True))
    name = before.provenance["name"]
    return Result(
        {
            "kind": "debiasing",
            "signature": signature(
                {"debiased": before.signature.split("|")[1].partition(":")[2], "components": components}
            ),
            "provenance": {
                "name": name,
                "components": components,
                "n_words_fitted_on": fitted_on,
                "versions": library_versions(),
            },
            "helped": bool(better) and not worse,
            "better": better,
            "worse": worse,
            "costs": list(costs),
            "comparison": changes.to_dict(),
            "before": before.to_dict(),
            "after": after.to_dict(),
        }
    )


def _clear(change: Record) -> list[Record]:
    """The change on each scale where it is clear."""
    return [row for row in (change, change.get("margin")) if row and row["verdict"] in ("higher", "lower")]
