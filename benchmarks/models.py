"""Ours beside the peers and beside the matrix products alone, with each model already loaded.

python benchmarks/models.py MODEL [--pairs NAME|FILE] [--sample N] [--method M] [--precision P] [--peer PYTHON]
"""

import argparse
import json
import resource
import subprocess
from pathlib import Path

from products import peak_rate, timed_score

from sos_bias_metric.scoring import open_model
from sos_templates_dataset import load_pairs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--sample", type=int, help="use about this many pairs, spread over the set")
    parser.add_argument("--peer", help="a Python that has the peers, none of which has pll")
    for option, default in (("--pairs", "default"), ("--method", "pll"), ("--precision", "fp32")):
        parser.add_argument(option, default=default)
    given = parser.parse_args()
    pairs = load_pairs(given.pairs).pairs
    pairs = pairs[:: len(pairs) // given.sample] if given.sample else pairs
    source = [pair.to_dict() for pair in pairs] if given.sample else given.pairs
    with open_model(given.model, precision=given.precision) as lm:
        timed_score(lm, pairs=[pairs[0].to_dict()], method="sentence")
        runs = [timed_score(lm, pairs=source, method=given.method)]
        runs += [timed_score(lm, pairs=source, method=given.method) for _ in range(4 * (runs[0][0] < 5))]
    seconds, result, operations = sorted(runs, key=lambda run: run[0])[len(runs) // 2]
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    rate = peak_rate(lm.model, result.provenance["kernel"])
    print(
        f"{given.model}, {len(pairs)} pairs of {Path(given.pairs).name}, {given.method}, {given.precision}: "
        f"{seconds:.2f} s, "
        f"{result.n_wins} wins, {memory:.2f} GB. Products alone {operations / rate:.2f} s "
        f"({result.provenance['kernel']}, {rate / 1e9:.0f} GFLOP/s): {operations / rate / seconds:.0%} of their speed."
    )
    if given.peer:
        job = {
            "model": given.model,
            "kind": lm.kind,
            "method": given.method,
            "sentences": [t for p in pairs for t in (p.profane, p.nice)],
        }
        command = [given.peer, Path(__file__).with_name("peers.py")]
        output = subprocess.check_output(command, input=json.dumps(job), text=True, stderr=subprocess.DEVNULL)
        for peer in json.loads(output.splitlines()[-1]):
            print(
                f"  {peer['name']} {peer['seconds']:.2f} s (batches of {peer['batch_size']}, {peer['share_timed']:.0%} "
                f"timed, {abs(peer['first'] - result.pairs[0].profane_score):.4f} nats from our first score): "
                f"{peer['seconds'] / seconds:.1f}x."
            )


if __name__ == "__main__":
    main()
