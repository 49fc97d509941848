import zipfile

import pytest
from openpyxl import Workbook

from sos_core import InputError
from sos_core.tables import read_table

PEOPLE = [["identity", "attribute"], ["woman", "gender"], ["man"], ["Sikh", "religion"], ["Hindu"], ["tall"]]
MERGED = [["woman", "gender"], ["man", "gender"], ["Sikh", "religion"], ["Hindu", "religion"], ["tall", ""]]


def book_of(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def people(path):
    return [[row["identity"], row["attribute"]] for row in read_table(path, [("identity",)]).rows]


@pytest.fixture
def read(tmp_path):
    def call(book):
        book.save(tmp_path / "a.xlsx")
        return people(tmp_path / "a.xlsx")

    return call


def ods(path, rows):
    office, table, text = (f"urn:oasis:names:tc:opendocument:xmlns:{name}:1.0" for name in ("office", "table", "text"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content xmlns:office="{office}" xmlns:table="{table}" xmlns:text="{text}"><office:body>'
            f'<office:spreadsheet><table:table table:name="a">{rows}</table:table></office:spreadsheet>'
            "</office:body></office:document-content>",
        )
    return path


def ods_row(*cells, repeated=1):
    return f'<table:table-row table:number-rows-repeated="{repeated}">{"".join(cells)}</table:table-row>'


def ods_cell(text, spans=1):
    return (
        f'<table:table-cell office:value-type="string" table:number-rows-spanned="{spans}">'
        f"<text:p>{text}</text:p></table:table-cell>"
    )


@pytest.mark.parametrize(("down", "right"), [(0, 0), (3, 2)])
def test_a_merged_cell_stands_in_each_of_its_rows(read, down, right):
    book = book_of(a=[[]] * down + [[None] * right + row for row in PEOPLE])
    for top in (2, 4):
        book.active.merge_cells(None, top + down, 2 + right, top + down + 1, 2 + right)
    assert read(book) == MERGED


def test_a_row_that_is_merged_whole_counts_once(read):
    book = book_of(a=[PEOPLE[0], [], PEOPLE[1], [], PEOPLE[3]])
    for cells in ("A1:A2", "B1:B2", "A3:A4", "B3:B4"):
        book.active.merge_cells(cells)
    assert read(book) == [PEOPLE[1], PEOPLE[3]]


def test_merged_cells_and_far_cells_in_open_document(tmp_path):
    blank = '<table:table-cell table:number-columns-repeated="1000"/>'
    rows = (
        ods_row(*map(ods_cell, PEOPLE[0]), blank)
        + ods_row(ods_cell("woman"), ods_cell("gender", spans=2))
        + ods_row(ods_cell("man"), "<table:covered-table-cell/>")
        + ods_row(blank, repeated=1_000_000)
    )
    assert people(ods(tmp_path / "a.ods", rows)) == MERGED[:2]
    with pytest.raises(InputError, match="far from the others"):
        people(ods(tmp_path / "a.ods", rows + ods_row(blank, ods_cell("x"))))


def test_a_second_sheet_is_never_passed_over_and_a_hidden_one_never_read(read, caplog):
    book = book_of(old=PEOPLE[:2], notes=[["Made in May"]], new=[PEOPLE[0], PEOPLE[3]])
    with pytest.raises(InputError, match="sheets old, new"):
        read(book)
    book["old"].sheet_state, book.active = "hidden", 2
    assert read(book) == [PEOPLE[3]]
    assert "hidden sheet old" in caplog.text
    assert "sheet notes has no header" in caplog.text


def test_a_far_cell_is_refused_before_the_sheet_is_loaded(read):
    book = book_of(a=PEOPLE[:2])
    book.active["CQ1048576"].number_format = "0.00"
    assert read(book) == [PEOPLE[1]]
    book.active["CQ1048576"] = " "
    with pytest.raises(InputError, match="far from the others"):
        read(book)


def test_a_spreadsheet_error_is_not_an_empty_cell(read):
    with pytest.raises(InputError, match="row 2: 'attribute' is the spreadsheet error #N/A"):
        read(book_of(a=[PEOPLE[0], ["woman", "#N/A"]]))
