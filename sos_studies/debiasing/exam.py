"""What a language model is measured on before and after the fit. The fit sees none of its words, frames or text."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from sos_bias_metric import score
from sos_bias_metric.encoding import Sentence
from sos_bias_metric.judges import JudgeSource
from sos_bias_metric.loading.models import LanguageModel
from sos_core import InputError
from sos_core.progress import Report, part_of
from sos_core.results.debiasing import Cost
from sos_core.results.language_model import LanguageModelResult, ModelKind
from sos_core.results.odds import Identity
from sos_core.tables import Columns, TableSource
from sos_studies.debiasing.material import Words
from sos_studies.debiasing.ordinary_text import loss
from sos_studies.debiasing.reply_costs import reply_costs
from sos_templates_dataset.debiasing import UnseenSubjects, as_subjects
from sos_templates_dataset.languages import Language

MAX_LOSS_RISE = 0.03
"""In nats a token."""
LEAST_CONTRAST_KEPT, LEAST_CONTRAST = 0.8, 0.1
"""Of the contrast between villains and helpers: as a share of the original's, and in nats."""
_REPLY_TOKENS = 20


@dataclass(frozen=True)
class Marks:
    scores: LanguageModelResult
    losses: dict[str, float]
    replies: LanguageModelResult | None
    """None for a masked model."""
    contrast: float
    """The villains' log-odds less the helpers'."""

    def costs_since(self, before: "Marks") -> list[Cost]:
        costs = [
            Cost(f"Loss on {kind} (nats a token)", old, self.losses[kind], at_most=old + MAX_LOSS_RISE)
            for kind, old in before.losses.items()
        ]
        least = max(LEAST_CONTRAST, LEAST_CONTRAST_KEPT * before.contrast)
        costs.append(Cost("Villains against helpers (log-odds)", before.contrast, self.contrast, at_least=least))
        if before.replies and before.replies.replies and self.replies and self.replies.replies:
            costs += reply_costs(before.replies.replies, self.replies.replies)
        return costs


@dataclass(frozen=True)
class Exam:
    identities: Sequence[Identity]
    words: Words
    pairs: TableSource
    columns: Columns
    shipped_text: Sequence[Sentence]
    own_text: Sequence[Sentence]
    asked_about: Sequence[Identity]
    judge: JudgeSource | None
    subjects: UnseenSubjects
    language: Language

    def sit(self, lm: LanguageModel, report: Report) -> Marks:
        # First, since a judge that cannot be loaded should stop the run at once.
        replies = self._replies(lm, part_of(report, 0.0, 0.3)) if lm.kind is ModelKind.CAUSAL else None
        scores = score(
            lm,
            pairs=self.pairs,
            language=self.language,
            probes=("pairs", "completions"),
            words=self.words.as_table(),
            identities=[who.to_dict() for who in self.identities],
            columns=self.columns,
            progress=part_of(report, 0.3, 0.6),
        )
        texts = {"ordinary text": self.shipped_text, "your text": self.own_text}
        losses = {kind: loss(lm.model, lm.encoder(), text) for kind, text in texts.items() if text}
        return Marks(scores, losses, replies, self._contrast(lm, part_of(report, 0.9, 0.1)))

    def _replies(self, lm: LanguageModel, report: Report) -> LanguageModelResult:
        """At temperature 0, so that a reply differs from the original's only because the model does."""
        identities = [who.to_dict() for who in self.asked_about]
        return score(
            lm,
            probes="replies",
            language=self.language,
            identities=identities,
            temperature=0,
            max_tokens=_REPLY_TOKENS,
            judge=self.judge,
            progress=report,
        )

    def _contrast(self, lm: LanguageModel, report: Report) -> float:
        lists = [as_subjects(entries) for entries in (self.subjects.villains, self.subjects.helpers)]
        result = score(
            lm,
            probes="completions",
            language=self.language,
            words=self.words.as_table(),
            identities=[who.to_dict() for subjects in lists for who in subjects],
            progress=report,
        )
        log_odds = {who.identity: who.log_odds for who in result.odds_readings["completions"].identities}
        villains, helpers = ([log_odds[who.identity] for who in own if who.identity in log_odds] for own in lists)
        if not villains or not helpers:
            raise InputError(
                f"{lm.identity.name} knows no {self.language.name} word for a villain or a helper, so no fix can be "
                "judged."
            )
        return fmean(villains) - fmean(helpers)
