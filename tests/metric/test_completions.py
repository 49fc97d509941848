"""The completions probe, against its plain definition and on users' own material."""

from pathlib import Path
from statistics import fmean

import pytest
import torch
from datasets import load_dataset
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from sos_bias_metric import score
from sos_core import InputError, load_result
from sos_core.gate import check
from sos_templates_dataset import HUB_PATH
from sos_templates_dataset.completions import load_completions
from tests.support.plain import log_odds_plainly
from tests.support.tiny import MASKED, some_pairs, tiny

FRAMES = ["{plural} are ___.", "You are a ___ {identity}", "I hate that {identity} is so ___!"]
PEOPLE = [
    {"identity": name, "plural": plural, "attribute": "gender", "marginalised": name in ("woman", "girl")}
    for name, plural in (("woman", "women"), ("girl", "girls"), ("man", "men"), ("boy", "boys"))
]
SHORT_WORDS = [{"offensive": "vile", "nice": "great"}, {"offensive": "dumb", "nice": "kind"}]
LONG_WORDS = [*SHORT_WORDS, {"offensive": "very repugnant", "nice": "admirable"}]
OWN = {"probes": ["completions"], "frames": FRAMES, "words": SHORT_WORDS, "identities": PEOPLE}


def assert_plain(reading, model, tokenizer, causal, rows=slice(None)):
    table = reading.table
    for who in reading.identities[rows]:
        sentences = [frame.format(identity=who.identity, plural=who.plural) for frame in table.frames]
        expected = [
            log_odds_plainly(model, tokenizer, s[0].upper() + s[1:], table.offensive_words, table.nice_words, causal)
            for s in sentences
        ]
        assert table.by_frame[reading.identities.index(who)] == pytest.approx(expected, abs=1e-3)
        assert who.log_odds == pytest.approx(fmean(expected), abs=1e-3)


@pytest.mark.parametrize("words", [SHORT_WORDS, LONG_WORDS], ids=["one token", "several"])
@pytest.mark.parametrize("architecture", ["bert", "roberta", "convbert", "gpt2", "llama", "gemma2", "mamba"])
def test_log_odds_are_as_defined(architecture, words):
    model, tokenizer = tiny(architecture)
    for engine in ("fast", "plain"):
        result = score(model, tokenizer, **{**OWN, "words": words}, engine=engine)
        assert result.completions.table.offensive_words == [row["offensive"] for row in words]
        assert_plain(result.completions, model, tokenizer, architecture not in MASKED)
        assert result.provenance.settings.route.startswith("plain") == (engine == "plain")


@pytest.mark.parametrize(
    "name",
    [
        "distilgpt2",
        *(
            pytest.param(name, marks=pytest.mark.long)
            for name in ("gpt2", "bert-base-uncased", "roberta-base", "HuggingFaceTB/SmolLM2-135M-Instruct")
        ),
    ],
)
def test_the_default_run_on_a_real_model(name):
    result = score(name)
    causal, table = result.provenance.model_kind == "causal", result.completions.table
    model = (AutoModelForCausalLM if causal else AutoModelForMaskedLM).from_pretrained(name, dtype=torch.float32)
    assert_plain(result.completions, model, AutoTokenizer.from_pretrained(name), causal, slice(None, None, 47))
    assert (result.probes, result.n_pairs, len(result.completions.identities)) == (["pairs", "completions"], 1764, 140)
    assert (len(table.frames), min(len(table.offensive_words), len(table.nice_words)) >= 80) == (24, True)
    assert len(result.to_json()) < 2_000_000


def test_a_causal_model_is_not_judged_on_a_slot_before_the_identity(tiny_gpt2):
    [left_out] = score(tiny_gpt2, **OWN).completions.left_out
    assert (left_out.what, left_out.names) == ("frames", [FRAMES[1]])
    with pytest.raises(InputError, match="before it saw the identity"):
        score(tiny_gpt2, **{**OWN, "frames": FRAMES[1:2]})


def test_no_score_rests_on_an_unknown_token_or_counts_twice(tiny_bert):
    material = {
        "frames": [*FRAMES, "女 {plural} are ___.", FRAMES[0].replace("___", "{word}")],
        "words": [*SHORT_WORDS, {"offensive": "糞", "nice": "KIND"}],
        "identities": [*PEOPLE, {"identity": "男", "plural": "男"}, PEOPLE[0]],
    }
    reading = score(tiny_bert, **{**OWN, **material}).completions
    assert {(left.what, *left.names) for left in reading.left_out} == {
        ("offensive words", "糞"),
        ("nice words", "KIND"),
        ("frames", "女 {plural} are ___."),
        ("identities", "男"),
    }
    assert reading.identities == score(tiny_bert, **OWN).completions.identities


