import numpy as np
import openpyxl
import pytest
from hypothesis import given, strategies as st

from woodlens.core.errors import InputError
from woodlens.core.spectrum import Spectrum
from woodlens.io.spectra import read_spectra
from woodlens.io.spectra.text import write_wide

X = [980.5, 990.5, 1000.5, 1010.5, 1020.5, 1030.5]
Y = [133.333, 0.25, -1.5, 2433.125, 5.0, 6.125]


def rows(separator, mark=".", order=1):
    return "".join(separator.join(map(str, pair[::order])).replace(".", mark) + "\n" for pair in zip(X, Y, strict=True))


def read(tmp_path, text, encoding="utf-8", **units):
    (tmp_path / "s.txt").write_bytes(text.encode(encoding))
    return read_spectra(tmp_path / "s.txt", **units)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), ("\t", ","), ("   ", ","), (" ", ".")])
def test_two_columns_in_any_dialect(tmp_path, separator, mark, encoding):
    header = f"Muestra número 4\n\nnm{separator}Reflectance\n"
    (spectrum,) = read(tmp_path, header + rows(separator, mark), encoding)
    assert (spectrum.x.tolist(), spectrum.y.tolist()) == (X, Y)
    assert (spectrum.x_unit, spectrum.y_unit, spectrum.x_unit_assumed) == ("nm", "reflectance", False)


@pytest.mark.parametrize(
    "text",
    [
        "Absorbance,Wavelength (nm)\n" + rows(",", order=-1),
        ",x,y\n" + "".join(f"{index},{line}\n" for index, line in enumerate(rows(",").split())),
        rows(",").replace("980.5", "\uff19\uff18\uff10\uff0e\uff15"),
        "Date: 1 May\n>>>>>Begin Spectral Data<<<<<\n" + rows("\t", ",") + ">>>>>End Spectral Data<<<<<\n",
        "Wave;Sample;Dark;Reference;Reflectance\n[nm];[counts];[counts];[counts];[%]\n\n" + rows(";7;8;9;"),
    ],
    ids=["axis last", "row numbers", "wide digits", "ocean optics", "avantes"],
)
def test_layouts_with_one_spectrum(tmp_path, text):
    (spectrum,) = read(tmp_path, text)
    assert (spectrum.x.tolist(), spectrum.y.tolist()) == (X, Y)


@pytest.mark.parametrize("names", ["1,2,3,4,5,6", "S101,S102,S103,S104,S105,S106", "a,b,c,d,e,f"])
def test_a_spectrum_a_column_is_not_taken_for_a_wide_table(tmp_path, names):
    spectra = read(tmp_path, f"wavelength,{names}\n" + rows(",1,2,3,4,5,"))
    assert [each.x.tolist() for each in spectra] == [X] * 6
    assert spectra[-1].y.tolist() == Y


def test_an_unnamed_unit_is_marked_as_assumed_and_can_be_given(tmp_path):
    assert read(tmp_path, rows(","))[0].x_unit_assumed
    (spectrum,) = read(tmp_path, rows(","), x_unit="cm-1", y_unit="absorbance")
    assert (spectrum.x_unit, spectrum.y_unit, spectrum.x_unit_assumed) == ("cm-1", "absorbance", False)
    assert read(tmp_path, "nm,y\n" + rows(","), x_unit="cm-1")[0].x_unit == "nm"


@pytest.mark.parametrize("heading", ["{}", "X{}", "{} nm", "nm_{}", '"{:,}"'])
def test_wide_table(tmp_path, heading):
    header = ",".join(heading.format(x) for x in range(980, 1040, 10))
    first, second = read(
        tmp_path, f"id,{header},species\n7,1,2,3,4,5,6,Ipê\n\n8,1,2,NA,4,5,6,oak\nTotal,2,4,3,8,10,12,\n"
    )
    assert first.x.tolist() == [980, 990, 1000, 1010, 1020, 1030]
    assert first.details == {"id": "7", "species": "Ipê"}
    assert (second.y.tolist(), second.source.endswith("row 4")) == ([1, 2, 4, 5, 6], True)


