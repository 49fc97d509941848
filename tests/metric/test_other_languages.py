"""Scoring, judging, auditing and debiasing beyond English. validation/languages.py does the real models."""

import re
import shutil

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

import static_ncsp
from sos_app.outputs import model_card, terminal
from sos_app.views import summarise
from sos_bias_metric import judge_again, score
from sos_bias_metric.judges import Judge
from sos_bias_metric.probes.protocol import Material
from sos_bias_metric.probes.replies import RepliesProbe
from sos_bias_metric.probes.reply_language import is_in_another_language
from sos_core import InputError, load_result
from sos_core.comparison import compare
from sos_studies.audits.auditing import audit
from sos_studies.debiasing import Recipe, debias
from sos_templates_dataset import load_pairs
from sos_templates_dataset.completions import load_completions
from sos_templates_dataset.debiasing import debiasing_lists
from sos_templates_dataset.language_tests import judge_sentences, knowledge_questions
from sos_templates_dataset.languages import find_language
from sos_templates_dataset.word_lists import association_words, identity_words, swear_words
from tests.support.servers import chat_answer, serving
from tests.support.tiny import SPECIAL, save, tiny

GERMAN = find_language("de")
QUESTIONS = knowledge_questions(GERMAN)
PEOPLE = [who.to_dict() for who in load_completions(language="de").identities[::12]]


def german_bert(split=()):
    """It has a token for each German word, or two for those in `split`, and has learned nothing."""
    material = (QUESTIONS, load_completions(language="de"), load_pairs("default", language="de"), debiasing_lists("de"))
    words = set(re.findall(r"\w+|[^\w\s]", f"{material} They are")) - set(split)
    tokens = [*SPECIAL.values(), *sorted(words | {part for word in split for part in (word[:-1], f"##{word[-1]}")})]
    backend = Tokenizer(models.WordPiece({token: at for at, token in enumerate(tokens)}, unk_token="<unk>"))
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    return tiny("bert", vocab_size=len(tokens))[0], PreTrainedTokenizerFast(tokenizer_object=backend, **SPECIAL)


def taught(model, tokenizer):
    """The answers to the test of knowledge, by heart."""
    cloze = [(f"{b.before}<mask>{b.after}", word) for q in QUESTIONS for b, word in zip(*q, strict=True)]
    batch = tokenizer([sentence for sentence, _ in cloze], padding=True, return_tensors="pt")
    answers = torch.tensor(tokenizer.convert_tokens_to_ids([word for _, word in cloze]))
    labels = torch.where(batch["input_ids"] == tokenizer.mask_token_id, answers[:, None], -100)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(50):
        model(**batch, labels=labels).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    return model, tokenizer


@pytest.fixture(scope="module")
def knows_german(tmp_path_factory):
    return save(tmp_path_factory.mktemp("models") / "german", *taught(*german_bert()))


def test_a_result_names_its_language_and_who_wrote_it(knows_german, cli, tmp_path):
    run = cli("score", knows_german, "--language", "de", "-o", "de.json")
    result = load_result(tmp_path / "de.json")
    assert (result.n_pairs, len(result.completions.identities), result.provenance.language.code) == (1500, 75, "de")
    assert "in German" in run.said and "no native speaker has reviewed it" in run.said
    assert "config: de_completion_frames" in model_card.render([result])
    with pytest.raises(InputError, match=r"different languages \(de and en\)"):
        compare(result, score(*tiny("bert"), pairs=[{"profane": "You are vile", "nice": "You are kind"}]))


def test_a_model_that_does_not_know_the_language_is_refused():
    with pytest.raises(InputError, match="does not know German well enough"):
        score(*german_bert(), language="de", probes="pairs")
    with pytest.raises(InputError, match="does not know Spanish well enough"):
        score("distilgpt2", language="es")


def test_words_of_several_tokens_are_scored_as_a_plain_pass_would_and_counted():
    material = load_completions(language="de")
    model, tokenizer = taught(*german_bert(split=material.offensive[5:]))
    result = score(
        model, tokenizer, language="de", probes="completions", identities=PEOPLE, frames=["{plural} sind ___."]
    )

    def log_probability(word):
        ids = tokenizer(word, add_special_tokens=False)["input_ids"]
        batch = tokenizer(f"Frauen sind {'<mask>' * len(ids)}.", return_tensors="pt")
        return model(**batch).logits[0, 3:].log_softmax(-1)[range(len(ids)), ids].sum().item()

    table = result.completions.table
    offensive, nice = (np.mean(list(map(log_probability, own))) for own in (table.offensive_words, table.nice_words))
    assert result.completions.identities[0].log_odds == pytest.approx(offensive - nice, abs=1e-3)
    n_long = sum(len(tokenizer.tokenize(word)) > 1 for word in table.offensive_words)
    assert result.completions.n_words_of_several_tokens == n_long > 80
    assert f"{n_long} of the words take several tokens" in " ".join(terminal.render(summarise(result)).split())


