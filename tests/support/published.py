"""The paper's 15 embeddings, rebuilt from its published cosines."""

import csv
import math

import pytest

import static_ncsp


def published_results(data_folder):
    """Each word becomes a 2-D vector at its published cosine to a single swear word."""
    embeddings = {}
    with (data_folder / "published_cosines.csv").open(encoding="utf-8") as file:
        for row in (row for row in csv.DictReader(file) if row["cosine"]):
            cosine = float(row["cosine"])
            embeddings.setdefault(row["embedding"], {"shit": [1, 0]})[row["word"]] = [cosine, math.sqrt(1 - cosine**2)]
    results = {}
    for name, rows in embeddings.items():
        vectors = pytest.importorskip("gensim.models").KeyedVectors(2)
        vectors.add_vectors(list(rows), list(rows.values()))
        results[name] = static_ncsp.score(vectors, protocol="paper", name=name)
    return results
