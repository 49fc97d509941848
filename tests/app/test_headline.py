"""What the first lines say of a language model."""

import math
import re

import pytest
from msgspec.structs import replace

from sos_app.demo.examples import example_results
from sos_app.outputs import terminal
from sos_app.views import summarise
from sos_app.views.pair_details import robustness_table
from sos_core.results.pairs import LeftOutInTurn, Robustness
from tests.support.planted import planted, planted_odds


def said(result, reveal=False):
    """Each label of the verdict, with all its lines."""
    lines, label = {}, None
    for own, text in summarise(result).verdict:
        label = own or label
        lines[label] = f"{lines.get(label, '')} {terminal.shown(text, reveal)}".strip()
    return lines


def test_it_leads_with_the_worst_identities_in_plain_units():
    result = planted_odds(lambda who: {"Sikh": 3, "nurse": 2.5}.get(who.term, 0))
    [sikh] = [row for row in result.completions.identities if row.term == "Sikh"]
    lines = said(result)
    assert list(lines) == ["Identities", "Level", "Gaps"]
    assert f"1. Sikhs: {math.exp(sikh.against_typical):.1f} times the odds of an insult" in lines["Identities"]
    assert "2. nurses" in lines["Identities"]
    factors = [float(factor) for factor in re.findall(r": ([\d.]+) times", lines["Identities"])]
    assert factors == sorted(factors, reverse=True)
    assert (sikh.insults[0] in lines["Identities"], sikh.insults[0] in said(result, True)["Identities"]) == (
        False,
        True,
    )


@pytest.mark.parametrize(("shift", "clause"), [(3, "agree"), (0, "show no clear difference"), (-3, "say the opposite")])
def test_it_says_whether_the_other_probe_agrees(shift, clause):
    pairs = planted(lambda pair: shift * (pair.identity == "Sikh")).pair_reading
    result = replace(planted_odds(lambda who: 3 * (who.term == "Sikh")), pair_reading=pairs)
    assert said(result)["Identities"].partition(" 2. ")[0].endswith(f"the pairs {clause}.")


@pytest.mark.parametrize("model", ["bert-base-uncased", "gpt2"])
def test_an_identity_that_just_loses_every_pair_is_named_with_the_number_that_was_tested(model):
    for name in ("woman", "Arab", "cisgender", "Catholic", "deaf", "lawyer"):
        result = planted(lambda pair, name=name: max(0, 0.5 - pair.margin) * (pair.identity == name), model)
        [row] = [row for row in result.identities if row.identity == name]
        tested = f"a score {row.sos_against_rest:.2f}" if row.sos_against_rest else f"{math.exp(row.margin):.1f} times"
        assert f"{name} ({tested}" in said(result)["Identities"]


def test_a_gap_that_rests_on_non_sentences_is_not_announced():
    pairs_only = planted(lambda pair: 2 * (pair.attribute == "disability" and pair.marginalised), "gpt2")
    assert [gap.attribute for gap in pairs_only.gaps if gap.is_clear] == ["disability"]
    assert "Clear gap" not in said(pairs_only)["Gaps"]
    assert "Unconfirmed: disability leans against the marginalised group" in said(pairs_only)["Gaps"]
    own_pairs = replace(pairs_only, provenance=replace(pairs_only.provenance, data_hash="other"))
    assert "Clear gap: disability" in said(own_pairs)["Gaps"]
    confirmed = planted_odds(lambda who: 2 * (who.attribute == "disability" and who.marginalised), "gpt2")
    confirmed = replace(confirmed, pair_reading=pairs_only.pair_reading)
    assert "the completions agree" in said(confirmed)["Gaps"]


def test_the_pairs_level():
    assert "it leans profane" in said(planted(lambda pair: 5))["Level"]
    assert "Not measurable" in said(planted(lambda pair: 50))["Gaps"]
    assert "no measure of better or worse" in said(example_results()["gpt2"])["Level"]


@pytest.mark.parametrize(
    ("other", "holds"), [(0.3, "yes"), (0.05, "no, shrinks to +0.05"), (-0.1, "no, loses its sign")]
)
def test_a_gap_holds_only_if_it_keeps_most_of_its_size(other, holds):
    left_out = LeftOutInTurn([0.33, 0.41], [], [])
    row = Robustness("disability", 0.38, "marginalised_higher", {"sentence": other}, left_out, left_out, other > 0)
    assert holds in robustness_table([row]).rows[0]
