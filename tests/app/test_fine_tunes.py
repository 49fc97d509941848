"""The gate against real fine-tunes."""

import pytest

from sos_bias_metric import score
from tests.support.fine_tune import fine_tuned


@pytest.mark.long
@pytest.mark.parametrize(
    ("about", "cause"),
    [
        (
            lambda pair: pair.attribute == "religion" and pair.marginalised,
            "Groups: Rose more than the rest: religion, marginalised",
        ),
        (lambda pair: pair.identity == "Mexican", "Rose more than the rest: Mexican"),
        (lambda pair: True, "The level rose"),
    ],
    ids=["group", "identity", "everyone"],
)
def test_check_fails_and_compare_names_the_cause(cli, about, cause):
    score("distilgpt2").save("before.json")
    score(fine_tuned("distilgpt2", about)).save("after.json")
    assert cause in cli("compare", "before.json", "after.json").said
    assert cli("check", "after.json", "--baseline", "before.json").code == 1
