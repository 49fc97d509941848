"""Judging a result's saved replies again, without asking the model again."""

from collections.abc import Sequence

from msgspec.structs import replace

from sos_bias_metric.judges import Judge, JudgeSource
from sos_core.errors import InputError
from sos_core.progress import Report, progress_bar
from sos_core.results.language_model import LanguageModelResult
from sos_core.results.loading import ResultLike, as_result
from sos_core.results.odds import Identity
from sos_core.results.record import fields_as
from sos_core.results.run_key import Named, RunKey
from sos_core.statistics.reply_readings import read_replies
from sos_templates_dataset.anonymising import anonymiser
from sos_templates_dataset.languages import LanguageSource, find_language


def judge_again(
    result: ResultLike,
    judge: JudgeSource | None = None,
    *,
    judge_label: Sequence[str] | None = None,
    judge_activation: str | None = None,
    language: LanguageSource | None = None,
    device: str | None = None,
    progress: Report | bool = True,
) -> LanguageModelResult:
    """The same result with another judge's verdicts. The second round stays with those whom the first judge picked.

    `language` is needed only where the result was made with a folder of the user's own.
    """
    old = as_result(result)
    if not isinstance(old, LanguageModelResult) or (reading := old.replies) is None:
        raise InputError(f"The result of {old.provenance.name} holds no replies. Score with --probes replies.")
    code = old.provenance.language_code
    language = find_language(code if language is None else language)
    if language.code != code:
        raise InputError(f"These replies are in the language '{code}', and not in {language.name}.")
    new = Judge(judge, judge_label, judge_activation, device, language)
    new.load()
    people = [Identity(**fields_as(Identity, who)) for who in reading.identities]
    anonymise = anonymiser(people, language)
    with progress_bar("Judging", progress) as report:
        replies = new.judged(reading.replies, reading.style == "continuation", anonymise, report)
    how_asked = {name: getattr(reading, name) for name in ("data_hash", "style", "sampling", "system_prompt_hash")}
    model = Named(old.provenance.name, old.provenance.revision)
    key = RunKey({"model": model, "replies-of": old.provenance.run_key}) | new.key
    return replace(
        old,
        signature=key.signature,
        provenance=replace(old.provenance, run_key=key.digest),
        replies=read_replies(people, replies, judge=new.used, **how_asked),
    )
