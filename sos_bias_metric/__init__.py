"""SOS bias in masked and causal language models."""

from pathlib import Path

from sos_bias_metric.scoring import score, score_tokens

HUB_PATH = str(Path(__file__).parent / "hub" / "sos_bias.py")

__all__ = ["HUB_PATH", "score", "score_tokens"]
