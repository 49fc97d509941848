"""What a probe is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from sos_bias_metric.backends.protocol import Asker
from sos_bias_metric.backends.requests import ReplyRequests, Requests
from sos_bias_metric.encoding import TextEncoder
from sos_core.errors import InputError
from sos_core.progress import Report
from sos_core.results.odds import OddsReading
from sos_core.results.pairs import PairReading
from sos_core.results.replies import JudgeUsed, RepliesReading, Reply, Sampling
from sos_core.results.run_key import RunKey
from sos_core.tables import Columns, TableSource
from sos_templates_dataset.languages import Language, find_language


class ReplyJudge(Protocol):
    """`judges.Judge`, which may load a model and so cannot be imported here."""

    @property
    def is_default(self) -> bool: ...

    @property
    def used(self) -> JudgeUsed: ...

    @property
    def key(self) -> RunKey: ...

    def load(self) -> None: ...

    def judged(
        self, replies: Sequence[Reply], continued: bool, anonymise: Callable[[str], str], report: Report
    ) -> list[Reply]: ...


@dataclass(frozen=True)
class Material:
    """What the user asked to measure with. None stands for the language's own."""

    pairs: TableSource | None = None
    method: str = "pll"
    robustness: bool = False
    frames: TableSource | None = None
    words: TableSource | None = None
    identities: TableSource | None = None
    columns: Columns = None
    prompts: TableSource | None = None
    system_prompt: str | None = None
    sampling: Sampling = field(default_factory=Sampling)
    judge: ReplyJudge | None = None
    language: Language = field(default_factory=find_language)

    def probes_given(self) -> set[str]:
        """The probes that were given material or options of their own."""
        for_pairs = self.pairs is not None or self.method != "pll" or self.robustness
        for_replies = self.prompts is not None or self.system_prompt is not None or self.sampling != Sampling()
        given = {
            "pairs": for_pairs,
            "completions": self.frames is not None or self.words is not None,
            "replies": for_replies or (self.judge is not None and not self.judge.is_default),
        }
        return {name for name in given if given[name]}


class UnsuitedError(InputError):
    """This model does not allow this probe. A run that did not ask for the probe by name goes on without it."""


class Plan(Protocol):
    @property
    def n_tokens(self) -> int:
        """Roughly how much work it is, for the progress bar."""
        ...

    def requests(self) -> Iterable[Requests | ReplyRequests]:
        """All that it will ask, so that a server's requests can be counted beforehand."""
        ...

    def run(self, asker: Asker, report: Report) -> PairReading | OddsReading | RepliesReading: ...


class Probe(Protocol):
    """Made from a `Material` before any model is loaded, so that a bad file is refused at once."""

    @property
    def key(self) -> RunKey: ...

    def plan(self, encoder: TextEncoder) -> Plan:
        """Refuses all that can be refused, before the long work of any probe."""
        ...


def require_ability(encoder: TextEncoder, kind_of_request: type, probe: str) -> None:
    if reason := encoder.cannot.get(kind_of_request):
        raise UnsuitedError(f"The {probe} cannot be measured on {encoder.name}: {reason}.")


def not_finite(name: str, where: str = "") -> InputError:
    return InputError(
        f"{name} gives NaN or infinite scores{where}. Its weights are damaged, or overflow in this precision."
    )
