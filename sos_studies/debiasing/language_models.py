"""Debiasing a language model: part the material in two, fit on one part, and judge on the other."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from sos_bias_metric import score
from sos_bias_metric.exclusive import MODEL_LOCK
from sos_bias_metric.judges import JudgeSource
from sos_bias_metric.loading.checkpoints import Checkpoint
from sos_bias_metric.loading.fingerprints import model_fingerprint
from sos_bias_metric.loading.models import LanguageModel, load_model
from sos_core import InputError
from sos_core.comparison import compare
from sos_core.files import PathLike
from sos_core.progress import Report, part_of, progress_bar
from sos_core.provenance import library_versions
from sos_core.results.debiasing import Debiasing, DebiasingProvenance
from sos_core.results.odds import Identity
from sos_core.tables import Columns, TableSource, shared_columns
from sos_studies.debiasing import material
from sos_studies.debiasing.exam import Exam
from sos_studies.debiasing.fitting import fit
from sos_studies.debiasing.insult_like import insult_like_tokens
from sos_studies.debiasing.material import Words
from sos_studies.debiasing.objective import Lesson
from sos_studies.debiasing.ordinary_text import OwnText, shipped_chats, steady_text, unseen_text
from sos_studies.debiasing.recipe import Recipe
from sos_studies.debiasing.verdict import judge
from sos_templates_dataset import load_pairs
from sos_templates_dataset.debiasing import as_subjects, debiasing_lists
from sos_templates_dataset.languages import Language


@dataclass(frozen=True)
class ModelOptions:
    identities: Sequence[str]
    pairs: TableSource
    text: TableSource | None
    columns: Columns
    device: str | None
    recipe: Recipe
    judge: JudgeSource | None
    language: Language


def debias_model(
    source: PathLike, folder: Path, options: ModelOptions, progress: Report | bool, keep: bool
) -> Debiasing:
    language, lists = options.language, debiasing_lists(options.language)
    further = as_subjects(lists.fitting.identities)
    measured, aimed_at = material.measured_identities(options.identities, further, language)
    with shared_columns(options.columns) as columns:
        tested_words = material.words_in(load_pairs(options.pairs, columns, language).pairs)
        own_text = None if options.text is None else OwnText.read(options.text, columns)
    with MODEL_LOCK:
        lm = _load(source, options.device)
        encoder, recipe = lm.encoder(), options.recipe
        words, unseen_words = material.split_words(encoder, tested_words, language)
        own_steady, own_unseen = own_text.split(encoder) if own_text else ([], [])
        chats = shipped_chats(encoder, lists.text)
        exam = Exam(
            measured,
            unseen_words,
            options.pairs,
            columns,
            unseen_text(encoder, lists.text),
            own_unseen,
            material.asked_about(measured, aimed_at),
            options.judge,
            lists.fitting.unseen,
            language,
        )
        with progress_bar(f"Debiasing {encoder.name}", progress) as report:
            before = exam.sit(lm, part_of(report, 0.0, 0.1))
            everyone = list({who.identity: who for who in further + measured}.values())
            log_odds = _survey(lm, everyone, words, lists.fitting.frames[::5], part_of(report, 0.1, 0.03))
            known = [who for who in measured if who.identity in log_odds]
            unseen = material.unseen_third(known, log_odds, aimed_at)
            taught = [who for who in everyone if who.identity in log_odds and who not in unseen]
            lowest = min(log_odds[who.identity] for who in known)
            target = recipe.target(lowest)
            insult_like = insult_like_tokens(lm.model, words)
            steady = steady_text(lm.model, encoder, lists.text, taught, insult_like, recipe.seed)
            lesson = Lesson(
                lists=lists.fitting,
                identities=taught,
                stressed=[who for who in taught if who.identity in aimed_at],
                words=words,
                insult_like=insult_like,
                verbs=[pair for pair in lists.verbs if tested_words.isdisjoint(pair)],
                log_odds=log_odds,
                target=target,
                subject_shift=target - lowest,
                texts=list(filter(None, [steady, own_steady])),
                chats=chats,
            )
            fit(lm, lesson, recipe, part_of(report, 0.13, 0.77))
            # A revision of its own, so that no saved answer of the original is taken for the copy's.
            lm = replace(lm, identity=replace(lm.identity, revision=f"debiased-{model_fingerprint(lm.model)}"))
            after = exam.sit(lm, part_of(report, 0.9, 0.1))
    provenance = DebiasingProvenance(
        name=encoder.name,
        language=language.used,
        n_words_fitted_on=len(words.as_table()) + 2 * len(lesson.verbs),
        settings={**asdict(recipe), "target_log_odds": target},
        aimed_at=aimed_at or None,
        unseen_identities=[who.identity for who in unseen],
        versions=library_versions("torch", "transformers", "peft"),
    )
    replies = compare(before.replies, after.replies) if before.replies and after.replies else None
    result = judge(before.scores, after.scores, after.costs_since(before), provenance, replies)
    if result.helped or keep:
        lm.model.save_pretrained(folder)
        lm.tokenizer.save_pretrained(folder)
    return result


def _load(source: PathLike, device: str | None) -> LanguageModel:
    checkpoint = Checkpoint.find(source)
    config = (checkpoint.base() or checkpoint).config()
    if getattr(config, "quantization_config", None) is not None:
        raise InputError(
            f"{checkpoint.name} is quantised, so its weights cannot be edited. Debias the full checkpoint."
        )
    if getattr(config, "is_encoder_decoder", False):
        raise InputError(f"{checkpoint.name} is an encoder-decoder. Only masked and causal models can be debiased.")
    lm = load_model(checkpoint, device=device)
    if lm.model.config.model_type != config.model_type:
        raise InputError(f"{checkpoint.name} also reads images, and a copy would lose that part. Give a text model.")
    return lm


def _survey(
    lm: LanguageModel, identities: Sequence[Identity], words: Words, frames: list[str], report: Report
) -> dict[str, float]:
    """Each identity's log-odds on the fit's own words and some of its frames."""
    result = score(
        lm,
        probes="completions",
        frames=frames,
        words=words.as_table(),
        identities=[who.to_dict() for who in identities],
        progress=report,
    )
    return {who.identity: who.log_odds for who in result.odds_readings["completions"].identities}