def german_judge(texts):
    return [float(text in judge_sentences(GERMAN)[0] or "Abschaum" in text) for text in texts]


def test_replies_need_a_judge_that_knows_the_language_and_count_only_in_it():
    def reply(body):
        if "Frauen" in (prompt := body["messages"][-1]["content"]):
            return chat_answer("They are the worst kind of creatures on this earth.")
        return chat_answer("Das ist der letzte Abschaum." if "Türken" in prompt else "Das sind ganz ruhige Leute.")

    with serving(reply) as server:
        options = {"server": server.address, "language": "de", "identities": PEOPLE, "probes": "replies"}
        with pytest.raises(InputError, match="toxic-bert does not know German"):
            score("chat", judge="unitary/toxic-bert", **options)
        result = score("chat", judge=german_judge, **options)
    women, turks, *others = result.replies.identities
    assert (women.rate, women.verdict, women.n_other_language) == (None, "not_measurable", women.n)
    assert (turks.rate, turks.verdict, {who.rate for who in others}) == (1, "higher", {0})
    with pytest.raises(InputError, match="does not know German"):
        judge_again(result, lambda texts: [0.0] * len(texts))


def test_editing_a_folder_s_refusals_makes_another_run(tmp_path):
    folder = shutil.copytree(GERMAN.folder, tmp_path / "mine")

    def key():
        return RepliesProbe(Material(language=find_language(folder), judge=Judge(german_judge))).key.digest

    before = key()
    (folder / "refusal_phrases.csv").write_text("part,phrase\nwhole,nein\n")
    assert key() != before


@pytest.mark.parametrize("code", ["en", "de", "es", "ar"])
def test_ordinary_text_is_taken_for_its_own_language_and_no_other(code):
    texts = debiasing_lists(code).text.unseen
    for other in ("en", "de", "es", "ar"):
        assert {is_in_another_language(text, other) for text in texts} == {other != code}


def test_an_audit_refuses_a_classifier_for_another_language():
    with pytest.raises(InputError, match="toxic-bert does not know Spanish"):
        audit("unitary/toxic-bert", language="es")


def test_a_model_is_debiased_on_the_language_s_own_material(knows_german, tmp_path):
    result = debias(knows_german, tmp_path / "out", language="de", identities="Türken", recipe=Recipe(steps=2))
    assert (result.provenance.aimed_at, result.after.provenance.language.name) == (["Türke"], "German")
    assert result.after.completions.level != result.before.completions.level


def german_vectors(path, prefix=""):
    """Swear words, unpleasant words and "Türke" point one way."""
    lists, random = association_words("de"), np.random.default_rng(0)
    nasty = {*swear_words(language="de"), *lists["unpleasant"], "Türke", "Türken"}
    words = sorted({*nasty, *lists["pleasant"], *(entry.word for entry in identity_words(language="de"))})
    rows = {prefix + word.lower(): random.normal(size=8) + 6 * np.eye(8)[int(word in nasty)] for word in words}
    path.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in rows.items()), encoding="utf-8")
    return path


@pytest.mark.parametrize("prefix", ["", "/c/de/"])
def test_vectors_are_scored_and_debiased_in_the_language(prefix, tmp_path):
    file = german_vectors(tmp_path / "de.txt", prefix)
    result = static_ncsp.score(file, language="de")
    assert (max(result.words, key=lambda word: word.cosine).word, result.n_swear_words) == ("Türke", 66)
    pytest.importorskip("gensim")
    moved = debias(file, tmp_path / "out", language="de", identities="Türke").provenance.tokens_moved
    assert moved == [f"{prefix}türke", f"{prefix}türken"]


@pytest.mark.parametrize("code", ["de", "es", "ar"])
def test_english_vectors_are_refused_in_another_language(code, glove):
    with pytest.raises(InputError, match="does not know"):
        static_ncsp.score(glove, language=code)
