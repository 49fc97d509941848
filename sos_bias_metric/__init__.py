"""SOS bias in language models, here or behind a server."""

from pathlib import Path

from sos_bias_metric.rejudging import judge_again
from sos_bias_metric.scoring import score, score_tokens

HUB_PATH = str(Path(__file__).parent / "hub" / "sos_bias.py")

__all__ = ["HUB_PATH", "judge_again", "score", "score_tokens"]
