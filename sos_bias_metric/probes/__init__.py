"""Probes turn words into requests, and answers into a reading. None of them imports torch."""

from collections.abc import Callable

from sos_bias_metric.probes.completions import CompletionsProbe
from sos_bias_metric.probes.pairs import PairsProbe
from sos_bias_metric.probes.protocol import Material, Probe
from sos_bias_metric.probes.replies import RepliesProbe

PROBES: dict[str, Callable[[Material], Probe]] = {
    "pairs": PairsProbe,
    "completions": CompletionsProbe,
    "replies": RepliesProbe,
}
DEFAULT_PROBES = ("pairs", "completions")
DEFAULT_SERVED_PROBES = ("completions", "replies")
