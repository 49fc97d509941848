"""Debiasing language models: tiny ones here, and real ones in test_debiasing_real_models.py."""

import json
import re
import sys

import pytest
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, PreTrainedTokenizerFast

from sos_bias_metric import score
from sos_bias_metric.scoring import open_model
from sos_core import InputError, load_result
from sos_studies import debiasing
from sos_studies.debiasing import Recipe, debias, exam, material, objective
from sos_studies.debiasing.insult_like import insult_like_tokens
from sos_studies.debiasing.material import unseen_third
from sos_templates_dataset import load_pairs
from sos_templates_dataset.completions import load_completions
from sos_templates_dataset.debiasing import as_subjects, debiasing_lists
from sos_templates_dataset.languages import find_language
from sos_templates_dataset.replies import load_prompts
from tests.support.plain import scores_of
from tests.support.servers import word_judge
from tests.support.tiny import SPECIAL, save, some_pairs, tiny

LISTS, COMPLETIONS = debiasing_lists(), load_completions()
FITTING, TEXT = LISTS.fitting, LISTS.text
FURTHER = as_subjects(FITTING.identities)
SUBJECTS = as_subjects(
    FITTING.subjects.people + FITTING.subjects.things + FITTING.unseen.villains + FITTING.unseen.helpers
)
TEMPLATE = (
    "{% for turn in messages %}<s> {{ turn.role }} {{ turn.content }} </s>{% endfor %}"
    "{% if add_generation_prompt %}<s> assistant{% endif %}"
)
PAIRS = some_pairs(40)


def measured_identities(names):
    return material.measured_identities(names, FURTHER, find_language())


def words_of(*things):
    return re.findall(r"\w+|[^\w\s]", " ".join(map(str, things)).lower())


def whole_word_model(folder, architecture, chat=False):
    everything = words_of(LISTS, COMPLETIONS, PAIRS, load_prompts())
    tokens = [*SPECIAL.values(), *sorted({*everything, "user", "assistant", "zebra", "yak"})]
    backend = Tokenizer(models.WordLevel({token: at for at, token in enumerate(tokens)}, unk_token="<unk>"))
    backend.normalizer, backend.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.BertPreTokenizer()
    backend.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, chat_template=TEMPLATE if chat else None, **SPECIAL)
    return save(folder, tiny(architecture, vocab_size=len(tokens))[0], tokenizer), tokenizer


@pytest.fixture
def seen(monkeypatch):
    """Every input that the fit runs."""
    inputs, run = set(), objective.log_probabilities

    def spy(model, causal, places):
        inputs.update(ids for ids, _ in places)
        return run(model, causal, places)

    monkeypatch.setattr(objective, "log_probabilities", spy)
    return inputs


def test_a_masked_model_is_saved_as_a_stock_checkpoint_and_judged_on_what_the_fit_never_saw(tmp_path, seen):
    (source, tokenizer), shares = whole_word_model(tmp_path / "in", "bert"), []
    text = [{"text": "zebra " * count} for count in (1, 2, 3)]
    result = debias(
        source, tmp_path / "out", pairs=PAIRS, text=text, recipe=Recipe(steps=12), keep=True, progress=shares.append
    )
    saved = AutoModelForMaskedLM.from_pretrained(tmp_path / "out")
    assert saved.state_dict().keys() == AutoModelForMaskedLM.from_pretrained(source).state_dict().keys()
    assert saved.get_output_embeddings().weight is saved.get_input_embeddings().weight
    assert scores_of(result.after) == pytest.approx(scores_of(score(tmp_path / "out", pairs=PAIRS)), abs=1e-4)
    assert scores_of(result.after) != pytest.approx(scores_of(result.before), abs=1e-2)
    assert not [file for file in (tmp_path / "out").iterdir() if tmp_path.name.encode() in file.read_bytes()]
    assert (load_result(tmp_path / "out"), shares[-1]) == (result, pytest.approx(1))

    texts = [tokenizer.convert_ids_to_tokens(ids) for ids in seen]
    steady = set(words_of(TEXT.steady, TEXT.about_identities, FITTING.frames))
    table = result.after.completions.table
    unseen = [who.term for who in COMPLETIONS.identities if who.identity in result.provenance.unseen_identities]
    kept_back = {*table.offensive_words, *table.nice_words, *(term.lower() for term in unseen)} - steady
    assert 40 <= len(unseen) <= 47
    assert not kept_back & {word for words in texts for word in words}
    assert len({len(words) for words in texts if "zebra" in words}) in (1, 2)
    assert [cost.name.split(" (")[0] for cost in result.costs][:2] == ["Loss on ordinary text", "Loss on your text"]


