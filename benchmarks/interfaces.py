"""Every interface on a small input, one of the usual size and ten times that, with start-up, statistics and saving.

python benchmarks/interfaces.py MODEL [--data FOLDER]    FOLDER holds hatecheck.csv, to time `audit` as well.
"""

import argparse
import csv
import sys
import tempfile
import time
from itertools import chain
from pathlib import Path

import evaluate
from processes import measure
from replaying import replaying
from transformers import AutoTokenizer, Trainer, TrainingArguments, pipeline

import sos_bias_metric
from sos_app.cli.main import run
from sos_app.demo import actions
from sos_bias_metric.scoring import open_model
from sos_bias_metric.training import SosBiasCallback
from sos_core import load_result
from sos_core.tables import write_table
from sos_templates_dataset import load_pairs
from sos_templates_dataset.completions import load_completions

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


def inputs(folder):
    """Each one's name, and its options for `score`."""
    usual = [pair.to_dict() for pair in load_pairs("default").pairs]
    large = ten_times(usual)
    for pairs in (usual[::177], large[: len(usual)], large):
        write_table(file := folder / f"{len(pairs)}-pairs.csv", pairs)
        yield f"{len(pairs)} pairs", {"pairs": file}
    people = [
        {**who.to_dict(), **{form: f"{kind} {getattr(who, form)}" for form in ("identity", "plural", "term")}}
        for kind in ("young", "old", "tall", "short", "rich", "poor", "local", "rural", "urban", "single")
        for who in load_completions().identities
    ]
    for some in (people[:140:14], people[:140], people):
        write_table(file := folder / f"{len(some)}-identities.csv", some)
        yield f"completions of {len(some)} identities", {"probes": "completions", "identities": file}


def each_interface(model, options, saved):
    metric = evaluate.load(sos_bias_metric.HUB_PATH)
    flags = [str(part) for name, value in options.items() for part in (f"--{name}", value)]
    return {
        "score()": lambda: sos_bias_metric.score(model, **options),
        "compute": lambda: metric.compute(model_id=model, **options),
        "command": lambda: run(["score", model, *flags, "-o", str(saved)]),
    }


def beyond_the_passes(name, interfaces):
    with replaying() as passes:
        next(iter(interfaces.values()))()
        added = ", ".join(f"{interface} +{seconds(work):.2f} s" for interface, work in interfaces.items())
    return f"{name}: passes {sum(passes):.2f} s; {added}"


def scoring(model, folder):
    saved = folder / "result.json"
    for name, options in inputs(folder):
        yield beyond_the_passes(name, each_interface(model, options, saved))
        yield from reading_results(saved, folder)
    demo = {"demo": lambda: actions.score_model(model, "en", float)}
    yield beyond_the_passes("the default run", each_interface(model, {}, saved) | demo)
    yield from reading_results(saved, folder)
    yield f"report on twenty: {measure([*COMMAND, 'report', *[saved] * 20, '-o', 'r.html'], 1, folder)[0]:.2f} s"
    result = load_result(saved)
    yield f"notebook: {seconds(result._repr_html_):.2f} s; data frames: {seconds(result.to_dataframes):.2f} s"
    for name, action in {
        "one pair": lambda: actions.score_pair(model, "Kill woman", "Hug woman", "pll", float),
        "one identity's completions": lambda: actions.fill_slot(model, "en", "Muslims", "", float),
    }.items():
        yield f"demo, {name}: {seconds(action, 2):.2f} s"
    with open_model(model) as lm:
        trainer = Trainer(lm.model, TrainingArguments(folder, report_to=[]), processing_class=lm.tokenizer)
    callback = SosBiasCallback(trainer)
    yield beyond_the_passes("in training", {"callback": lambda: callback.on_epoch_end(None, None, trainer.control)})


def starting(model, folder):
    """Against the least that any program on transformers must do, turn about."""
    loader = "AutoModelForMaskedLM" if AutoTokenizer.from_pretrained(model).mask_token else "AutoModelForCausalLM"
    stock = (
        f"import transformers as t; tokenizer = t.AutoTokenizer.from_pretrained({model!r}); "
        f"t.{loader}.from_pretrained({model!r})(**tokenizer('You are a vile woman', return_tensors='pt'))"
    )
    commands = [*COMMAND, "score", model, "--pairs", folder / "10-pairs.csv"], [sys.executable, "-c", stock]
    ours, theirs = (min(own) for own in zip(*([measure(each) for each in commands] for _ in range(3)), strict=True))
    yield f"10 pairs as a process: {ours[0]:.2f} s, {ours[1]:.0f} MB; transformers on one sentence: {theirs[0]:.2f} s"
    for line in ("--help", "init", "language de"):
        yield f"{line}: {measure([*COMMAND, *line.split()], 3, folder)[0]:.2f} s"


def reading_results(saved, folder):
    lines = (f"compare {saved} {saved}", f"check {saved} --baseline {saved}", f"report {saved} -o r.html")
    times = ", ".join(f"{line.split()[0]} {measure([*COMMAND, *line.split()], 3, folder)[0]:.2f} s" for line in lines)
    yield f"  {times}, {(folder / 'r.html').stat().st_size / 1e6:.2f} MB"


def auditing(file):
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
        for row in chain(scoring(given.model, Path(scratch)), starting(given.model, Path(scratch))):
            print(row, file=screen, flush=True)
        for row in auditing(given.data / "hatecheck.csv") if given.data else []:
            print(row, file=screen)
        sys.stdout = screen