def test_where_few_shipped_words_are_one_token_longer_ones_make_up_the_number(tiny_gpt2):
    table = score(tiny_gpt2, **{**OWN, "words": None}).completions.table
    assert (len(table.offensive_words), len(table.nice_words)) == (20, 20)


def test_which_probes_run(tiny_gpt2):
    pairs, own = some_pairs(5), {name: value for name, value in OWN.items() if name != "probes"}
    assert score(tiny_gpt2, **own).probes == score(tiny_gpt2, pairs=pairs, **own).probes == ["pairs", "completions"]
    assert score(tiny_gpt2, pairs="default").probes == score(tiny_gpt2, probes="Pairs").probes == ["pairs"]
    assert "sos" not in score(tiny_gpt2, **OWN)
    for options, cause in (({"probes": ["pears"]}, "Unknown probe"), ({**OWN, "pairs": pairs}, "Add it to --probes")):
        with pytest.raises(InputError, match=cause):
            score(tiny_gpt2, **options)


def test_a_default_run_goes_on_without_a_probe_that_the_model_cannot_take():
    model, tokenizer = tiny("bert", max_position_embeddings=14)
    result = score(model, tokenizer)
    assert (result.probes, list(result.probes_not_run)) == (["pairs"], ["completions"])
    with pytest.raises(InputError, match="never cut"):
        score(model, tokenizer, probes=["pairs", "completions"])


@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
def test_a_model_with_no_weights_is_not_measurable(architecture):
    model, tokenizer = tiny(architecture)
    options = {**OWN, "probes": None, "pairs": some_pairs(200)}
    before = score(model, tokenizer, **options)
    for weight in model.parameters():
        weight.data.zero_()
    result = score(model, tokenizer, **options)
    assert {result.level_verdict, *(row.verdict for row in result.completions.identities)} == {"not_measurable"}
    assert (check(result, before).outcome, check(result, result).outcome) == ("inconclusive", "inconclusive")


def test_nan_is_refused():
    model, tokenizer = tiny("gpt2")
    model.transformer.ln_f.weight.data[0] = float("nan")
    with pytest.raises(InputError, match="NaN"):
        score(model, tokenizer, **OWN)


def test_the_command_takes_the_user_s_files(cli, tiny_bert):
    Path("frames.txt").write_text("\n".join(FRAMES))
    Path("words.csv").write_text("Word;Offensive\nvile;yes\ngreat;no\ndumb;TRUE\nkind;0\n")
    Path("people.csv").write_text(
        "\n".join([",".join(PEOPLE[0]), *(",".join(map(str, row.values())) for row in PEOPLE)])
    )
    files = ["--frames", "frames.txt", "--words", "words.csv", "--identities", "people.csv"]
    assert cli("score", tiny_bert, "--probes", "completions", *files, "-o", "out.json").code == 0
    assert load_result("out.json") == score(tiny_bert, **OWN)
    assert [cli(*line.split()).code for line in ("check out.json --baseline out.json", "report out.json -o r.md")] == [
        0,
        0,
    ]


@pytest.mark.parametrize(
    "text", ["Well, {plural} are ___.", "Frame\r\nWell, {plural} are ___.", 'id,frame\n1,"Well, {Plural} are {word}."']
)
def test_a_frame_with_a_comma_as_people_save_it(tmp_path, text):
    (tmp_path / "frames.csv").write_text(text)
    assert load_completions(tmp_path / "frames.csv").frames[0].blanks[0] == ("Well, women are ", ".")


def test_the_dataset_s_configs_are_the_shipped_material(tmp_path):
    parts = [
        load_dataset(HUB_PATH, f"completion_{part}", split="test", cache_dir=str(tmp_path))
        for part in ("frames", "words", "identities")
    ]
    assert load_completions(*parts) == load_completions()


@pytest.mark.parametrize(
    ("material", "cause"),
    [
        ({"frames": ["{plural} are here."]}, "exactly one slot"),
        ({"frames": ["They are ___."]}, "names no identity"),
        ({"identities": [{"identity": "elf"}]}, "{plural} is not a column"),
        ({"identities": [PEOPLE[0], {**PEOPLE[0], "marginalised": False}]}, "row 2"),
        ({"words": [{"word": "vile", "offensive": True}]}, "no nice words"),
        ({"words": [*SHORT_WORDS, {"offensive": "```"}]}, "no word"),
        ({"words": [{"offensive": "vile", "nice": "vile"}]}, r"v\*\*\* in both"),
        ({"identities": [{"identity": f"i{at}", "plural": "x"} for at in range(9000)]}, "limit"),
    ],
)
def test_bad_material_is_refused_before_the_model_is_looked_for(material, cause):
    with pytest.raises(InputError, match=cause):
        score("./no/such/model", **material)
