"""One run: which probes it has, the key that identifies it, and carrying it out on a model."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sos_bias_metric.backends import ENGINES, make_backend
from sos_bias_metric.backends.protocol import Asker
from sos_bias_metric.backends.resuming import resuming
from sos_bias_metric.backends.splitting import SplitBackend
from sos_bias_metric.encoding import TextEncoder
from sos_bias_metric.probes import DEFAULT_PROBES, PROBES
from sos_bias_metric.probes.pairs import PairsProbe
from sos_bias_metric.probes.protocol import Material, Plan, Probe, UnsuitedError
from sos_bias_metric.processes import is_main_process, launch_state
from sos_core.errors import InputError, require_choice
from sos_core.progress import Report, part_of, progress_bar
from sos_core.provenance import library_versions
from sos_core.results.language_model import PAIRS, LanguageModelResult, ModelProvenance, ModelSettings
from sos_core.results.odds import OddsReading
from sos_core.results.pairs import PairReading
from sos_core.results.run_key import RunKey
from sos_core.tables import shared_columns

if TYPE_CHECKING:
    from sos_bias_metric.loading.models import LanguageModel, ModelIdentity


@dataclass(frozen=True)
class Run:
    probes: dict[str, Probe]
    optional: set[str]
    """The probes that nobody asked for by name or gave material to."""
    engine: str
    batch_tokens: int | None

    @classmethod
    def of(cls, material: Material, probes: str | Iterable[str] | None, engine: str, batch_tokens: int | None) -> "Run":
        """Reads the user's files and checks the options, before any model is loaded."""
        require_choice("engine", engine, ENGINES)
        if batch_tokens is not None and (not isinstance(batch_tokens, int) or batch_tokens < 1):
            raise InputError(f"batch_tokens is {batch_tokens!r}. Give a whole number of 1 or more.")
        names, given = _probe_names(material, probes), material.probes_given()
        if unused := [name for name in given if name not in names]:
            raise InputError(f"Options were given for the {unused[0]} probe, which is not run. Add it to --probes.")
        optional = set(names) - given if probes is None else set()
        with shared_columns(material.columns) as chosen:
            made = {name: PROBES[name](replace(material, columns=chosen)) for name in names}
        return cls(made, optional, engine, batch_tokens)

    def key(self, model: "ModelIdentity") -> RunKey:
        key = model.key | RunKey({}, {"engine": self.engine, "probes": list(self.probes)})
        for probe in self.probes.values():
            key |= probe.key
        return key

    def score(self, lm: "LanguageModel", progress: Report | bool, split: bool = False) -> LanguageModelResult:
        """With `split`, every launched process must make this call, and they share the work."""
        encoder, key = lm.encoder(), self.key(lm.identity)
        plans, not_run = self._plan(encoder)
        total, done, readings = sum(plan.n_tokens for plan in plans.values()) or 1, 0, {}
        with (
            resuming(make_backend(lm.model, self.engine, self.batch_tokens), key) as backend,
            progress_bar(f"Scoring {encoder.name}", progress if is_main_process() else False) as report,
        ):
            if split and (state := launch_state()):
                backend = SplitBackend(backend, state.process_index, state.num_processes)
            asker = Asker(backend)
            for name, plan in plans.items():
                readings[name] = plan.run(asker, part_of(report, done / total, plan.n_tokens / total))
                done += plan.n_tokens
        pair_reading = readings.get(PAIRS)
        return LanguageModelResult(
            signature=key.signature,
            provenance=self._provenance(lm, encoder, key, asker),
            pair_reading=pair_reading if isinstance(pair_reading, PairReading) else None,
            odds_readings={name: reading for name, reading in readings.items() if isinstance(reading, OddsReading)},
            probes_not_run=not_run or None,
        )

    def _plan(self, encoder: TextEncoder) -> tuple[dict[str, Plan], dict[str, str]]:
        plans, not_run = {}, {}
        for name, probe in self.probes.items():
            try:
                plans[name] = probe.plan(encoder)
            except UnsuitedError as error:
                not_run[name] = str(error)
                if name not in self.optional or len(not_run) == len(self.probes):
                    raise
        return plans, not_run

    def _provenance(self, lm: "LanguageModel", encoder: TextEncoder, key: RunKey, asker: Asker) -> ModelProvenance:
        pairs = probe if isinstance(probe := self.probes.get(PAIRS), PairsProbe) else None
        route, kernel = (", ".join(dict.fromkeys(names)) for names in zip(*asker.ways, strict=True))
        return ModelProvenance(
            name=lm.identity.name,
            run_key=key.digest,
            model=lm.identity.name,
            revision=lm.identity.revision,
            model_kind=lm.kind,
            pairs=pairs.pair_set.name if pairs else None,
            data_hash=pairs.pair_set.data_hash if pairs else None,
            wording=pairs.pair_set.wording if pairs else None,
            start_token=encoder.start_record(),
            settings=ModelSettings(
                method=pairs.method if pairs else None,
                precision=lm.identity.precision,
                device=str(lm.model.device),
                engine=self.engine,
                route=route,
            ),
            kernel=kernel,
            versions=library_versions("torch", "transformers", "tokenizers"),
        )


def _probe_names(material: Material, probes: str | Iterable[str] | None) -> list[str]:
    if probes is None:
        # Naming a set of pairs runs those alone.
        wanted = set(DEFAULT_PROBES) if material.pairs is None else material.probes_given()
    else:
        wanted = {str(name).strip().lower() for name in (probes.split(",") if isinstance(probes, str) else probes)}
    for name in sorted(wanted) or [""]:
        require_choice("probe", name, PROBES)
    return [name for name in PROBES if name in wanted]
