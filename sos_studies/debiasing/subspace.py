"""The profanity subspace, and the verdict on projecting it out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sos_core import InputError
from sos_core.comparison import Scored, compare
from sos_core.provenance import library_versions
from sos_core.results.debiasing import Cost, Debiasing, DebiasingProvenance
from sos_core.results.run_key import Named, RunKey
from sos_core.statistics.estimates import Floats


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
    before: Scored, after: Scored, costs: Sequence[Cost], components: int, fitted_on: int
) -> Debiasing:
    """It helped if something clearly got better, and nothing clearly got worse."""
    changes, name = compare(before, after), before.provenance.name
    key = RunKey(
        {"debiased": Named(name, before.fingerprint), "components": components},
        {"before": before.provenance.run_key, "costs": [cost.before for cost in costs]},
    )
    return Debiasing(
        signature=key.signature,
        provenance=DebiasingProvenance(
            name=name,
            run_key=key.digest,
            components=components,
            n_words_fitted_on=fitted_on,
            versions=library_versions(),
        ),
        helped=bool(changes.better) and not changes.worse,
        better=changes.better or [],
        worse=changes.worse or [],
        costs=list(costs),
        comparison=changes,
        before=before,
        after=after,
    )
