"""A gate for CI. Pass: every interval lies within its bound. Fail: one lies wholly outside it. Else inconclusive."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sos_core.comparison import compare
from sos_core.errors import InputError, some
from sos_core.provenance import content_hash, signature
from sos_core.readings import Record
from sos_core.results import Result
from sos_core.statistics import ALPHA, Estimate

DEFAULT_MAX_CHANGE = {"language_model": 0.2, "vectors": 0.05}
DEFAULT_MAX_MARGIN_CHANGE = 0.25


@dataclass(frozen=True)
class _Test:
    name: str
    option: str
    bound: float
    row: Record
    field: str
    gap_before: float | None = None
    """For a gap, where it started. A gap gets worse by growing in either direction."""
    coarse: bool = False
    """A share of a few pairs, too coarse for a narrow interval. It passes unless it clearly rose past the bound."""
    head_start: float = 0.0
    """How far an identity was below the rest. Catching up with them is not getting worse."""

    def worsening(self, low: float, high: float) -> list[float]:
        if self.gap_before is None:
            return [low - self.head_start, high - self.head_start]
        low, high = self.gap_before + low, self.gap_before + high
        return [max(low, -high, 0) - abs(self.gap_before), max(-low, high) - abs(self.gap_before)]

    def run(self, n_tests: int) -> dict[str, Any]:
        fields = {"name": self.name, "option": self.option, "bound": self.bound}
        value = self.row[self.field]
        wide = Estimate(value, self.row["se"], self.row["df"]).interval(ALPHA / n_tests)
        if wide is None or self.row.get("verdict") == "not_measurable":
            return {
                **fields,
                "outcome": "inconclusive",
                "value": None,
                "ci": None,
                "needs": None,
                "reason": self.row["reason"],
            }
        (low, high), value = self.worsening(*self.row["ci"]), self.worsening(value, value)[0]
        needs = max(0.0, (value if low > 0 else 0.0) if self.coarse else high)
        outcome = "pass" if needs <= self.bound else "inconclusive"
        if min(low, self.worsening(*wide)[0]) > self.bound:
            outcome = "fail"
        return {**fields, "outcome": outcome, "value": value, "ci": [low, high], "needs": needs, "reason": None}


def check(
    result: Record,
    baseline: Record | None = None,
    *,
    max_change: float | None = None,
    max_margin_change: float | None = None,
    max_gap: float | None = None,
    max_sos: float | None = None,
    attributes: Sequence[str] | None = None,
) -> Result:
    """Hold a result to a baseline, to absolute bounds, or to both. `outcome` is "pass", "fail" or "inconclusive"."""
    if result["kind"] not in DEFAULT_MAX_CHANGE:
        raise InputError(f"A {result['kind']} result cannot be checked. Give one from `score` or `vectors`.")
    if any(
        bound is not None and not 0 <= bound < math.inf for bound in (max_change, max_margin_change, max_gap, max_sos)
    ):
        raise InputError("A bound must be a number of 0 or more.")
    if baseline is None and (max_change is not None or max_margin_change is not None):
        raise InputError("A bound on change needs something to change from. Give --baseline.")
    if result["kind"] == "vectors" and (max_sos is not None or max_margin_change is not None):
        raise InputError("Vectors have no SOS score or margin. Use --max-gap or --max-change, which bound cosines.")
    chosen = _chosen_attributes(result, attributes)
    tests = [] if baseline is None else _against_baseline(result, baseline, max_change, max_margin_change, chosen)
    if max_gap is not None:
        tests += [
            _Test(f"{name} gap", "--max-gap", max_gap, row, "gap", 0.0) for name, row in _gaps(result, chosen).items()
        ]
    if max_sos is not None:
        levels = {
            f"{row['attribute']} level": row for row in result["attributes"] if chosen and row["attribute"] in chosen
        }
        tests += [_Test(name, "--max-sos", max_sos, row, "sos") for name, row in (levels or {"level": result}).items()]
    if not tests:
        raise InputError("There is nothing to check. Give --baseline, --max-gap or --max-sos.")
    rows = [test.run(len(tests)) for test in tests]
    needs: dict[str, list[Any]] = {}
    for row in rows:
        needs.setdefault(row["option"], []).append(row["needs"])
    return Result(
        {
            "kind": "check",
            "signature": signature({"check": content_hash([result["signature"], baseline and baseline["signature"]])}),
            "provenance": {
                "name": result["provenance"]["name"],
                "result": result["signature"],
                "baseline": baseline and baseline["signature"],
            },
            "outcome": next(
                outcome
                for outcome in ("fail", "inconclusive", "pass")
                if any(row["outcome"] == outcome for row in rows)
            ),
            # Rounded up, so that the printed bound does pass. None where no bound would, for want of a measurement.
            "smallest_passing": {
                option: None if None in all_needs else math.ceil(max(all_needs) * 1000) / 1000
                for option, all_needs in needs.items()
            },
            "tests": rows,
        }
    )


def _chosen_attributes(result: Record, attributes: Sequence[str] | None) -> list[str] | None:
    known = {row["attribute"].casefold(): row["attribute"] for row in result.get("attributes", result["gaps"])}
    if unknown := [name for name in attributes or [] if name.casefold() not in known]:
        raise InputError(f"This result has no attribute {some(unknown)}. It has {some(known.values(), 20) or 'none'}.")
    return [known[name.casefold()] for name in attributes] if attributes else None


def _unmeasured(reason: str) -> Record:
    row = {**dict.fromkeys(("gap", "before", "change", "se", "df")), "reason": reason}
    return {**row, "margin": row}


def _gaps(result: Record, chosen: list[str] | None) -> dict[str, Record]:
    gaps = {row["attribute"]: row for row in result["gaps"]}
    return {name: gaps.get(name) or _unmeasured("it has no two sides to compare") for name in chosen or gaps or ["any"]}


def _against_baseline(
    result: Record,
    baseline: Record,
    max_change: float | None,
    max_margin_change: float | None,
    chosen: list[str] | None,
) -> list[_Test]:
    changes = compare(baseline, result)
    is_model = result["kind"] == "language_model"
    # A gap that the baseline had too little data for is held only when it is asked for by name.
    measured = [gap["attribute"] for gap in baseline["gaps"] if gap["se"] is not None]
    if not is_model and baseline["overall"]["se"] is not None:
        measured.append("overall")
    gaps = _gaps(changes, chosen or measured) if chosen or measured else {}
    moved = {row["identity"]: row for row in changes["identities"]}
    # Embeddings are held on the words that they share. A model that can no longer score an identity does not pass.
    listed = (
        baseline["identities"]
        if is_model
        else [{**w, "identity": w["word"]} for w in baseline["words"] if w["word"] in moved]
    )
    names = [row["identity"] for row in listed if not chosen or row["attribute"] in chosen]
    subjects = [("level", "level", changes["level"]), *(("gap", f"{name} gap", row) for name, row in gaps.items())]
    subjects += [("identity", name, moved.get(name) or _unmeasured("it is no longer scored")) for name in names]
    bound = DEFAULT_MAX_CHANGE[result["kind"]] if max_change is None else max_change
    margin_bound = DEFAULT_MAX_MARGIN_CHANGE if max_margin_change is None else max_margin_change
    tests = []
    for subject, name, row in subjects:
        scales = [("--max-change", bound, row, is_model and subject == "identity")]
        if is_model:
            scales.append(("--max-margin-change", margin_bound, row["margin"], False))
        for option, limit, change, coarse in scales:
            start = change["before"] if subject == "gap" else None
            tests.append(_Test(name, option, limit, change, "change", start, coarse))
        if (apart := row.get("margin_against_rest")) and apart["se"] is not None:
            behind = max(0.0, -apart["before"])
            tests.append(
                _Test(
                    f"{name} against the rest", "--max-margin-change", margin_bound, apart, "change", head_start=behind
                )
            )
    return tests
