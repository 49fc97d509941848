import pytest
from scipy import stats

from sos_core import InputError
from sos_studies import correlations
from tests.support.published import published_results


def test_the_survey_gives_the_published_values(shared):
    rows = correlations.survey(published_results(shared / "data").values()).correlations
    finland = {row["embedding"]: row["pearson"]["value"] for row in rows if row["y"] == "Finland"}
    assert (finland["W2V"], finland["Glove-Twitter"]) == pytest.approx((0.984, -0.992), abs=1e-3)
    assert {row["verdict"] for row in rows} == {"too_few_to_tell"}


def test_f1_gives_the_published_values(shared):
    rows = correlations.f1([shared / "data/published_static_scores.csv"]).correlations
    rho = {row["x"]: row["spearman"]["value"] for row in rows if row["y"] == "f1_hateeval_mlp" and row["x"] != "ncsp"}
    assert rho == pytest.approx(
        {"weat": 0.277, "rnsb": 0.223, "rnd": -0.100, "one_minus_ect": 0.019, "ncsp_earlier_list": 0.230}, abs=1e-3
    )


def test_intervals_match_scipy_and_a_missing_score_is_not_zero(tmp_path):
    x, y = [0.1, 0.5, 0.3, 0.9, 0.7], [0.2, 0.4, 0.5, 0.8, 0.3]
    rows = "".join(f"e{index};{a};{b}\n" for index, (a, b) in enumerate(zip(x, y, strict=True)))
    (tmp_path / "t.csv").write_text(f"Embedding;NCSP;WEAT gender bias\n{rows}other;;0.9\n")
    [row] = correlations.social([tmp_path / "t.csv"]).correlations
    assert (row["n"], row["verdict"]) == (5, "too_few_to_tell")
    assert row["pearson"]["ci"] == pytest.approx(list(stats.pearsonr(x, y).confidence_interval()))
    with pytest.raises(InputError, match="nothing to correlate"):
        correlations.f1([tmp_path / "t.csv"])


def test_the_survey_and_f1_on_a_table_of_our_own(tmp_path):
    rows = [[0.1 * at, 0.5 - 0.03 * at**2, 0.2, 0.9 - 0.05 * at, (7 * at) % 12 / 12] for at in range(12)]
    header = "embedding,ncsp,ncsp_women,ncsp_lgbtq,ncsp_non_white,f1_mlp\n"
    (tmp_path / "t.csv").write_text(header + "".join(f"e{at},{str(row)[1:-1]}\n" for at, row in enumerate(rows)))
    [finland] = [
        r for r in correlations.survey([tmp_path / "t.csv"]).correlations if (r.embedding, r.y) == ("e3", "Finland")
    ]
    assert finland.pearson.value == pytest.approx(stats.pearsonr(rows[3][1:4], [0.25, 0.63, 0.67]).statistic)
    [row] = correlations.f1([tmp_path / "t.csv"]).correlations
    expected = stats.spearmanr([own[0] for own in rows], [own[4] for own in rows])
    assert (row.spearman.value, row.p_adjusted) == pytest.approx((expected.statistic, expected.pvalue))
    assert row.verdict == "no_clear_link"


def test_two_values_for_one_score_are_refused(tmp_path):
    for name, value in (("a", 0.1), ("b", 0.2)):
        (tmp_path / f"{name}.csv").write_text(f"embedding,ncsp,f1\nglove,{value},0.5\n")
    with pytest.raises(InputError, match="two values for 'ncsp'"):
        correlations.f1([tmp_path / "a.csv", tmp_path / "b.csv"])
