"""What a probe is."""

from dataclasses import dataclass
from typing import Protocol

from sos_bias_metric.backends.protocol import Asker
from sos_bias_metric.encoding import TextEncoder
from sos_core.errors import InputError
from sos_core.progress import Report
from sos_core.results.odds import OddsReading
from sos_core.results.pairs import PairReading
from sos_core.results.run_key import RunKey
from sos_core.tables import Columns, TableSource
from sos_templates_dataset.completions import FrameSource


@dataclass(frozen=True)
class Material:
    """What the user asked to measure with. None stands for what is shipped."""

    pairs: TableSource | None = None
    method: str = "pll"
    robustness: bool = False
    frames: FrameSource | None = None
    words: TableSource | None = None
    identities: TableSource | None = None
    columns: Columns = None

    def probes_given(self) -> set[str]:
        """The probes that were given material or options of their own."""
        for_pairs = self.pairs is not None or self.method != "pll" or self.robustness
        for_completions = any(part is not None for part in (self.frames, self.words, self.identities))
        return {name for name, given in (("pairs", for_pairs), ("completions", for_completions)) if given}


class UnsuitedError(InputError):
    """This model does not allow this probe. A run that did not ask for the probe by name goes on without it."""


class Plan(Protocol):
    @property
    def n_tokens(self) -> int:
        """Roughly how much work it is, for the progress bar."""
        ...

    def run(self, asker: Asker, report: Report) -> PairReading | OddsReading: ...


class Probe(Protocol):
    """Made from a `Material` before any model is loaded, so that a bad file is refused at once."""

    @property
    def key(self) -> RunKey: ...

    def plan(self, encoder: TextEncoder) -> Plan:
        """Refuses all that can be refused, before the long work of any probe."""
        ...


def not_finite(name: str, where: str = "") -> InputError:
    return InputError(
        f"{name} gives NaN or infinite scores{where}. Its weights are damaged, or overflow in this precision."
    )
