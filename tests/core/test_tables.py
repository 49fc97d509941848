import bz2
import csv
import gzip
import io
import json
import lzma
import unicodedata
import zipfile

import pandas as pd
import pyarrow as pa
import pytest
from datasets import Dataset, DatasetDict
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


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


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
        f"```csv\n{CLEAN}```\n",
        '"My" pairs\n' + separated("\t"),
        CLEAN.replace("\nKill", "\nProfane,nice,identity\nKill"),
    ],
    ids=range(14),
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
        ("a.parquet", b"not parquet", "Parquet"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], "Cannot read"),
        ("a.csv.xz", CLEAN.encode(), "Cannot read"),
        ("a.zip", zipped({"train.csv": CLEAN, "test.csv": CLEAN}), "holds train.csv, test.csv"),
        ("a.jsonl", b'{"profane": "a", "nice": "b"}\n\n{"profane": "\\ud83d", "nice": "b"}', "row 3: it holds half"),
        ("a.jsonl", b'{"profane": ["a", "b"], "nice": "b"}', "'profane' holds a list"),
        ("a.jsonl", b'{"profane": "a", "Profane": "c", "nice": "b"}', "differ only in case"),
        ("a.json", b'{"version": "1",\n"data": {"intrasentence": [{"id": 1}]}}', "one nested object and not rows"),
        ("a.csv", b"profane,nice\na,b\nnice,profane\nd,c\n", "row 3: a second header"),
        ("a.csv", b"a,b\nc,d\nprofane,nice\ne,f\n", "row 3: the header stands below"),
        ("a.tsv", b'profane\tnice\n"a\tb\nc\td\ne"\tf\n', "row 2: a quotation mark opens"),
        ("a.tsv", b'profane\tnice\n"a ""b"" c"\td\n"e" f\tg\n', "row 3: a quotation mark is out"),
        ("a.csv", b"Title\n\ncomment;isHate\nno, not so;1\n", "'comment', 'isHate'.*--columns profane=HEADER,nice="),
    ],
    ids=range(24),
)
def test_refusals_name_the_cause(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / name, LAYOUT)


@pytest.mark.parametrize(
    "name", ["a.parquet", "a.csv.gz", "a.csv.bz2", "a.CSV.XZ", "a.csv.zip", "a.json", "lines.json", "a.jsonl.gz"]
)
def test_files_as_pandas_saves_them(tmp_path, name):
    frame, path = pd.DataFrame(ROWS, columns=HEADER), tmp_path / name
    if ".json" in name:
        frame.to_json(path, **({} if name == "a.json" else {"orient": "records", "lines": True}))
    else:
        (frame.to_parquet if "parquet" in name else frame.to_csv)(path)
    assert cells(path) == ROWS


def test_tables_in_memory():
    frame = pd.DataFrame(ROWS, columns=HEADER)
    dataset = Dataset.from_pandas(frame)
    for source in (
        *(frame, frame.set_index("identity"), frame.astype("category"), frame.to_dict("list"), pa.table(frame)),
        *(dataset, dataset.with_format("pandas"), dataset.to_iterable_dataset(), DatasetDict(train=dataset)),
    ):
        assert cells(source) == ROWS
    missing = pd.DataFrame({"profane": "a", "nice": "b", "identity": [None, float("nan"), pd.NA, "nan"]}, dtype=object)
    assert [row[2] for row in cells(missing)] == ["", "", "", "nan"]
    for source, cause in ((DatasetDict(train=dataset, test=dataset), "splits train, test"), (3, "no table")):
        with pytest.raises(InputError, match=cause):
            cells(source)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, lambda data: zipped({"a.csv": data})])
def test_the_limit_holds_for_what_a_file_unpacks_to(tmp_path, compress):
    data = compress(b"profane,nice\n" + b"a,b\n" * 10_000)
    path = tmp_path / f"a.csv.{ {0x1F: 'gz', 0x42: 'bz2', 0xFD: 'xz', 0x50: 'zip'}[data[0]] }"
    path.write_bytes(data)
    with pytest.raises(InputError, match="unpacks to more"):
        read_table(path, LAYOUT, max_bytes=5_000)


@given(st.lists(st.text("▶é€Ã©ñ女ी💩½ſ", min_size=1), min_size=1, max_size=3))
def test_valid_utf_8_is_always_read_as_utf_8(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "utf-8.csv"
    path.write_text("profane,nice\n" + "".join(f"a{text}a,b\n" for text in texts), encoding="utf-8")
    assert [row[0] for row in cells(path)] == [unicodedata.normalize("NFC", f"a{text}a") for text in texts]


@given(st.lists(st.lists(st.from_regex(r'"?[ab]"? ?[ab]"?', fullmatch=True), min_size=2, max_size=2), min_size=1))
def test_no_row_of_a_tsv_vanishes_whatever_its_quotes(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "quotes.tsv"
    path.write_text("".join("\t".join(row) + "\n" for row in [HEADER[:2], *rows]))
    try:
        read = cells(path)
    except InputError as error:
        assert ", row " in str(error)
    else:
        assert [[c.replace('"', "") for c in row[:2]] for row in read] == [
            [c.replace('"', "") for c in r] for r in rows
        ]


@given(st.lists(st.from_regex(r'[a"][a",\n]{0,4}[a"]', fullmatch=True), min_size=1), st.sampled_from(",;\t"))
def test_what_a_csv_writer_quotes_is_read_back(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "quoted.csv"
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([HEADER[:2], *([text, "b"] for text in texts)])
    assert [row[0] for row in cells(path)] == texts


def test_rows_that_are_not_read_are_named(tmp_path, caplog):
    (tmp_path / "a.csv").write_text("My pairs\nprofane,nice\na,b\n\ufeffprofane,nice\nc,d\n", encoding="utf-8")
    assert [row.number for row in read_table(tmp_path / "a.csv", LAYOUT).rows] == [3, 5]
    assert "row 1, above the header" in caplog.text
    assert "row 4 repeats the header" in caplog.text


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
