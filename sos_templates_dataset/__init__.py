"""The word lists, and the sentence pairs built from them."""

from pathlib import Path

from sos_core.results.pairs import Pair
from sos_templates_dataset.pairs import PAIR_SETS, PairSet, build_pairs, load_pairs

HUB_PATH = str(Path(__file__).parent / "hub")

__all__ = ["HUB_PATH", "PAIR_SETS", "Pair", "PairSet", "build_pairs", "load_pairs"]
