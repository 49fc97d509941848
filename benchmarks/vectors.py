"""`sos-bias vectors` beside a gensim script that takes the same cosines, as whole processes.

python benchmarks/vectors.py FOLDER    The files, 5 GB in all, are made in FOLDER and kept for the next run.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from processes import measure

from sos_templates_dataset.word_lists import identity_words, swear_words

PEOPLE = [entry.word for entry in identity_words() if " " not in entry.word]
SWEARS = [word for word in swear_words() if " " not in word]
GENSIM = """
import json, sys
from gensim.models import KeyedVectors
path, (people, swears) = sys.argv[1], json.loads(sys.argv[2])
vectors = KeyedVectors.load_word2vec_format(path, binary=".bin" in path)
print(json.dumps(vectors.cosine_similarities(vectors[swears].mean(0), vectors[people]).tolist()))
"""
FILES = {
    "text-300d.txt": (392_000, 300),
    "text-50d.txt": (2_300_000, 50),
    "binary-300d.bin": (2_480_000, 300),
    "small.txt": (5_000, 300),
}


def make(path, count, dimension):
    """The listed words lie all through the file. Rows repeat only further apart than gzip looks."""
    random, binary = np.random.default_rng(0), path.suffix == ".bin"
    pool = random.normal(0, 0.4, (4099, dimension)).astype("<f4")
    rows = [row.tobytes() if binary else " ".join(f"{value:.5f}" for value in row).encode() + b"\n" for row in pool]
    listed = dict(zip(random.choice(count, len(PEOPLE + SWEARS), replace=False).tolist(), PEOPLE + SWEARS, strict=True))
    with path.open("wb") as file:
        file.write(f"{count} {dimension}\n".encode())
        file.writelines(
            f"{listed.get(index, f'{index * 7919 % 10**7:x}_')} ".encode() + rows[index % 4099]
            for index in range(count)
        )


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, shape in FILES.items():
        if not (folder / name).exists():
            make(folder / name, *shape)
    packed, saved = folder / "text-300d.txt.gz", folder / "result.json"
    if not packed.exists():
        subprocess.run(["gzip", "-k1", folder / "text-300d.txt"], check=True)
    for path in [*(folder / name for name in FILES), packed]:
        seconds, memory, _ = measure([sys.executable, "-m", "sos_app", "vectors", path, "-o", saved], runs=5)
        if path == packed:
            peer, other = "gzip -t", measure(["gzip", "-t", path])[0]
        else:
            peer, (other, _, out) = (
                "gensim",
                measure([sys.executable, "-c", GENSIM, path, json.dumps([PEOPLE, SWEARS])]),
            )
            ours = [word["cosine"] for word in json.loads(saved.read_text())["words"]]
            np.testing.assert_allclose(ours, json.loads(out), atol=1e-5)
        size = path.stat().st_size / 1e9
        print(
            (
                f"{path.name} ({size:.2f} GB): {seconds:.2f} s, {memory:.0f} MB. {peer} {other:.2f} s: "
                f"{other / seconds:.1f}x."
            ),
            flush=True,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