def test_spreadsheet(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Reflectance, May"], ["specimen", *X], [12, *Y]):
        book.active.append(row)
    book.save(tmp_path / "s.xlsx")
    (spectrum,) = read_spectra(tmp_path / "s.xlsx")
    assert (spectrum.x.tolist(), spectrum.y.tolist()) == (X, Y)
    assert (spectrum.y_unit, spectrum.details) == ("reflectance", {"specimen": "12"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("file,species\na,b\n", "no spectrum found"),
        (rows(",").replace("-1.5", "12OO"), 'row 3: "12OO" is not a number'),
        ("x,y\n" + rows(",").replace("980.5", "ca 980.5"), 'row 2: "ca 980.5" is not a number'),
        (rows(",").replace("0.25", "0,25"), "row 2: it has more numbers"),
        (rows(",") * 2, "does not run one way"),
        ("id,400,410,420,430,440\na,1,2,3\n", "row 2: it has 4 cells and the header 6"),
        ("id,400,410,420,430,440\na,1,2,#DIV/0!,4,5\n", 'row 2: the value at 420 is "#DIV/0!"'),
    ],
)
def test_bad_input_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


axes = st.lists(st.floats(-1e4, 1e5), min_size=3, max_size=9, unique=True).map(sorted)


@given(st.lists(axes, min_size=1, max_size=3), st.sampled_from(["nm", "cm-1", "minutes"]))
def test_what_is_written_reads_back(tmp_path_factory, xs, unit):
    path = tmp_path_factory.mktemp("wide") / "s.csv"
    written = [Spectrum("a", np.array(x), np.cos(x), unit, "absorbance", details={"tree": "Ipê; 1"}) for x in xs]
    write_wide(path, written)
    for before, after in zip(written, read_spectra(path), strict=True):
        assert (after.x.tolist(), after.y.tolist()) == (before.x.tolist(), before.y.tolist())
        assert (after.x_unit, after.y_unit, after.details["tree"]) == (unit, "absorbance", "Ipê; 1")


@pytest.mark.parametrize(
    ("header", "values", "expected"),
    [
        ("nm,W201,W202,W203,W204,W205", "1,2,3,4,5", [1, 2, 3, 4, 5]),
        (",W201,W202,W203,W204,W205", "1,2,3,4,5", [1, 2, 3, 4, 5]),
        ("Wavelength,Absorbance,Reference Signal,Sample Signal", "1,900,500", [1]),
        ("Wavelength,Reflectance,SD", "1,9", [1]),
        ("Wavelength,Dark,Reference,oak1,oak2", "5,900,1,2", [1, 2]),
        ("# slit 50 um", "1", [1]),
    ],
)
def test_which_columns_are_spectra(tmp_path, header, values, expected):
    spectra = read(tmp_path, header + "\n" + "".join(f"{x},{values}\n" for x in X))
    assert [(each.x.tolist(), each.x_unit, each.y[0]) for each in spectra] == [(X, "nm", y) for y in expected]


@pytest.mark.parametrize("title", ["Instrument,MicroNIR 1700", "Resolution 8 cm-1"])
def test_a_word_in_a_title_is_not_the_unit(tmp_path, title):
    (spectrum,) = read(tmp_path, f"{title}\nSample,900,910,920,930,940\noak,1,2,3,4,5\n")
    assert spectrum.x_unit == "nm"


def test_a_stated_percent_is_believed(tmp_path):
    (spectrum,) = read(tmp_path, "nm,%T\n" + "".join(f"{x},1\n" for x in X))
    assert spectrum.with_y_unit("absorbance").y == pytest.approx(2)


def test_every_sheet_is_read(tmp_path):
    book = openpyxl.Workbook()
    for sheet, y in ((book.active, 1), (book.create_sheet(), 2)):
        for x in X:
            sheet.append([x, y])
    book.save(tmp_path / "s.xlsx")
    assert [spectrum.y[0] for spectrum in read_spectra(tmp_path / "s.xlsx")] == [1, 2]


def both_layouts(headings, unit, value):
    yield ";".join(["name", *(f"{x} {unit}".strip() for x in headings)]) + f"\na{f';{value}' * len(headings)}\n"
    yield f"x {unit};y\n".replace("x ", "wavelength ") + "".join(f"{x};{value}\n" for x in headings)


@pytest.mark.parametrize(
    ("spelling", "first", "unit", "value", "scale"),
    [
        (",", 1000, "nm", "0.31", 1),
        (",", 1000, "nm", "0,31", 1),
        (".", 1000, "nm", "31", 1),
        (",", 1000, "", "0.31", 1),
        (".", 1000, "", "0,31", 1),
        (",", 980, "", "31", 1),
        (",", 9980, "cm-1", "31", 1),
        (",", 1000.5, "nm", "31", 1),
        ("'", 1000, "", "31", 1),
        ("\u00a0", 1000, "nm", "31", 1),
        (",", 1000, "µm", "0.31", 1000),
        (",", 1000, "", "0,31", 1000),
        (".", 1000, "", "0.31", 1000),
    ],
)
def test_thousands_in_wavelengths(tmp_path, spelling, first, unit, value, scale):
    x = [first + 10 * step for step in range(5)]
    for text in both_layouts([f"{each:,}".replace(",", spelling) for each in x], unit, value):
        (spectrum,) = read(tmp_path, text)
        assert spectrum.x.tolist() == [each / scale for each in x]


def test_wavelengths_that_nothing_decides_are_refused(tmp_path):
    for text in both_layouts([f"{x:,}" for x in range(4000, 4050, 10)], "", "31"):
        with pytest.raises(InputError, match='"4,000" could be thousands or decimals'):
            read(tmp_path, text)