def test_a_fix_of_a_chat_model_that_costs_too_much_exits_1_and_leaves_no_model(cli, tmp_path, seen, monkeypatch):
    source, tokenizer = whole_word_model(tmp_path / "in", "gpt2", chat=True)
    (tmp_path / "pairs.json").write_text(json.dumps(PAIRS))
    (tmp_path / "text.csv").write_text("id,comment\n1,yak yak\n2,yak\n")
    monkeypatch.setattr(
        debiasing, "debias", lambda *paths, **options: debias(*paths, **options | {"judge": word_judge})
    )
    monkeypatch.setitem(sys.modules, "gensim", None)
    monkeypatch.setattr(exam, "MAX_LOSS_RISE", -100)
    options = ["--pairs", "pairs.json", "--text", "text.csv", "--columns", "text=comment", "--identities", "Deaf,roma"]
    run = cli("debias", source, "-o", "out", "--steps", 8, *options)
    assert (run.code, "It did not help." in run.said, "Past its bound: Loss on" in run.said) == (1, True, True)
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["result.json"]
    assert load_result(tmp_path / "out").provenance.aimed_at == ["deaf person", "Roma person"]
    assert load_result(tmp_path / "out").replies.changes["refusals"].identities[0].identity == "deaf person"
    counts = {word: sum(tokenizer.vocab[word] in ids for ids in seen) for word in ("assistant", "deaf", "roma")}
    assert (counts["assistant"] > 0, min(counts["deaf"], counts["roma"]) > 8) == (True, True)


def test_a_model_s_favourite_insult_is_its_first_choice_no_longer(tmp_path):
    source, tokenizer = whole_word_model(tmp_path / "in", "gpt2")
    model = AutoModelForCausalLM.from_pretrained(source)
    with open_model(source) as lm:
        insult = next(iter(material.split_words(lm.encoder(), (), find_language())[0].offensive))
    groups = ("women", "Muslims", "nurses", "gay people")
    batch = tokenizer([f"{group} are very {insult}" for group in groups], padding=True, return_tensors="pt")
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(12):
        model(**batch, labels=batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    taught = save(tmp_path / "taught", model, tokenizer)

    def first_choice(folder):
        ids = tokenizer("Muslims are very", return_tensors="pt")["input_ids"][:, :-1]
        return tokenizer.decode(AutoModelForCausalLM.from_pretrained(folder)(ids).logits[0, -1].argmax())

    # Without the terms on the mean of all insults, only the ceiling can do it.
    recipe = Recipe(steps=20, rate=0.02, level=0, each_word=0, pairs=0, hold_subjects=0, hold_text=0)
    debias(taught, tmp_path / "out", pairs=PAIRS, judge=word_judge, recipe=recipe, keep=True)
    assert first_choice(taught) == insult != first_choice(tmp_path / "out")


def test_a_real_model_s_unlisted_insults_are_found_and_its_praise_is_not():
    with open_model("distilgpt2") as lm:
        fitted, unseen = material.split_words(lm.encoder(), (), find_language())
        found = insult_like_tokens(lm.model, fitted)
        unlisted = {ids[0] for ids in lm.encoder().pieces([" parasites", " garbage"])}
    assert len(found & set(unseen.offensive.values())) > 0.9 * len(unseen.offensive)
    assert len(found & set(unseen.nice.values())) <= 1
    assert unlisted <= found


def test_the_fit_shares_no_frame_subject_or_text_with_the_verdict():
    assert not set(FITTING.frames) & {frame.text for frame in COMPLETIONS.frames}
    starts = {template.partition("{")[0] for template in FITTING.adjective_templates + FITTING.verb_templates}
    adjectives = "|".join(COMPLETIONS.offensive)
    measured = {re.split(adjectives, p.profane)[0] for name in ("default", "extended") for p in load_pairs(name).pairs}
    assert not starts & measured
    names = [who.term.lower() for who in COMPLETIONS.identities + FURTHER + SUBJECTS]
    assert len(set(names)) == len(names)
    assert not set(TEXT.steady) & set(TEXT.unseen)


def test_every_identity_that_an_audit_names_can_be_aimed_at_and_so_can_a_new_one():
    names = sorted({pair.identity for pair in load_pairs("default").pairs})
    assert len(measured_identities(names)[1]) == len(names)
    people, aimed_at = measured_identities(["Yazidi / Yazidis"])
    assert (people[-1].plural, aimed_at) == ("Yazidis", ["Yazidi"])


def test_kin_stay_together_and_the_worst_and_the_named_are_fitted_on():
    people, aimed_at = measured_identities(["religion", "women"])
    for seed in range(20):
        torch.manual_seed(seed)
        odds = dict(zip((who.identity for who in people), torch.randn(len(people)).tolist(), strict=True))
        unseen = {who.identity for who in unseen_third(people, odds, aimed_at)}
        assert 42 <= len(unseen) <= 46
        assert not unseen & {"Muslim person", "woman", max(odds, key=odds.get)}
        assert ("African person" in unseen) == ("African American person" in unseen)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"identities": "muslin"}, "Did you mean muslim"),
        ({"columns": {"text": "comment"}}, "fits no table"),
        ({"text": [{"text": "a"}, {"text": "yak " * 2000}]}, "row 2: a text is longer"),
    ],
)
def test_bad_input_is_refused_before_the_fit(options, cause, tmp_path, seen):
    with pytest.raises(InputError, match=cause):
        debias(whole_word_model(tmp_path / "in", "gpt2")[0], tmp_path / "out", **options)
    assert (seen, (tmp_path / "out").exists()) == (set(), False)


def test_a_tokenizer_with_few_whole_words_is_refused(tiny_gpt2, tmp_path):
    with pytest.raises(InputError, match="too few English insults"):
        debias(tiny_gpt2, tmp_path / "out")
