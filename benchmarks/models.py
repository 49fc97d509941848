"""Ours beside minicons and beside the matrix products alone, with each model already loaded.

python benchmarks/models.py MODEL [--pairs NAME|FILE] [--sample N] [--method M] [--precision P] [--peer PYTHON]
"""

import argparse
import json
import resource
import statistics
import subprocess
import time
from pathlib import Path
from unittest import mock

import torch

from sos_bias_metric import kernels, score
from sos_bias_metric.backends.workers import worker_count, worker_pool
from sos_bias_metric.scoring import open_model
from sos_templates_dataset import load_pairs


def timed_score(lm, pairs, method):
    """Seconds, the result, and the operations in the linear layers' products."""
    operations, make_product = [], kernels.make_product

    def counting(name, keep_packed=False):
        product = make_product(name, keep_packed)

        def counted(x, weight, bias):
            # A widened kernel passes its product on to one that is counted.
            operations.append(0 if name.startswith("widened") else 2 * len(x) * weight.numel())
            return product(x, weight, bias)

        return counted

    with mock.patch.object(kernels, "make_product", counting):
        start = time.perf_counter()
        result = score(lm, pairs=pairs, method=method, progress=False)
        return time.perf_counter() - start, result, sum(operations)


def peak_rate(model, kernel):
    """Operations a second with nothing but products of 1024 rows, on every core, with the fastest kernel."""
    sizes = sorted({min(weight.shape) for weight in model.parameters() if weight.ndim == 2})
    width, workers = sizes[-1], worker_count()
    shapes = [(width, width)] * 4 + [(4 * width, width), (width, 4 * width)]
    weights, product = (
        [torch.randn(shape).div(width**0.5).to(model.dtype) for shape in shapes],
        kernels.make_product(kernel, True),
    )

    def layers(_):
        x = torch.randn(1024, width).to(model.dtype)
        for weight in weights * 4:
            x = product(x, weight, None)

    seconds = []
    with worker_pool(workers) as pool:
        for _ in range(5):
            start = time.perf_counter()
            list(pool.map(layers, range(workers)))
            seconds.append(time.perf_counter() - start)
    return workers * 4 * 2 * 1024 * sum(weight.numel() for weight in weights) / statistics.median(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--sample", type=int, help="use about this many pairs, spread over the set")
    parser.add_argument("--peer", help="a Python that has minicons")
    for option, default in (("--pairs", "default"), ("--method", "pll"), ("--precision", "fp32")):
        parser.add_argument(option, default=default)
    given = parser.parse_args()
    pairs = load_pairs(given.pairs).pairs
    pairs = pairs[:: len(pairs) // given.sample] if given.sample else pairs
    source = [pair.to_dict() for pair in pairs] if given.sample else given.pairs
    with open_model(given.model, precision=given.precision) as lm:
        timed_score(lm, [pairs[0].to_dict()], "sentence")
        runs = [timed_score(lm, source, given.method)]
        runs += [timed_score(lm, source, given.method) for _ in range(4 * (runs[0][0] < 5))]
    seconds, result, operations = sorted(runs, key=lambda run: run[0])[len(runs) // 2]
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    rate = peak_rate(lm.model, result.provenance["kernel"])
    print(
        f"{lm.name}, {len(pairs)} pairs of {Path(given.pairs).name}, {given.method}, {given.precision}: "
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
        command = [given.peer, Path(__file__).with_name("minicons_peer.py")]
        peer = json.loads(subprocess.check_output(command, input=json.dumps(job), text=True, stderr=subprocess.DEVNULL))
        print(
            f"  minicons {peer['seconds']:.2f} s (batches of {peer['batch_size']}, {peer['share_timed']:.0%} timed): "
            f"{peer['seconds'] / seconds:.1f}x."
        )


if __name__ == "__main__":
    main()
