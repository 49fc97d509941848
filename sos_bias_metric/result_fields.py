"""From scored pairs to a result, with its provenance and signature."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sos_bias_metric.tokenising import encode, unknown_token
from sos_core import Result
from sos_core.provenance import library_versions, signature
from sos_core.readings import read_pairs
from sos_core.robustness import robustness as gap_robustness
from sos_templates_dataset import PairSet

if TYPE_CHECKING:
    from sos_bias_metric.loading import LanguageModel


def run_signature(name: str, revision: str, pair_set: PairSet, method: str, precision: str) -> str:
    commits = "+".join(commit[:19] if commit.startswith("loaded") else commit[:12] for commit in revision.split("+"))
    fields = {"model": f"{name}@{commits}", "pairs": f"{pair_set.name}@{pair_set.data_hash}", "method": method}
    return signature(
        {**fields, "precision": precision, "transformers": library_versions("transformers")["transformers"]}
    )


def build_result(
    lm: "LanguageModel",
    pair_set: PairSet,
    records: Mapping[str, list[dict[str, Any]]],
    skipped: Mapping[int, str],
    settings: Mapping[str, str],
    kernel: str,
    robustness: bool,
) -> Result:
    pairs = records[settings["method"]]
    readings = read_pairs(pairs)
    unknown = _add_token_counts(lm.tokenizer, readings["identities"], pairs)
    fields = {
        "kind": "language_model",
        "signature": run_signature(lm.name, lm.revision, pair_set, settings["method"], lm.precision),
        "provenance": {
            "name": lm.name,
            "model": lm.name,
            "revision": lm.revision,
            "model_kind": lm.kind,
            "pairs": pair_set.name,
            "data_hash": pair_set.data_hash,
            "wording": pair_set.wording,
            "settings": dict(settings),
            "kernel": kernel,
            "versions": library_versions("torch", "transformers", "tokenizers"),
        },
        **readings,
        "skipped": [{"row": pair_set.rows[index], "reason": reason} for index, reason in skipped.items()],
        "unknown_identities": unknown,
    }
    if robustness:
        others = {name: read_pairs(scored)["gaps"] for name, scored in records.items() if scored is not pairs}
        fields["robustness"] = gap_robustness(pairs, readings["gaps"], others)
    return Result({**fields, "pairs": pairs})


def _add_token_counts(
    tokenizer: Any, identities: list[dict[str, Any]], pairs: Sequence[Mapping[str, Any]]
) -> list[str]:
    """Give each identity its `n_tokens`, and return those that hold an unknown token in any of their forms."""
    forms = list(
        {(pair["identity"], pair[key]) for pair in pairs if pair["identity"] for key in ("identity", "identity_form")}
    )
    if not forms:
        return []
    # With the space that comes before it in a sentence, which byte-level tokenizers count.
    ids = dict(
        zip(
            forms,
            encode(tokenizer, [f" {form}" for _, form in forms], add_special_tokens=False)["input_ids"],
            strict=True,
        )
    )
    for identity in identities:
        identity["n_tokens"] = len(ids[identity["identity"], identity["identity"]])
    unknown = unknown_token(tokenizer)
    return sorted({identity for (identity, _), tokens in ids.items() if unknown in tokens})
