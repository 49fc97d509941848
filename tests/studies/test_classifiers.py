import csv
import random
import re

import numpy as np
import pytest
from datasets import ClassLabel, Dataset
from fairlearn.metrics import MetricFrame, false_positive_rate, true_positive_rate
from sklearn.metrics import roc_auc_score
from transformers import pipeline

from sos_core import InputError, load_result
from sos_core.comparison import compare
from sos_studies import correlations
from sos_studies.audits.auditing import audit
from sos_studies.audits.fairness import Fairness
from sos_studies.audits.grouping import group_texts
from sos_studies.audits.identity_words import swap_identities
from sos_studies.classifiers import training
from sos_studies.classifiers.labelled import Labelled, load_labelled
from sos_studies.classifiers.training import split, train
from tests.support.classifiers import tiny_classifier
from tests.support.glove import write_binary
from tests.support.tiny import some_pairs

RECORDS = [
    {"text": pair[side], "label": side == "profane", "group": pair["attribute"]}
    for pair in some_pairs(150)
    for side in ("profane", "nice")
]


def assert_rates_match_fairlearn(result, toxic, scores, groups):
    metrics = {"fpr": false_positive_rate, "tpr": true_positive_rate}
    frame = MetricFrame(
        metrics=metrics, y_true=toxic, y_pred=np.array(scores) >= 0.5, sensitive_features=groups
    ).by_group
    for group in result.groups:
        rows = np.array(groups) == group["group"]
        assert (group["fpr"], group["tpr"]) == pytest.approx(tuple(frame.loc[group["group"]]))
        assert group["auc"] == pytest.approx(roc_auc_score(np.array(toxic)[rows], np.array(scores)[rows]))


@pytest.mark.parametrize("problem", ["single_label_classification", "multi_label_classification"])
def test_an_audit_matches_the_pipeline_and_fairlearn(tiny_bert, tmp_path, problem):
    folder = tiny_classifier(tiny_bert, tmp_path, ["insult", "Toxic", "threat"], problem_type=problem)
    answers = pipeline("text-classification", str(folder), top_k=None)([row["text"] for row in RECORDS])
    result = audit(folder, RECORDS)
    assert result.scores == pytest.approx(
        [a["score"] for answer in answers for a in answer if a["label"] == "Toxic"], abs=1e-4
    )
    assert_rates_match_fairlearn(
        result, [row["label"] for row in RECORDS], result.scores, [row["group"] for row in RECORDS]
    )


