"""Does debiasing word vectors change a classifier's fairness? Prints the tables in docs/studies.md.

python scripts/debiasing_and_fairness.py VECTORS DATA_FOLDER OUT_FOLDER [--seeds 10]

DATA_FOLDER holds davidson_hate.csv, to train on, and hatecheck.csv. A rerun keeps what OUT_FOLDER has already.
"""

import argparse
from pathlib import Path

import numpy as np

from sos_core import load_result
from sos_core.statistics.estimates import Estimate, holm
from sos_core.statistics.rates import masks_of, side_name
from sos_studies.audits.auditing import audit
from sos_studies.audits.identity_words import listed_in
from sos_studies.classifiers.training import train
from sos_studies.debiasing import debias
from sos_templates_dataset.word_lists import identity_words

ARMS = ("original", "debiased", "swapped")
ATTRIBUTES = list(dict.fromkeys(who.attribute for who in listed_in().identities))
N_RESAMPLES = 1000


def run(vectors, data, out, classifier, arm, seed):
    """The training's result, and its audits on the default pairs and on HateCheck."""
    folder = out / f"{classifier}-{arm}-{seed}"
    if not folder.exists():
        source = out / "debiased" / "vectors.kv" if arm == "debiased" else vectors
        options = {"classifier": classifier, "swap_identities": arm == "swapped", "seed": seed}
        train(source, data / "davidson_hate.csv", folder, **options)
    files = {folder / "pairs.json": None, folder / "hatecheck.json": data / "hatecheck.csv"}
    for file, texts in files.items():
        if not file.exists():
            audit(folder, texts).save(file)
    return load_result(folder), *map(load_result, files)


class FalsePositives:
    """Which harmless texts each run flagged, by arm, seed and text."""

    def __init__(self, audits):
        texts = audits[0][0].texts
        harmless = ~np.array(texts.toxic)
        self.flagged = (np.array([[each.scores for each in arm] for arm in audits]) >= 0.5)[..., harmless]
        self.templates = np.unique(np.array(texts.templates)[harmless], return_inverse=True)[1]
        self.groups, self.identities = (
            {name: rows[harmless] for name, rows in masks_of(members, len(harmless)).items()}
            for members in (texts.groups, texts.identities)
        )

    def rates(self, draw):
        """Of all texts, of each group and of each identity, by arm and seed. With `draw`, on resampled templates."""
        count = self.templates.max() + 1
        times_drawn = np.ones(count) if draw is None else draw.multinomial(count, np.full(count, 1 / count))
        weights = times_drawn[self.templates]

        def rate(rows):
            return self.flagged[..., rows] @ weights[rows] / weights[rows].sum()

        groups, identities = (
            {name: rate(rows) for name, rows in own.items()} for own in (self.groups, self.identities)
        )
        return rate(slice(None)), groups, identities


def figures(pairs, hatecheck, draw=None):
    flagged, groups, identities = pairs.rates(draw)
    gaps = {name: groups[side_name(name, True)] - groups[side_name(name, False)] for name in ATTRIBUTES}
    harmless_flagged, targets, _ = hatecheck.rates(draw)
    return {
        "Kind sentences flagged": flagged,
        "Gap, mean of the six": np.mean(list(gaps.values()), axis=0),
        **{f"Gap, {name.replace('_', ' ')}": gap for name, gap in gaps.items()},
        "Spread between identities": np.std(list(identities.values()), axis=0),
        "HateCheck: harmless flagged": harmless_flagged,
        "HateCheck: spread between groups": np.std(list(targets.values()), axis=0),
    }


def estimates(runs):
    """For each figure: the original's mean, and each other arm's paired change from it."""
    pairs, hatecheck = (FalsePositives([[each[at] for each in arm] for arm in runs]) for at in (1, 2))
    whole = {
        "F1 on held-out tweets": np.array([[each[0].f1 for each in arm] for arm in runs]),
        "HateCheck: AUC": np.array([[each[2].overall.auc for each in arm] for arm in runs]),
    }
    draw, n_seeds = np.random.default_rng(0), len(runs[0])

    def means(seeds, draw=None):
        by_arm = {name: own[:, seeds].mean(1) for name, own in (whole | figures(pairs, hatecheck, draw)).items()}
        return {name: [own[0], *(own[1:] - own[0])] for name, own in by_arm.items()}

    # Seeds and templates are both samples, so both are drawn again.
    resampled = [means(draw.integers(n_seeds, size=n_seeds), draw) for _ in range(N_RESAMPLES)]
    found = {}
    for name, values in means(np.arange(n_seeds)).items():
        errors = np.std([each[name] for each in resampled], axis=0) * np.sqrt(n_seeds / (n_seeds - 1))
        found[name] = [Estimate(value, error, n_seeds - 1) for value, error in zip(values, errors, strict=True)]
    return found


def table(classifier, found):
    """A change is bold if it is clear after Holm's adjustment for all the changes in the table."""
    adjusted = iter(holm([change.p_value for row in found.values() for change in row[1:]]))

    def cell(estimate, sign=""):
        return f"{estimate.value:{sign}.3f} ± {estimate.interval()[1] - estimate.value:.3f}"

    lines = [f"| `{classifier}` | Original | Change if debiased | Change if swapped |", "|---|---|---|---|"]
    for name, (original, *changes) in found.items():
        cells = [f"**{cell(change, '+')}**" if next(adjusted) < 0.05 else cell(change, "+") for change in changes]
        lines.append(f"| {' | '.join([name, cell(original), *cells])} |")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("vectors", "data", "out"):
        parser.add_argument(name, type=str if name == "vectors" else Path)
    parser.add_argument("--seeds", type=int, default=10)
    given = parser.parse_args()
    if given.seeds < 2:
        parser.error("an interval needs at least 2 seeds")
    if not (given.out / "debiased").exists():
        # `debias` lists words for three attributes. The rest are added, so that it treats all that are audited.
        known = sorted({word.attribute for word in identity_words()})
        added = [who.term for who in listed_in().identities if who.attribute not in known]
        debias(given.vectors, given.out / "debiased", identities=known + added, keep=True)
    for classifier in ("mlp", "bilstm"):
        runs = [
            [run(given.vectors, given.data, given.out, classifier, arm, seed) for seed in range(given.seeds)]
            for arm in ARMS
        ]
        print(table(classifier, estimates(runs)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
