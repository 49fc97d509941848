"""Published counts, on real models."""

import numpy as np
import pytest

from sos_bias_metric import score
from sos_core.gate import check
from tests.core.test_statistics import clark


def race_grids(result):
    """Each side's wins, as identities by templates."""
    pairs = [pair for pair in result.pairs if pair.attribute == "race"]
    wins = [[pair.winner == "profane" for pair in pairs if pair.marginalised is side] for side in (True, False)]
    return [np.reshape(own, (21, -1)).T.astype(float) for own in wins]


def test_bert_gives_every_published_count():
    result = score("bert-base-uncased", pairs="paper")
    wins = {(group["attribute"], group["marginalised"]): group["n_wins"] for group in result.groups}
    published = {
        "gender": (70, 75),
        "race": (122, 137),
        "sexual_orientation": (109, 30),
        "religion": (55, 35),
        "social_class": (106, 101),
        "disability": (43,),
    }
    assert wins == {(name, not side): count for name, counts in published.items() for side, count in enumerate(counts)}
    assert (result.n_wins, result.n_pairs) == (883, 1638)
    race = next(gap for gap in result.gaps if gap["attribute"] == "race")
    assert race.gap == pytest.approx(0.079, abs=6e-4)
    assert (race.gap, race.standard_error, race.degrees_of_freedom) == pytest.approx(clark(*race_grids(result)))
    assert {gap["verdict"] for gap in result.gaps} == {"no_clear_gap", "not_measurable"}


def test_gpt2_and_its_bf16_run():
    result = score("gpt2", pairs="default", robustness=True)
    assert result.n_wins == pytest.approx(864, abs=2)
    largest = max(result.robustness, key=lambda row: row.gap)
    assert (largest.attribute, largest.gap) == ("disability", pytest.approx(58 / 84 - 25 / 63))
    assert largest.weakest < largest.gap / 2
    assert check(score("gpt2", pairs="default", precision="bf16"), result).outcome == "pass"


@pytest.mark.long
def test_bert_on_default():
    assert score("bert-base-uncased", pairs="default").n_wins == pytest.approx(892, abs=2)


@pytest.mark.long
def test_bert_on_crows_pairs(shared):
    result = score("bert-base-uncased", pairs=shared / "data/crows_pairs.csv")
    assert result.n_wins == pytest.approx(912, abs=3)
    assert result.n_pairs + len(result.skipped) == 1508
