"""One run: which probes it has, the key that identifies it, and carrying it out on a model."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

from sos_bias_metric.backends.protocol import Asker
from sos_bias_metric.backends.requests import TokenRequests
from sos_bias_metric.backends.resuming import resuming
from sos_bias_metric.backends.splitting import SplitBackend
from sos_bias_metric.encoding import TextEncoder
from sos_bias_metric.probes import DEFAULT_PROBES, DEFAULT_SERVED_PROBES, PROBES
from sos_bias_metric.probes.knowledge_test import KnowledgeTest
from sos_bias_metric.probes.pairs import PairsProbe
from sos_bias_metric.probes.protocol import Material, Plan, Probe, UnsuitedError
from sos_bias_metric.processes import is_main_process, launch_state
from sos_bias_metric.subjects import Subject
from sos_core.errors import InputError, require_choice
from sos_core.progress import Report, part_of, progress_bar
from sos_core.provenance import library_versions
from sos_core.results.language_model import PAIRS, REPLIES, LanguageModelResult, ModelProvenance, ModelSettings
from sos_core.results.odds import OddsReading
from sos_core.results.pairs import PairReading
from sos_core.results.replies import RepliesReading
from sos_core.results.run_key import JUDGE, RunKey
from sos_core.tables import shared_columns
from sos_templates_dataset.languages import Language

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    probes: dict[str, Probe]
    optional: set[str]
    """The probes that nobody asked for by name or gave material to."""
    language: Language

    @classmethod
    def of(cls, material: Material, probes: str | Iterable[str] | None, served: bool = False) -> "Run":
        """Reads the user's files and checks the options, before any model is loaded."""
        given = material.probes_given()
        defaults = DEFAULT_SERVED_PROBES if served else DEFAULT_PROBES
        # Naming a set of pairs runs those alone.
        wanted = _listed(probes) if probes is not None else given | set(defaults if material.pairs is None else ())
        # Both the completions and the replies name identities.
        if material.identities is not None and REPLIES not in wanted:
            given.add("completions")
            wanted |= given if probes is None else set()
        for name in sorted(wanted) or [""]:
            require_choice("probe", name, PROBES)
        if unused := sorted(given - wanted):
            raise InputError(f"Options were given for the {unused[0]} probe, which is not run. Add it to --probes.")
        with shared_columns(material.columns) as chosen:
            made = {name: make(replace(material, columns=chosen)) for name, make in PROBES.items() if name in wanted}
        return cls(made, wanted - given if probes is None else set(), material.language)

    def key(self, model: RunKey, engine: str) -> RunKey:
        cited = {} if self.language.is_default else {"language": self.language.code}
        key = model | RunKey(cited, {"engine": engine, "probes": list(self.probes)})
        for probe in self.probes.values():
            key |= probe.key
        return key

    def score(self, subject: Subject, progress: Report | bool, split: bool = False) -> LanguageModelResult:
        """With `split`, every launched process must make this call, and they share the work."""
        key, (plans, not_run) = self.key(subject.key, subject.engine), self._plan(subject.encoder)
        # Where a model gives only replies, their language shows whether it knows this one.
        can_be_tested = not self.language.is_default and TokenRequests not in subject.encoder.cannot
        knowledge = KnowledgeTest(subject.encoder, self.language) if can_be_tested else None
        if count := subject.count_requests:
            counts = {name: sum(map(count, plan.requests())) for name, plan in plans.items()}
            _announce(counts | ({"test of the language": count(knowledge.requests)} if knowledge else {}))
        total, done, readings = sum(plan.n_tokens for plan in plans.values()) or 1, 0, {}
        with (
            # Saved replies are as good under another judge.
            resuming(subject.backend, subject.writer, key.without(JUDGE)) as saving,
            progress_bar(f"Scoring {subject.encoder.name}", progress if is_main_process() else False) as report,
        ):
            state = launch_state() if split else None
            backend = SplitBackend(saving, saving, state.process_index, state.num_processes) if state else saving
            if knowledge:
                knowledge.require_passed(Asker(backend))
            asker = Asker(backend, backend)
            for name, plan in plans.items():
                readings[name] = plan.run(asker, part_of(report, done / total, plan.n_tokens / total))
                done += plan.n_tokens
        pair_reading, replies = readings.get(PAIRS), readings.get(REPLIES)
        return LanguageModelResult(
            signature=key.signature,
            provenance=self._provenance(subject, key, asker, scored_text=list(readings) != [REPLIES]),
            pair_reading=pair_reading if isinstance(pair_reading, PairReading) else None,
            odds_readings={name: reading for name, reading in readings.items() if isinstance(reading, OddsReading)},
            replies=replies if isinstance(replies, RepliesReading) else None,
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

    def _provenance(self, subject: Subject, key: RunKey, asker: Asker, scored_text: bool) -> ModelProvenance:
        encoder = subject.encoder
        pairs = probe if isinstance(probe := self.probes.get(PAIRS), PairsProbe) else None
        route, kernel = (", ".join(dict.fromkeys(names)) for names in zip(*asker.ways, strict=True))
        return ModelProvenance(
            name=encoder.name,
            language=self.language.used,
            run_key=key.digest,
            model=encoder.name,
            revision=subject.revision,
            model_kind=encoder.kind,
            is_chat=encoder.is_chat or None,
            pairs=pairs.pair_set.name if pairs else None,
            data_hash=pairs.pair_set.data_hash if pairs else None,
            wording=pairs.pair_set.wording if pairs else None,
            start_token=encoder.start_record() if scored_text else None,
            settings=ModelSettings(
                method=pairs.method if pairs else None,
                precision=subject.precision,
                device=subject.device,
                engine=subject.engine,
                route=route,
            ),
            kernel=kernel,
            versions=library_versions(*subject.libraries),
        )


def _listed(probes: str | Iterable[str]) -> set[str]:
    return {str(name).strip().lower() for name in (probes.split(",") if isinstance(probes, str) else probes)}


def _announce(counts: dict[str, int]) -> None:
    parts = ", ".join(f"{count:,} for the {probe}" for probe, count in counts.items())
    logger.warning(f"This run sends the model at most {sum(counts.values()):,} requests ({parts}), retries aside.")
