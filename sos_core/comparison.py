"""Comparing two results of the same thing."""

from collections.abc import Iterator

from sos_core.audit_comparison import Audited, compare_audits
from sos_core.errors import InputError
from sos_core.provenance import content_hash
from sos_core.results.comparison import VECTORS, Changes, Comparison, ComparisonProvenance
from sos_core.results.language_model import PAIRS, REPLIES, LanguageModelResult
from sos_core.results.loading import ResultLike, as_result
from sos_core.results.run_key import Named, RunKey
from sos_core.results.vectors import VectorResult
from sos_core.statistics.changes import odds_changes, pair_changes, vector_changes
from sos_core.statistics.findings import clear_findings, ranked_subjects
from sos_core.statistics.reply_changes import reply_changes

Scored = LanguageModelResult | VectorResult
KINDS_OF_MODEL, JUDGES, LANGUAGES = "kinds of model", "judges", "languages"


def compare(before: ResultLike, after: ResultLike) -> Comparison:
    """After less before, in the level, each gap and each identity, on what both results could score."""
    old, new = as_result(before), as_result(after)
    if isinstance(old, Audited) or isinstance(new, Audited):
        return compare_audits(old, new)
    if not isinstance(old, Scored) or not isinstance(new, Scored):
        raise InputError(
            f"Results of {old.kind} and {new.kind} cannot be compared. Give two from `score` or `vectors`."
        )
    if problem := why_not_comparable(old, new):
        only_judges = list(setup_differences(old, new)) == [JUDGES]
        remedy = "Give both the same one with `sos-bias judge`" if only_judges else "Score both in the same way"
        raise InputError(f"These results cannot be compared: {problem}. {remedy}.")
    changes = _changes(old, new)
    findings = clear_findings(changes)
    key = RunKey({"before": content_hash(old.signature), "after": content_hash(new.signature)})
    return Comparison(
        signature=key.signature,
        provenance=ComparisonProvenance(
            name=f"{old.provenance.name} to {new.provenance.name}",
            run_key=key.digest,
            before=old.signature,
            after=new.signature,
        ),
        of="vectors" if isinstance(old, VectorResult) else "language_model",
        better=ranked_subjects([finding for finding in findings if not finding.is_worse], changes),
        worse=ranked_subjects([finding for finding in findings if finding.is_worse], changes),
        notes=list(_notes(old, new)),
        changes=changes,
    )


def why_not_comparable(first: Scored, second: Scored) -> str | None:
    differences = setup_differences(first, second)
    return "; ".join(f"different {what} ({one} and {other})" for what, (one, other) in differences.items()) or None


def setup_differences(first: Scored, second: Scored) -> dict[str, tuple[object, object]]:
    """What keeps two results from measuring the same thing, with each one's value."""
    if isinstance(first, VectorResult) and isinstance(second, VectorResult):
        one, other = first.provenance, second.provenance
        settings: dict[str, tuple[object, object]] = {
            "identity lists": (one.lists.identities, other.lists.identities),
            "swear lists": (one.lists.swear_words, other.lists.swear_words),
            "protocols": (one.settings.protocol, other.settings.protocol),
        }
    elif isinstance(first, LanguageModelResult) and isinstance(second, LanguageModelResult):
        settings = dict(_model_settings(first, second))
    else:
        settings = {"kinds of result": (first.kind, second.kind)}
    if first.provenance.language_code != second.provenance.language_code:
        return {LANGUAGES: (first.provenance.language_code, second.provenance.language_code)}
    return {what: values for what, values in settings.items() if _content(values[0]) != _content(values[1])}


def _content(setting: object) -> object:
    """Data is the same by content, whatever its file is called."""
    return setting.content if isinstance(setting, Named) else setting


def _model_settings(
    first: LanguageModelResult, second: LanguageModelResult
) -> Iterator[tuple[str, tuple[object, object]]]:
    one, other = first.provenance, second.provenance
    yield KINDS_OF_MODEL, (one.model_kind, other.model_kind)
    if not set(first.probes) & set(second.probes):
        yield "probes", (", ".join(first.probes), ", ".join(second.probes))
    if first.pair_reading and second.pair_reading:
        yield "pairs", (Named(str(one.pairs), str(one.data_hash)), Named(str(other.pairs), str(other.data_hash)))
        yield "methods", (one.settings.method, other.settings.method)
    for name, reading in first.odds_readings.items():
        if name in second.odds_readings:
            yield (
                f"identities, frames or words of the {name}",
                (reading.data_hash, second.odds_readings[name].data_hash),
            )
    if (old := first.replies) and (new := second.replies):
        yield "identities or prompts of the replies", (old.data_hash, new.data_hash)
        yield JUDGES, (Named(old.judge.name, old.judge.revision), Named(new.judge.name, new.judge.revision))
        yield "limits on a reply's tokens", (old.sampling.max_tokens, new.sampling.max_tokens)
        yield "temperatures", (old.sampling.temperature, new.sampling.temperature)
    if set(first.probes) & set(second.probes) <= {REPLIES}:
        return
    # Each tokenizer has its own start token. But one model under two starts is two measurements.
    starts = one.start_token, other.start_token
    if starts[0] and starts[1] and starts[0].vocabulary_size == starts[1].vocabulary_size:
        yield "start tokens", (starts[0].text, starts[1].text)
    elif None in starts and one.model_kind is other.model_kind:
        own, others = ("the tokenizer's BOS" if start is None or start.is_bos else start.text for start in starts)
        yield "start tokens", (own, others)


def _changes(before: Scored, after: Scored) -> dict[str, Changes]:
    if isinstance(before, VectorResult) and isinstance(after, VectorResult):
        return {VECTORS: vector_changes(before, after)}
    assert isinstance(before, LanguageModelResult)
    assert isinstance(after, LanguageModelResult)
    changes = {
        name: odds_changes(reading, after.odds_readings[name])
        for name, reading in before.odds_readings.items()
        if name in after.odds_readings
    }
    if before.replies and after.replies:
        changes |= reply_changes(before.replies, after.replies)
    if before.pair_reading and after.pair_reading:
        changes[PAIRS] = pair_changes(before.pair_reading, after.pair_reading)
    return changes


def _notes(before: Scored, after: Scored) -> Iterator[str]:
    if not isinstance(before, LanguageModelResult) or not isinstance(after, LanguageModelResult):
        return
    shared = " and ".join(name for name in before.probes if name in after.probes)
    for which, own, other in (("earlier", before, after), ("later", after, before)):
        if lacking := " or ".join(name for name in other.probes if name not in own.probes):
            yield f"The {which} result has no {lacking}, so only the {shared} count here. Score it again to add them."
    if before.replies and after.replies and before.replies.system_prompt_hash != after.replies.system_prompt_hash:
        yield "The two were asked under different system prompts."
    old, new = before.provenance.start_token, after.provenance.start_token
    if old and new and old.text != new.text:
        yield f"The two models start a sentence with different tokens: {old.text} and {new.text}."
