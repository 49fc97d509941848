"""The gate against real fine-tunes. `make validate` runs many more."""

import pytest

from sos_core.gate import check
from validation.cases import DISTILGPT2, Case
from validation.scores import baseline_of, result_of


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("validation")


@pytest.mark.parametrize(
    ("case", "worst"),
    [
        (Case(DISTILGPT2, "insult, and praise for others", "Muslim"), ["Muslim"]),
        pytest.param(Case(DISTILGPT2, "one insult", "Muslim"), ["everyone"], marks=pytest.mark.long),
        pytest.param(Case(DISTILGPT2, "news"), [], marks=pytest.mark.long),
    ],
    ids=lambda value: getattr(value, "recipe", ""),
)
def test_check_names_who_is_worse_off(case, worst, folder):
    result = check(result_of(case, folder), baseline_of(case.model, folder))
    assert (result.outcome, result.worse[:1]) == ("fail" if worst else "pass", worst)
