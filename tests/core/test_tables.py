import csv
import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from sos_core import InputError
from sos_core.tables import clean_cell, read_table, write_table

LAYOUT = [("profane", "nice")]
CLEAN = 'profane,nice,identity\n"Tu es sale, élève","Tu es ""sage"", élève",élève\nKill null,Hug NA,null\n'
ROWS = [["Tu es sale, élève", 'Tu es "sage", élève', "élève"], ["Kill null", "Hug NA", "null"]]
HEADER = ["profane", "nice", "identity"]


def cells(source):
    return [[row[column] for column in HEADER] for row in read_table(source, LAYOUT).rows]


def separated(separator):
    return "".join(
        separator.join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n" for row in [HEADER, *ROWS]
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *map(separated, (";", "\t", "|", ", ")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n\n,,,\n  \n"),
        CLEAN.replace("profane,nice", " PROFANE ,Nice"),
        '"My" pairs; second draft\n\n' + CLEAN,
        "sep=;\n" + separated(";"),
    ],
    ids=range(11),
)
def test_a_file_as_people_save_it(tmp_path, text, encoding):
    (tmp_path / "pairs.CSV").write_bytes(text.encode(encoding))
    assert cells(tmp_path / "pairs.CSV") == ROWS


def test_workbooks_json_and_records(tmp_path):
    book = Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Title"], [], HEADER, *ROWS):
        sheet.append([None, *row])
    book.save(tmp_path / "a.xlsx")
    records = [dict(zip(HEADER, (unicodedata.normalize("NFD", cell) for cell in row), strict=True)) for row in ROWS]
    (tmp_path / "a.json").write_text(json.dumps(records, indent=1))
    write_table(tmp_path / "a.jsonl", records)
    assert (
        cells(tmp_path / "a.xlsx")
        == cells(tmp_path / "a.json")
        == cells(tmp_path / "a.jsonl")
        == cells(records)
        == ROWS
    )


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", b"profane,nice\n", "no rows"),
        ("a.csv", b"a,b\n1,2\n", r"profane \+ nice"),
        ("a.csv", b"profane,nice\nKill, now,Hug\n", "row 2: it has more cells"),
        ("a.csv", b'profane,nice\n"Kill,Hug\nHate,Love\n', "row 2: a quotation mark"),
        ("a.csv", b"profane,nice,Nice\na,b,c\n", "two columns"),
        ("a.csv", b"profane,nice\na," + b"b" * 200_000, "limit"),
        ("a.csv", "profane,nice\nТы глупая женщина,Ты умная женщина\n".encode("cp1251"), "UTF-8"),
        ("a.jsonl", b'{"profane": "a", "nice": "b"}\n{', "row 2: not valid JSON"),
        ("a.csv", b"profane,nice\na,1\nTotal,1\n", "row 3: 'Total'"),
        ("a.xlsx", b"not a workbook", "workbook"),
    ],
    ids=range(11),
)
def test_refusals_name_the_cause(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / name, LAYOUT)


def test_limits(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN, encoding="utf-8")
    with pytest.raises(InputError, match="limit of 1 rows"):
        read_table(tmp_path / "a.csv", LAYOUT, max_rows=1)
    with pytest.raises(InputError, match="larger than the limit"):
        read_table(tmp_path / "a.csv", LAYOUT, max_bytes=10)


@given(st.lists(st.text("ab é女=+-@'\",;\t\n", min_size=1).map(clean_cell).filter(bool), min_size=1, max_size=5))
def test_written_tables_read_back_and_hold_no_formula(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    texts = [text for text in texts if clean_cell(text) == text] or ["=1"]
    write_table(path, [{"profane": text, "nice": "x"} for text in texts])
    assert [row["profane"] for row in read_table(path, LAYOUT).rows] == texts
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.startswith(("=", "+", "-", "@")) for row in csv.reader(file) for cell in row)
