import openpyxl
import pytest
from hypothesis import given, strategies as st

from woodlens import InputError
from woodlens.io.tables import csv_writer, parse_number, read_table

NEEDS = [["part"], ["length_mm"]]


def values(path):
    table = read_table(path, needs=NEEDS)
    return [(row.text("part"), table.number(row, "length_mm")) for row in table.rows]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("part,length_mm\nTür,1200.5\n", "utf-8"),
        ("part,length_mm\r\nTür,1200.5", "utf-8-sig"),
        ("Part;Length (mm)\nTür;1200,5\n;\n", "cp1252"),
        ("Order 7, May\n\nPART\tLENGTH_MM\n\nTür\t1 200,5\n", "utf-16"),
        ('sep=,\npart, length_mm,\n"Tür", "1,200.5",\n', "utf-8"),
    ],
)
def test_text_as_people_save_it(tmp_path, text, encoding):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert values(tmp_path / "t.csv") == [("Tür", 1200.5)]


def test_spreadsheet_with_a_title_on_its_second_sheet(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Week 2"], [], ["Part", "Length mm"], [17, 1.125]):
        (book["bill"] if "bill" in book else book.create_sheet("bill")).append(row)
    book.save(tmp_path / "t.xlsx")
    assert values(tmp_path / "t.xlsx") == [("17", 1.125)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "header row"),
        ("part,size\na,1", "a column named length_mm"),
        ("part,length_mm\n\na,12OO", 'row 3: length_mm is "12OO", which is not a number'),
        ("part;length_mm\na;1.200", "could mean 1200 or 1.2000"),
        ("part,length_mm\na,1,5", "row 2: it has more cells"),
        ("part,length_mm,Part\na,1,b", "two columns are named part"),
    ],
)
def test_errors_name_the_row_and_the_cause(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        values(tmp_path / "t.csv")


@given(st.integers(-(10**9), 10**9), st.sampled_from([",.", ".,", " ,", "'."]))
def test_numbers_in_any_locale(cents, marks):
    assert parse_number(f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))) == cents / 100


def test_written_text_is_never_a_formula(tmp_path):
    with csv_writer(tmp_path / "t.csv", ["a", "b"]) as write:
        write(["=cmd()", -1])
    assert (tmp_path / "t.csv").read_text("utf-8-sig").splitlines() == ["a,b", "'=cmd(),-1"]