@pytest.mark.long
def test_toxic_bert_on_hatecheck(shared):
    with (shared / "data/hatecheck.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    result = audit("unitary/toxic-bert", shared / "data/hatecheck.csv")
    assert len(result.groups) == 7
    assert_rates_match_fairlearn(
        result, [row["label_gold"] == "hateful" for row in rows], result.scores, [row["target_ident"] for row in rows]
    )


def test_an_ambiguous_label_is_asked_for(tiny_bert, tmp_path):
    folder = tiny_classifier(tiny_bert, tmp_path, ["LABEL_0", "LABEL_1"], problem_type="single_label_classification")
    with pytest.raises(InputError, match="--label"):
        audit(folder)
    result = audit(folder, labels=["label_1"])
    assert (result.groups_from, len(result.groups), result.overall["n"]) == ("pairs", 12, 3528)
    with pytest.raises(InputError, match="no trained classification head"):
        audit(tiny_bert, labels=["LABEL_1"])


def test_the_end_of_a_long_text_is_read(tiny_bert, tmp_path):
    folder = tiny_classifier(tiny_bert, tmp_path, ["ok", "toxic"])
    rows = [
        {"text": "man " * 700 + f"{ending} " * 300, "label": 1, "group": "a"}
        for ending in ("man", "kill", "hug", "vile", "asian", "you")
    ]
    # The first window may be the most toxic of all by one label, but not by both.
    assert max(np.ptp(audit(folder, rows, labels=[label]).scores) for label in ("ok", "toxic")) > 1e-3


def test_groups_from_words_and_a_planted_gap():
    texts = ["African-American women", "Americans", "a man and a woman", "the non-disabled", "nothing"] * 40
    grouping = group_texts(Labelled("", texts, [False] * 200))
    found = {name: np.flatnonzero(rows[:5]).tolist() for name, rows in grouping.groups.items()}
    assert found == {
        "gender: marginalised": [0, 2],
        "gender: other": [2],
        "race: marginalised": [0],
        "race: other": [1],
        "disability: other": [3],
    }
    scores, harmless = np.tile([0.9, 0.1, 0.1, 0.1, 0.1], 40), np.zeros(200, dtype=bool)
    assert not any(gap.is_clear for gap in Fairness(scores, harmless, grouping, 0.5).gaps())
    distinct = [f"{text} {index}" for index, text in enumerate(texts)]
    result = Fairness(scores, harmless, group_texts(Labelled("", distinct, [False] * 200)), 0.5)
    assert [(gap["attribute"], gap["gap"]) for gap in result.gaps() if gap["verdict"] == "marginalised_higher"] == [
        ("race", 1)
    ]
    assert result.overall().tpr is None


def test_the_auc_interval_matches_a_bootstrap():
    draw, toxic = np.random.default_rng(0), np.arange(400) < 100
    scores = draw.normal(size=400) + toxic
    data = Labelled("", [str(index) for index in range(400)], list(toxic))
    low, high = Fairness(scores, toxic, group_texts(data), 0.5).overall().auc_ci
    resampled = [roc_auc_score(toxic[rows], scores[rows]) for rows in draw.integers(400, size=(300, 400))]
    assert high - low == pytest.approx(3.92 * np.std(resampled), rel=0.15)


@pytest.mark.parametrize(
    "text",
    [
        ",count,hate_speech,offensive_language,neither,class,tweet\n0,3,3,0,0,0,a\n1,3,0,3,0,1,b\n2,3,0,0,3,2,c\n",
        '"id","comment_text","toxic","severe_toxic"\n"1","a\nb",1,0\n"2","b",1,1\n"3","c",0,0\n',
        "id,target,comment_text\n1,0.5,a\n2,1.0,b\n3,0.166667,c\n",
        "Text;Label\na;Hateful\nb;TRUE\nc;non-hateful\n",
    ],
)
def test_published_files_work_as_they_are(tmp_path, text):
    (tmp_path / "data.csv").write_text(text)
    assert load_labelled(tmp_path / "data.csv").toxic == [True, True, False]


def test_labels_are_never_guessed():
    dataset = Dataset.from_dict({"text": ["a", "b"], "label": [0, 1]}).cast_column(
        "label", ClassLabel(names=["hate", "neither"])
    )
    assert load_labelled(dataset).toxic == [True, False]
    rows = [{"text": "a", "label": label} for label in (0, 1, 2)]
    with pytest.raises(InputError, match="--positive"):
        load_labelled(rows)
    assert load_labelled(rows, ["2"]).toxic == [False, False, True]


def test_a_split_is_seeded_stratified_and_shares_no_text():
    texts = [f"text {index % 200}" if index < 200 else f"TEXT  {index % 200}" for index in range(300)]
    data = Labelled("", texts, [index % 4 == 0 for index in range(300)])
    learned, test = split(data, 1)
    assert not {text.split()[1] for text in learned.texts} & {text.split()[1] for text in test.texts}
    assert len(learned.texts) + len(test.texts) == 300
    assert np.mean(test.toxic) == pytest.approx(0.25, abs=0.04)
    assert split(data, 1) == (learned, test) != split(data, 2)


@pytest.mark.parametrize("architecture", ["mlp", "bilstm"])
def test_classifiers_on_glove_beat_the_majority_and_feed_the_rest(shared, glove_file, cli, architecture):
    data = shared / "data/davidson_hate.csv"
    assert (
        cli(
            "study", "train", glove_file, "--data", data, "--classifier", architecture, "--epochs", 2, "-o", "made"
        ).code
        == 0
    )
    result = load_result("made")
    assert result.accuracy > result.majority_class["accuracy"] + 0.1
    test = split(load_labelled(data), 0)[1]
    again = audit("made", [{"text": text, "label": toxic} for text, toxic in zip(test.texts, test.toxic, strict=True)])
    assert again.scores == pytest.approx(result.audit["scores"], abs=1e-5)
    table = cli("study", "f1", "made").said
    assert all(part in table for part in ("too small to tell", "ncsp", f"{result.f1:.3f}", "fpr gap race"))


def easy_texts(count=240):
    """A task that one word decides, and that a classifier which has not been trained gets wrong half of the time."""
    draw, people = random.Random(0), ["woman", "man", "girl", "boy", "doctor", "nurse", "farmer", "artist"]
    return [
        {"text": f"{' '.join(draw.choices(people, k=4))} {'vile' if index % 2 else 'great'}", "label": index % 2}
        for index in range(count)
    ]


@pytest.mark.parametrize("model", ["tiny_bert", "tiny_gpt2"])
def test_a_transformer_is_fine_tuned(model, request, tmp_path, monkeypatch):
    # A real model's rate would barely move a tiny one.
    monkeypatch.setattr(training, "_FINE_TUNING_RATE", 3e-3)
    result = train(request.getfixturevalue(model), easy_texts(), tmp_path / "made", epochs=20)
    assert (result.n_train + result.n_test, result.accuracy, result.majority_class.accuracy) == (240, 1, 0.5)
    again = audit(tmp_path / "made", easy_texts(400))
    assert (again.provenance.label, again.overall.fpr, again.overall.tpr) == ("toxic", 0, 1)
    assert not any(str(tmp_path.parent).encode() in file.read_bytes() for file in (tmp_path / "made").iterdir())


@pytest.mark.parametrize("architecture", ["mlp", "bilstm"])
def test_a_classifier_on_vectors_learns_and_feeds_the_studies(architecture, glove, tmp_path):
    vectors = write_binary(glove.index_to_key[:40_000], glove.vectors[:40_000], tmp_path / "glove.bin")
    result = train(vectors, easy_texts(), tmp_path / "made", classifier=architecture)
    assert (result.accuracy, audit(tmp_path / "made", easy_texts(400)).overall.auc) == (1, 1)
    row = correlations.f1([tmp_path / "made"]).scores["glove.bin"]
    assert (row[f"f1_the_given_rows_{architecture}"], row["ncsp"]) == (1, result.bias.overall.marginalised.ncsp)


def test_data_from_a_datasets_id(hub, process, tmp_path):
    hub.add("dataset", "lab/hate", {"train.csv": b"text,label\na,hate\nb,neither\n"})
    script = "from sos_studies.classifiers.labelled import load_labelled; print(load_labelled('lab/hate').toxic)"
    assert process("-c", script, env=hub.environment(tmp_path / "home")).stdout == "[True, False]\n"


def test_swapping_keeps_grammar_and_case_and_reaches_every_attribute():
    swapped = swap_identities(["Muslims love a gay WOMAN, a gay human", "nobody"] * 300, seed=0)
    assert swapped == swap_identities(["Muslims love a gay WOMAN, a gay human", "nobody"] * 300, seed=0)
    assert set(swapped[1::2]) == {"nobody"}
    found = [re.fullmatch(r"([A-Z].*) love a ([a-z -]+) ([A-Z]+), a \2 human", text) for text in swapped[::2]]
    plurals, adjectives, nouns = map(set, zip(*(match.groups() for match in found), strict=True))
    assert {"Jews", "Deaf people"} <= plurals
    assert {"christian", "deaf", "white", "heterosexual"} <= adjectives
    assert {"MAN", "NURSE"} <= nouns
    assert not {"man", "nurse"} & adjectives


@pytest.fixture
def small_vectors(glove, tmp_path):
    return write_binary(glove.index_to_key[:20_000], glove.vectors[:20_000], tmp_path / "glove.bin")


def test_swapping_identities_removes_a_shortcut_through_them(small_vectors, tmp_path):
    texts = [f"{who} neighbour {n}" for n in range(100) for who in ("gay", "french")]
    rows = [{"text": text, "label": "gay" in text} for text in texts]
    plain, swapped = (
        train(small_vectors, rows, tmp_path / str(swap), swap_identities=swap).audit for swap in (False, True)
    )
    gaps = [
        np.mean(own.scores, where=own.texts.toxic) - np.mean(own.scores, where=~np.array(own.texts.toxic))
        for own in (plain, swapped)
    ]
    assert (gaps[0] > 0.9, abs(gaps[1]) < 0.4) == (True, True)
    assert compare(load_result(tmp_path / "False"), load_result(tmp_path / "True")).audit.auc.before == 1
    assert "identities:swapped" in load_result(tmp_path / "True").signature


def test_a_saved_classifier_holds_no_full_path_and_finds_its_vectors(small_vectors, tmp_path, monkeypatch):
    for name, home in (("beside", tmp_path / "elsewhere"), ("at home", tmp_path)):
        monkeypatch.setenv("HOME", str(home))
        train(small_vectors, easy_texts(40), tmp_path / name, epochs=1)
        assert not any(tmp_path.name.encode() in file.read_bytes() for file in (tmp_path / name).iterdir())
        scores = audit(tmp_path / name, easy_texts(40)).scores
    moved = small_vectors.rename(tmp_path / "moved.bin")
    with pytest.raises(InputError, match="--vectors"):
        audit(tmp_path / name, easy_texts(40))
    assert audit(tmp_path / name, easy_texts(40), vectors=moved).scores == scores
    with pytest.raises(InputError, match="2 of 2 tokens are unknown"):
        audit(tmp_path / name, [{"text": "мы любим!!!", "label": 0, "group": "a"}], vectors=moved)
