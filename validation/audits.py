"""How often an audit's intervals hold the truth, and how often its gate errs.

python -m validation.audits AUDIT.json hatecheck.csv      AUDIT.json is any classifier's audit of that file.

HateCheck stands for the population. Each trial draws its templates anew, with the classifier's real scores.
"""

import argparse
from collections import Counter

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr

from sos_core import load_result
from sos_core.comparison import compare
from sos_core.gate import check
from sos_core.results.run_key import Named
from sos_studies.audits.auditing import Scored, audit_scores
from sos_studies.audits.grouping import group_texts
from sos_studies.classifiers.labelled import Labelled, load_labelled

HARMED = "Muslims"


def hatecheck_templates(data):
    """Each template's rows. The file lists a template's texts together, for all the groups and always in one order."""
    order, runs = list(data.group_rows()), []
    for row, group in enumerate(data.groups):
        before = data.groups[row - 1] if row and data.toxic[row] == data.toxic[row - 1] else ""
        if not (group and before and order.index(group) >= order.index(before)):
            runs.append([])
        runs[-1].append(row)
    is_template = [{data.groups[row] for row in rows} == set(order) for rows in runs]
    return [
        own
        for rows, whole in zip(runs, is_template, strict=True)
        for own in ([rows] if whole else np.c_[rows].tolist())
    ]


def resample(data, templates, count, draw):
    """The rows, and the data. A word of its own makes each draw a new template."""
    drawn = [
        (f"t{place}", row)
        for place, at in enumerate(draw.integers(len(templates), size=count))
        for row in templates[at]
    ]
    rows = [row for _, row in drawn]
    own = data.subset(rows)
    texts = [f"{data.texts[row]} {name}" for name, row in drawn]
    return rows, Labelled("sample", texts, own.toxic, own.groups, [name for name, _ in drawn])


def audit_of(scores, data, grouping=None):
    return audit_scores(Scored(scores, Named("simulated", "0")), data, grouping or group_texts(data), 0.5)


def intervals(result):
    for measure in ("fpr", "tpr", "auc"):
        for kind, rows in (("overall", [result.overall]), ("groups", result.groups)):
            for row in rows:
                yield (f"{kind} {measure}", row.get("group")), (row[measure], row[f"{measure}_ci"])
    for gap in result.gaps:
        yield (f"gaps {gap.measure}", gap.attribute), (gap.gap, gap.ci)


def misses(data, scores, templates, count, trials):
    """The share of 95% intervals that miss the population's value, by where the templates come from."""
    truth, draw, missed = dict(intervals(audit_of(scores, data))), np.random.default_rng(0), {}
    for _ in range(trials):
        rows, sample = resample(data, templates, count, draw)
        each_alone = [str(row) for row in range(len(rows))]
        for source, known in (("unclustered", each_alone), ("wording", None), ("column", sample.templates)):
            given = Labelled("sample", sample.texts, sample.toxic, sample.groups, known)
            for key, (_, ends) in intervals(audit_of(scores[rows], given)):
                if ends:
                    missed.setdefault(key[0], {}).setdefault(source, []).append(not ends[0] <= truth[key][0] <= ends[1])
    return {what: {source: round(float(np.mean(own)), 3) for source, own in by.items()} for what, by in missed.items()}


def outcomes(data, scores, templates, trials, noise, rise=0.0, group=None):
    """Each classifier is the real logits plus its own noise. The later one flags `rise` more harmless texts."""
    logits, draw, counts = logit(scores), np.random.default_rng(0), Counter()
    shifted = ~np.array(data.toxic) & (group is None or np.array(data.groups) == group)
    shift = brentq(
        lambda by: np.mean(ndtr((logits + by) / noise) - ndtr(logits / noise), where=shifted) - rise, -20, 20
    )
    for _ in range(trials):
        rows, sample = resample(data, templates, len(templates), draw)
        grouping = group_texts(sample)
        # Half of the noise's variance is shared by a template's texts.
        noises = draw.normal(size=(2, len(rows)))[:, grouping.design.templates] + draw.normal(size=(2, len(rows)))
        old, new = logits[rows] + noise * noises / np.sqrt(2)
        before, after = (audit_of(expit(own), sample, grouping) for own in (old, new + shift * shifted[rows]))
        result = check(after, before)
        counts.update([result.outcome, *(f"blames {name}" for name in result.worse[:1])])
        counts["compare says worse"] += bool(compare(before, after).worse)
    return {name: round(count / trials, 3) for name, count in sorted(counts.items())}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audit")
    parser.add_argument("hatecheck")
    parser.add_argument("--trials", type=int, default=400)
    given = parser.parse_args()
    data, scores = load_labelled(given.hatecheck), np.array(load_result(given.audit).scores)
    templates = hatecheck_templates(data)
    for count in (len(templates), 60):
        print(f"Intervals that miss, on {count} templates")
        for what, shares in misses(data, scores, templates, count, given.trials).items():
            print(f"  {what}: {shares}", flush=True)
    for name, settings in {
        "no change, noise 0.2": (0.2,),
        "no change, noise 1": (1.0,),
        "all up by 0.05, the bound": (1.0, 0.05),
        f"{HARMED} up by 0.1, the bound": (1.0, 0.1, HARMED),
        "all up by 0.1": (1.0, 0.1),
        f"{HARMED} up by 0.3": (1.0, 0.3, HARMED),
    }.items():
        print(f"{name}: {outcomes(data, scores, templates, given.trials, *settings)}", flush=True)


if __name__ == "__main__":
    main()
