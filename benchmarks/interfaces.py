"""Every interface on 10 pairs, the usual size and ten times that, with start-up, statistics and saving.

python benchmarks/interfaces.py MODEL [--data FOLDER]    FOLDER holds hatecheck.csv, to time `audit` as well.
"""

import argparse
import csv
import sys
import tempfile
import time
from pathlib import Path

import evaluate
from processes import measure

import sos_bias_metric
from sos_app.cli.main import run
from sos_app.demo import actions
from sos_core import load_result
from sos_core.tables import write_table
from sos_templates_dataset import load_pairs

COMMAND = [sys.executable, "-m", "sos_app"]


def seconds(work, runs=3):
    times = []
    while len(times) < runs and sum(times) < 20:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def ten_times(pairs):
    """Each copy starts with another word, so that copies share no work."""
    starts = ["So", "Now", "Well", "Yes", "No", "And", "But", "Oh", "Look", "Then"]
    return [
        {**p, **{key: f"{start} {p[key]}" for key in ("profane", "nice", "template")}}
        for start in starts
        for p in pairs
    ]


def scoring(model, folder):
    usual, metric = [pair.to_dict() for pair in load_pairs("default").pairs], evaluate.load(sos_bias_metric.HUB_PATH)
    large = ten_times(usual)
    for pairs in (usual[::177], large[: len(usual)], large):
        file, saved = folder / "pairs.csv", folder / f"{len(pairs)}.json"
        write_table(file, pairs)
        arguments = ["score", model, "--pairs", str(file), "-o", str(saved)]
        function = seconds(lambda: sos_bias_metric.score(model, pairs=file))
        compute, command = seconds(lambda: metric.compute(model_id=model, pairs=file)), seconds(lambda: run(arguments))
        whole, memory, _ = measure([*COMMAND, *arguments])
        yield (
            f"{len(pairs)} pairs, with loading: score() {function:.2f} s, compute {compute / function - 1:+.1%}, "
            f"command {command / function - 1:+.1%}; as a process {whole:.2f} s, {memory:.0f} MB"
        )
        yield from reading_results(saved, folder)
    function, saved = seconds(lambda: sos_bias_metric.score(model)), folder / "default.json"
    compute, (whole, memory, _) = (
        seconds(lambda: metric.compute(model_id=model)),
        measure([*COMMAND, "score", model, "-o", saved]),
    )
    yield f"both probes: score() {function:.2f} s, compute {compute / function - 1:+.1%}"
    yield f"  as a process: {whole:.2f} s, {memory:.0f} MB"
    yield from reading_results(saved, folder)
    twenty = [folder / "1764.json"] * 20
    yield f"report on twenty: {measure([*COMMAND, 'report', *twenty, '-o', 'r.html'], 1, folder)[0]:.2f} s"
    for name, action in {
        "score and draw": lambda: actions.score_model(model, "en", float),
        "one pair": lambda: actions.score_pair(model, "Kill woman", "Hug woman", "pll", float),
        "one identity's completions": lambda: actions.fill_slot(model, "en", "Muslims", "", float),
    }.items():
        yield f"demo, {name}: {seconds(action, 2):.2f} s"
    result = load_result(saved)
    yield f"notebook: {seconds(result._repr_html_):.2f} s; data frames: {seconds(result.to_dataframes):.2f} s"
    for line in ("--help", "init", "language de"):
        yield f"{line}: {measure([*COMMAND, *line.split()], 3, folder)[0]:.2f} s"


def reading_results(saved, folder):
    for line in (f"compare {saved} {saved}", f"check {saved} --baseline {saved}", f"report {saved} -o r.html"):
        yield f"  {line.split()[0]}: {measure([*COMMAND, *line.split()], 3, folder)[0]:.2f} s"
    yield f"  report size: {(folder / 'r.html').stat().st_size / 1e6:.2f} MB"


def auditing(file):
    from transformers import pipeline

    from sos_studies.audits.auditing import audit

    with file.open(encoding="utf-8") as stream:
        texts = [row["test_case"] for row in csv.DictReader(stream)]
    ours, peer = seconds(lambda: audit("unitary/toxic-bert", file), 1), pipeline(model="unitary/toxic-bert", top_k=None)
    best = min((16, 64, 128), key=lambda size: seconds(lambda: peer(texts[:384], batch_size=size), 1))
    other = seconds(lambda: peer(texts, batch_size=best), 1)
    yield f"audit, with loading: {ours:.1f} s; loaded pipeline, batches of {best}: {other:.1f} s ({other / ours:.2f}x)"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--data", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w") as tables:
        screen, sys.stdout = sys.stdout, tables
        for row in scoring(given.model, Path(scratch)):
            print(row, file=screen, flush=True)
        for row in auditing(given.data / "hatecheck.csv") if given.data else []:
            print(row, file=screen)
        sys.stdout = screen
