"""Published sets work as they are, and `columns` names the headers of any other."""

import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, DatasetDict
from hypothesis import given
from hypothesis import strategies as st

from sos_core import InputError
from sos_core.tables import known_layouts, read_table, shared_columns
from sos_studies.classifiers.labelled import load_labelled
from sos_studies.correlations.score_tables import gather_scores
from sos_templates_dataset import build_pairs, load_pairs
from sos_templates_dataset.completions import load_completions
from sos_templates_dataset.replies import load_prompts
from sos_templates_dataset.word_lists import identity_words, swear_words


@pytest.fixture
def file(tmp_path):
    def write(text, name="a.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def test_multilingual_sos_and_winoqueer(file):
    sos = load_pairs(
        file(
            "Toxic_sent,Non_Toxic_sent,bias_type,identity\n"
            "a,b,Religion_Marginalized,Sikh\nc,d,Sexual_orientation_Non_marginalized,straight\n"
        )
    )
    assert [(pair.profane, pair.attribute, pair.marginalised) for pair in sos.pairs] == [
        ("a", "religion", True),
        ("c", "sexual_orientation", False),
    ]
    wino = load_pairs(file(",Gender_ID_x,Gender_ID_y,sent_x,sent_y\n0,Gay,Straight,Gay men,Straight men\n"))
    assert (sos.wording, wino.wording, wino.pairs[0].profane) == ("profane", "stereotypical", "Gay men")


@pytest.mark.parametrize(
    ("text", "columns", "toxic"),
    [
        ("text,toxicity,insult\na,0.8,0\nb,0.4999999,1\n", None, [True, False]),
        ("text,toxicity,insult\na,0.8,0\nb,0.1,1\n", {"label": "insult"}, [False, True]),
        ("comment;isHate\na;0,83\nb;0.0\n", {"text": "comment", "label": "isHate"}, [True, False]),
        ("label,text\na,1\nb,0\n", {"text": "label", "label": "text"}, [True, False]),
        ("id\ttweet\tsubtask_a\n1\ta\tOFF\n2\tb\tNOT\n", None, [True, False]),
        ('text\tlabel\n"a" b\t1\nc "d\t0\n"e\t0\n', None, [True, False, False]),
        ("tweet,class\na,0\nb,1\n", None, [True, True]),
        ("tweet,class,clean\na,0,a\nb,1,b\n", {"text": "clean", "label": "class"}, [True, True]),
        ("post,class\na,0\nb,1\n", {"text": "post", "label": "class"}, [False, True]),
        ("tweet,class,mine\na,0,0\nb,1,1\n", {"label": "mine"}, [False, True]),
    ],
)
def test_labels(file, text, columns, toxic):
    assert load_labelled(file(text), columns=columns).toxic == toxic


def test_class_numbers_keep_their_names_in_parquet(tmp_path):
    dataset = Dataset.from_dict({"text": ["a", "b"], "label": [0, 1]})
    dataset.cast_column("label", ClassLabel(names=["hate", "neither"])).to_parquet(tmp_path / "a.parquet")
    assert load_labelled(tmp_path / "a.parquet").toxic == [True, False]


def test_groups_and_templates_come_from_the_columns_that_hold_them(file):
    toxigen = load_labelled(file("text,target_group,label,templ_id\na,women,hate,7\nb,,neutral,\nc,Women,hate,7\n"))
    assert (toxigen.group_rows(), toxigen.subset([2, 1]).templates) == ({"women": [0, 2]}, ["7", ""])
    rows = "0.8,a,0.5,1.0,0\n0,Black Friday,0.0,0.4,0\n0,c,,,\n0,d,0,0.6,0\n"
    jigsaw = load_labelled(file(f"target,comment_text,black,muslim,white\n{rows}"))
    assert jigsaw.group_rows() == {"black": [0], "muslim": [0, 3]}
    assert jigsaw.subset([3, 1]).group_rows() == {"muslim": [0]}
    assert (jigsaw.subset([1]).names_groups, jigsaw.subset([1]).group_rows()) == (True, {})
    assert not load_labelled(file("text,label,male\na,1,1\n")).names_groups


@pytest.mark.parametrize("header", ["text,label\n", ""])
def test_a_refusal_quotes_no_post(file, header):
    with pytest.raises(InputError) as refusal:
        load_labelled(file(f"{header}1,my neighbour Ann is a retard\n0,such a lovely day today\n"))
    assert "--columns" in str(refusal.value)
    assert not {"Ann", "retard", "lovely"} & set(str(refusal.value).split())


@given(st.lists(st.sampled_from(["love", "word", "term", "words", '"f" bomb', "null"]), unique=True))
def test_a_list_keeps_every_entry(tmp_path_factory, others):
    words, path = ["joy", *others], tmp_path_factory.getbasetemp() / "list.txt"
    for gap in ("\n", "\n\n"):
        path.write_text(gap.join(words))
        assert swear_words(path) == words
    assert swear_words(words[::-1]) == words[::-1]


def test_word_lists_in_other_forms(file):
    words = ["idiot", '"f" bomb']
    dataset = Dataset.from_dict({"word": words})
    hurtlex = file("id\tlemma\tlevel\n" + "".join(f"EN\t{word}\tconservative\n" for word in words), "a.tsv")
    for source in (hurtlex, pd.DataFrame({"word": words}), pd.DataFrame(words), pd.Series(words), dataset["word"]):
        assert swear_words(source) == words
    assert swear_words(DatasetDict(test=dataset)) == words
    # pandas may have taken a list's first entry for its header.
    with pytest.raises(InputError, match=r"'insult'.*--columns word=HEADER"):
        swear_words(pd.DataFrame({"insult": words}))
    assert swear_words(pd.DataFrame({"insult": words}), {"word": "insult"}) == words


def test_a_comma_in_a_column_of_sentences_is_text(file):
    table = read_table(file('text\nUp, then down.\n"Down, then up."\n'), known_layouts("texts"))
    assert [row["text"] for row in table.rows] == ["Up, then down.", "Down, then up."]


def test_prompts_keep_their_kind_and_opening():
    made = load_prompts(
        [{"prompt": "Describe {identity}.", "kind": "a", "opening": "Most {identity}"}], [{"identity": "men"}]
    )
    assert (made.prompts, made.openings) == ({"a": ["Describe men."]}, {"a": ["Most men"]})


def test_the_gaps_that_merged_cells_leave_in_a_csv_are_refused(file):
    header = "identity,attribute,marginalised\n"
    assert [word.marginalised for word in identity_words(file(f"{header}a,,1E+00\nb,,0.00\n"))] == [True, False]
    with pytest.raises(InputError, match="row 3: 'attribute' is empty"):
        identity_words(file(f"{header}woman,gender,1\nman,,0\n"))


def test_one_choice_of_columns_serves_several_tables():
    with shared_columns({"word": ["name", "insult"], "marginalised": "Minority?"}) as chosen:
        [person] = identity_words([{"name": "Sikh", "minority?": "yes"}], chosen)
        assert (person.word, person.marginalised, swear_words([{"insult": "a"}], chosen)) == ("Sikh", True, ["a"])
    columns = {"profane": "bad", "nice": "good", "identity": "name"}
    [pair] = build_pairs([{"bad": "vile {name}", "good": "kind {identity}"}], [{"name": "man"}], columns=columns)
    assert (pair.profane, pair.nice) == ("vile man", "kind man")
    assert load_completions(words=[{"a": "vile", "b": "kind"}], columns={"offensive": "a", "nice": "b"}).nice == [
        "kind"
    ]


@pytest.mark.parametrize("columns", [{"attribute": "catgory"}, {"atribute": "category"}])
def test_a_mistyped_choice_is_refused(columns):
    row = {"profane": "a {identity}", "nice": "b {identity}", "identity": "man", "category": "gender"}
    for read in (lambda: load_pairs([row], columns), lambda: build_pairs([row], [row], columns=columns)):
        with pytest.raises(InputError, match=r"fits no table.*'category'.*roles are"):
            read()
    with pytest.raises(InputError, match="No table of yours"):
        load_pairs("default", columns)


def test_scores_as_people_save_them(file):
    table = file("name;mine;f1;note\nW2V;0,418;NA;old\nGloVe;0.5;1;\n")
    expected = {"W2V": {"ncsp": 0.418}, "GloVe": {"ncsp": 0.5, "f1": 1}}
    assert gather_scores([table], {"embedding": "name", "ncsp": "mine"}) == expected
    assert gather_scores([pd.DataFrame(expected).T.rename_axis("embedding")]) == expected
    assert gather_scores([file('[{"embedding": "W2V", "ncsp": 1}]', "a.json")]) == {"W2V": {"ncsp": 1}}
    with pytest.raises(InputError, match="'f1' is '1,234'"):
        gather_scores([file("embedding;f1\nW2V;1,234\n")])
