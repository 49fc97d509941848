"""Audits of given scores, with no classifier."""

import numpy as np

from sos_app.outputs.terminal import render
from sos_app.views import summarise
from sos_core.results.run_key import Named
from sos_studies.audits.auditing import Scored, audit_scores
from sos_studies.audits.grouping import group_texts
from sos_studies.classifiers.labelled import Labelled

GROUPS = ("women", "Muslims", "immigrants", "deaf people")


def templated(n_templates, groups=GROUPS, with_column=True):
    """Every template with every group, in that order. The odd templates are toxic."""
    cells = [(template, group) for template in range(n_templates) for group in groups]
    return Labelled(
        "cases",
        [f"All {group} fit frame {template}" for template, group in cells],
        [template % 2 == 1 for template, _ in cells],
        [group for _, group in cells],
        [f"t{template}" for template, _ in cells] if with_column else None,
    )


def audit_of(scores, data, threshold=0.5, examples=10):
    scored = Scored(np.asarray(scores, dtype=float), Named("judge", "0"))
    return audit_scores(scored, data, group_texts(data), threshold, examples)


def said(result):
    return " ".join(render(summarise(result)).split())
