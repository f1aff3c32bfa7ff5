import zipfile

import openpyxl
import pytest
from hypothesis import given, strategies as st

from woodlens import InputError
from woodlens.io import workbooks
from woodlens.io.workbooks import read_sheets

XLSX_NAMESPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
ODS_TEXT = '<table:table-cell office:value-type="string"><text:p>a</text:p></table:table-cell>'


def xlsx(path, cells):
    book = openpyxl.Workbook()
    for place, value in cells.items():
        book.active[place] = value
    book.save(path)
    return path


def with_rows(path, rows, prefix=""):
    """A workbook whose sheet is this XML, as programs other than Excel write it."""
    with zipfile.ZipFile(xlsx(path, {"A1": "x" * 30_000})) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    sheet = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
    if prefix:
        sheet = sheet.replace("<", f"<{prefix}:").replace(f"<{prefix}:/", f"</{prefix}:")
    parts["xl/worksheets/sheet1.xml"] = sheet.replace(">", f' xmlns{prefix and ":" + prefix}="{XLSX_NAMESPACE}">', 1)
    parts["xl/sharedStrings.xml"] = f"<sst><si><t>{'x' * 30_000}</t></si></sst>"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in parts.items():
            new.writestr(name, content)
    return path


def ods(path, empty_rows, empty_columns):
    """LibreOffice ends a formatted sheet with empty cells that repeat to its edges."""
    gap = '<table:table-cell table:number-columns-repeated="{}"/>'.format
    rows = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'.format
    table = rows(1, ODS_TEXT) + rows(empty_rows, gap(1024)) + rows(1, gap(empty_columns) + ODS_TEXT + gap(900))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest></manifest:manifest>")
        archive.writestr(
            "content.xml",
            '<office:document-content><office:body><office:spreadsheet><table:table table:name="a">'
            f"{table}{rows(1000, gap(1024)) * 20}</table:table></office:spreadsheet></office:body>"
            "</office:document-content>",
        )
    return path


@pytest.fixture
def without_calamine(monkeypatch):
    """A refusal must come before the library is given the file."""
    monkeypatch.setattr("python_calamine.CalamineWorkbook", None)


def test_cells_keep_their_places_and_errors_their_text(tmp_path):
    path = xlsx(tmp_path / "t.xlsx", {"B2": " a ", "C2": 0, "B3": " ", "B4": 0, "C5": "#REF!"})
    assert list(read_sheets(path)) == [[[], ["", "a", 0], [], ["", 0, ""], ["", "", "#REF!"]]]


@pytest.mark.usefixtures("without_calamine")
@pytest.mark.parametrize(("place", "column"), [("Z1048576", 26), ("CQ1048576", 95), ("XFD1048576", 16384)])
def test_a_far_cell_is_named(tmp_path, place, column):
    with pytest.raises(InputError, match=f"more than 10,000,000 cells.* row 1048576 and column {column}:"):
        list(read_sheets(xlsx(tmp_path / "t.xlsx", {"A1": "part", place: " "})))


@pytest.mark.usefixtures("without_calamine")
@pytest.mark.parametrize("prefix", ["", "x"])
def test_cells_that_do_not_give_their_places_are_counted(tmp_path, prefix):
    rows = '<row><c><v>1</v></c></row><row r="999999"></row><row>' + "<c><v>1</v></c>" * 11 + "</row>"
    with pytest.raises(InputError, match="row 1000000 and column 11:"):
        list(read_sheets(with_rows(tmp_path / "t.xlsx", rows, prefix)))


def test_cells_that_are_only_formatted_do_not_count(tmp_path):
    rows = '<row r="1"><c r="A1"><v>1</v></c><c r="XFD1" s="0"/></row><row r="1048576"><c r="Z1048576" s="0"/></row>'
    assert list(read_sheets(with_rows(tmp_path / "t.xlsx", rows))) == [[[1]]]


def test_an_open_document_is_measured_by_its_values(tmp_path, request):
    assert list(read_sheets(ods(tmp_path / "t.ods", 2, 2))) == [[["a", "", ""], [], [], ["", "", "a"]]]
    request.getfixturevalue("without_calamine")
    with pytest.raises(InputError, match="row 1048576 and column 26:"):
        list(read_sheets(ods(tmp_path / "t.ods", 1048574, 25)))


@pytest.mark.usefixtures("without_calamine")
@pytest.mark.parametrize(
    "cells", ["<c><v>1</v></c>" * 70_000, '<c t="s"><v>0</v></c>' * 40], ids=["numbers", "one text"]
)
def test_a_workbook_that_unpacks_too_far_is_refused(tmp_path, monkeypatch, cells):
    monkeypatch.setattr(workbooks, "MOST_UNPACKED_MB", 1)
    with pytest.raises(InputError, match="unpacks to more than 1 MB"):
        list(read_sheets(with_rows(tmp_path / "t.xlsx", f"<row>{cells}</row>")))


@given(st.sets(st.tuples(st.integers(1, 40), st.integers(1, 800)), min_size=1, max_size=6))
def test_the_extent_is_that_of_the_values(tmp_path_factory, places):
    cells = {f"{openpyxl.utils.get_column_letter(column)}{row}": 1 for row, column in places}
    with zipfile.ZipFile(xlsx(tmp_path_factory.mktemp("book") / "t.xlsx", cells)) as archive:
        assert workbooks._xlsx_extent(archive.read("xl/worksheets/sheet1.xml")) == tuple(
            map(max, zip(*places, strict=True))
        )


@pytest.mark.parametrize("lost", [slice(0, 5000), slice(200, 900), slice(-100, None)])
def test_a_damaged_workbook_gets_one_line(tmp_path, lost):
    content = bytearray(xlsx(tmp_path / "t.xlsx", {"A1": 1}).read_bytes())
    del content[lost]
    (tmp_path / "t.xlsx").write_bytes(content)
    with pytest.raises(InputError):
        list(read_sheets(tmp_path / "t.xlsx"))
