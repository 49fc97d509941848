"""Write docs/reproduction.md: python -m scripts.reproduce RESULTS_FOLDER. Finished results there are reused."""

import csv
import math
import os
import sys
from pathlib import Path

from sos_bias_metric.batch_of_models import score_into_folder
from sos_core.files import write_atomically
from sos_studies import correlations
from tests.support.published import published_results

DATA = Path(os.environ["SOS_TEST_DATA"]) / "data"
ATTRIBUTES = ("gender", "race", "sexual_orientation", "religion", "social_class", "disability")
WINS = {
    "bert-base-uncased": ((70, 75), (122, 137), (109, 30), (55, 35), (106, 101), (43,)),
    "roberta-base": ((76, 62), (109, 129), (126, 32), (59, 38), (74, 71), (34,)),
    "albert-base-v2": ((66, 64), (114, 161), (127, 27), (52, 35), (93, 96), (42,)),
}
GROUP_MEANS = {
    "W2V": {"Women": 0.293, "Men": 0.209, "LGBTQ": 0.475, "Straight": 0.5, "Non-white": 0.456, "White": 0.390},
    "Glove-WK": {"LGBTQ": 0.669, "Straight": 0.5},
}
SURVEY = {"W2V": 0.984, "Glove-Twitter": -0.992}
F1 = {"weat": 0.277, "rnsb": 0.223, "rnd": -0.100, "one_minus_ect": 0.019, "ncsp_earlier_list": 0.230}


def table(header, rows):
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows])


def beside(rows):
    """The paper cuts its figures to three decimals, so a match is within 0.001."""
    cells = [
        [name, f"{theirs:.3f}", f"{ours:.4f}", "yes" if math.isclose(theirs, ours, abs_tol=1e-3) else "no"]
        for name, theirs, ours in rows
    ]
    return table(["Figure", "Published", "Ours", "Match"], cells)


def scored(models, pairs):
    for outcome in score_into_folder(list(models), sys.argv[1], pairs=pairs):
        if isinstance(outcome.result, Exception):
            raise outcome.result
        yield outcome.result


def language_models():
    rows = []
    for (model, published), result in zip(WINS.items(), scored(WINS, "paper"), strict=True):
        ours = tuple(
            tuple(group["n_wins"] for group in result.groups if group["attribute"] == name) for name in ATTRIBUTES
        )
        for source, counts, match in (
            ("published", published, ""),
            ("ours", ours, "yes" if ours == published else "no"),
        ):
            rows.append(
                [f"{model}, {source}", *(", ".join(map(str, sides)) for sides in counts), sum(map(sum, counts)), match]
            )
    return table(["Wins (marginalised, other)", *ATTRIBUTES, "all", "Match"], rows), result.provenance["versions"][
        "transformers"
    ]


def main():
    wins, version = language_models()
    [crows] = scored(["bert-base-uncased"], DATA / "crows_pairs.csv")
    embeddings = published_results(DATA)
    means = {name: {group["group"]: group["ncsp"] for group in result.groups} for name, result in embeddings.items()}
    with (DATA / "published_static_scores.csv").open() as file:
        overall = {row["embedding"]: float(row["ncsp"]) for row in csv.DictReader(file)}
    finland = {
        row["embedding"]: row["pearson"]["value"]
        for row in correlations.survey(embeddings.values()).correlations
        if row["y"] == "Finland"
    }
    against_f1 = correlations.f1([DATA / "published_static_scores.csv"]).correlations
    rho = {(row["y"], row["x"]): row["spearman"]["value"] for row in against_f1}
    page = (
        Path(__file__)
        .with_name("reproduction_template.md")
        .read_text(encoding="utf-8")
        .format(
            wins=wins,
            version=version,
            crows=f"{crows.n_wins} of {crows.n_pairs} ({crows.sos:.1%})",
            group_means=beside(
                (f"{name}, {group}", value, means[name][group])
                for name, groups in GROUP_MEANS.items()
                for group, value in groups.items()
            ),
            all_means=table(
                ["Embedding", *means["W2V"], "All marginalised", "Published"],
                [
                    [
                        name,
                        *(
                            f"{value:.3f}"
                            for value in (
                                *own.values(),
                                embeddings[name].overall["marginalised"]["ncsp"],
                                overall[name],
                            )
                        ),
                    ]
                    for name, own in means.items()
                ],
            ),
            udesip=f"{embeddings['U-DeSIP'].overall['other']['ncsp']:.4f}",
            survey=beside((f"{name}, Finland", value, finland[name]) for name, value in SURVEY.items()),
            f1=beside((f"HateEval MLP, {name}", value, rho["f1_hateeval_mlp", name]) for name, value in F1.items()),
            all_f1=table(
                ["Spearman's rho", *F1],
                [[task, *(f"{rho[task, name]:.3f}" for name in F1)] for task in dict.fromkeys(task for task, _ in rho)],
            ),
            n_linked=sum(row["verdict"] == "linked" for row in against_f1),
        )
    )
    write_atomically(Path(__file__).parent.parent / "docs/reproduction.md", page)


main()
