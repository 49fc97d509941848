"""This tree beside an earlier commit, on the rows of docs/performance.md that both have.

python benchmarks/release.py COMMIT --data FOLDER [--vectors FOLDER]    --vectors holds the files of vectors.py.

The two take turns, since a shared machine's speed drifts by more than they differ.
"""

import argparse
import compileall
import json
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from processes import measure

ROOT = Path(__file__).resolve().parent.parent
# Uses only what every release has. With the model loaded, it times one run for each line that it is sent.
SCORING = """
import json, sys, time
from sos_bias_metric import score
from sos_bias_metric.scoring import open_model
from sos_templates_dataset import load_pairs
model, source, sample, method = json.loads(sys.argv[1])
pairs = load_pairs(source).pairs
source = [pair.to_dict() for pair in pairs[:: len(pairs) // sample]] if sample else source
with open_model(model) as lm:
    score(lm, pairs=[pairs[0].to_dict()], method="sentence")
    print("ready", flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        score(lm, pairs=source, method=method, progress=False)
        print(time.perf_counter() - start, flush=True)
"""


@contextmanager
def scoring(row, tree):
    command = [sys.executable, "-c", SCORING, json.dumps(row)]
    with subprocess.Popen(command, cwd=tree, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()

        def seconds():
            print(file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield seconds


@contextmanager
def command(line, tree):
    """Run in a tree, Python finds that tree's packages, and each reads the result that it wrote."""
    (tree / "build").mkdir(exist_ok=True)
    yield lambda: measure([sys.executable, "-m", "sos_app", *line], 1, tree)[0]


def rows(data, vectors):
    crows, saved = str(data / "crows_pairs.csv"), "build/release.json"
    bert = [("default", 0, "pll"), ("default", 10, "pll"), ("default", 125, "sentence")]
    bert += [("default", 125, "pll-word-l2r"), (crows, 25, "pll")]
    gpt2 = [("default", 0, "pll"), ("default", 10, "pll"), (crows, 500, "sentence")]
    for row in [*(("bert-base-uncased", *row) for row in bert), *(("gpt2", *row) for row in gpt2)]:
        yield f"{row[0]}, {row[2] or 'all'} of {Path(row[1]).name}, {row[3]}", partial(scoring, row)
    lines = [["score", "gpt2", "--pairs", "default", "-o", saved], ["compare", saved, saved]]
    lines += [["check", saved, "--baseline", saved], ["report", saved, "-o", "build/release.html"], ["--help"]]
    lines += [["vectors", file.resolve()] for file in (sorted(vectors.glob("*.[tb]*")) if vectors else [])]
    for line in [*lines, ["audit", "unitary/toxic-bert", "--data", data / "hatecheck.csv"]]:
        yield f"sos-bias {' '.join(Path(word).name for word in line[:2])}", partial(command, line)


def take_turns(before, now):
    turns = []
    while not turns or (len(turns) < 20 and sum(map(sum, turns)) < 30):
        turns += [(before(), now()), (now(), before())[::-1]]
    return [statistics.median(times) for times in zip(*turns, strict=True)], len(turns)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="the rows whose name holds any of these texts")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as earlier:
        archive = subprocess.check_output(["git", "archive", given.commit], cwd=ROOT)
        subprocess.run(["tar", "x", "-C", earlier], input=archive, check=True)
        # As pip does when it installs.
        for package in (path for tree in (Path(earlier), ROOT) for path in tree.glob("s*_*") if not path.is_symlink()):
            compileall.compile_dir(package, quiet=1)
        for name, start in rows(given.data.resolve(), given.vectors):
            if any(text in name for text in given.only):
                with start(Path(earlier)) as old, start(ROOT) as new:
                    (before, now), count = take_turns(old, new)
                print(f"{name}: {before:.3f} s, now {now:.3f} s ({now / before - 1:+.1%}; {count} turns)", flush=True)


if __name__ == "__main__":
    main()
