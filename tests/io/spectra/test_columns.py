"""Exports that hold more than a specimen's spectrum, laid out as the instruments' programs write them."""

import pytest

from woodlens import InputError, read_spectra
from woodlens.io import read_readings

X = [1000, 1001, 1002, 1003, 1004, 1005]
SED = "Version: 2.2\nTemperature (C): 35.3,9.0,-5.3,35.4,9.0,-5.3\nChannels: 6\nColumns [4]:\nData:\n"
SIG = "/*** Spectra Vista SIG Data ***/\nname= a.sig\nexternal data set1= 0,100,200,300,400,500,600\ndata= \n"


def write(tmp_path, header, values, name="s.csv", separator=","):
    (tmp_path / name).write_text(header + "".join(f"{x}{separator}{values}\n" for x in X))
    return tmp_path / name


def first_values(spectra):
    return [(each.y[0], each.y_unit) for each in spectra]


@pytest.mark.parametrize(
    ("headings", "values", "expected"),
    [
        ("Norm. DN (Ref.)|Norm. DN (Target)|Reflect. %", "3.0E+002|1.2E+002| 40.0", (40, "reflectance")),
        ("Rad. (Ref.)|Rad. (Target)|Tgt./Ref. %", "3|1.2|40", (40, "reflectance")),
        ("Irrad. (Ref.)|Irrad. (Target)|Reflect. [1.0]", "3|1.2|0.4", (0.4, "reflectance")),
        ("Chan.#|Rad. (Ref.)|Rad. (Target)|Tgt./Ref. %|Reflect. %", "7|3|1.2|40|39", (39, "reflectance")),
        ("Norm. DN (Ref.)|Norm. DN (Target)", "300|120", (120, "counts")),
        ("Raw Counts (Target)|Rad. (Target)", "900|1.2", (1.2, "unknown")),
        ("Reflect. %", "40", (40, "reflectance")),
        ("Irr. (Ref.)|Irr. (Target)", "3|1.2", (1.2, "unknown")),
        ("Irr. (Ref.)|Irr. (Target)|Reflect. %", "3|1.2|40", (40, "reflectance")),
        ("Rad. (Ref.)|Rad. (Target)|-log Reflect.", "3|1.2|0.4", (0.4, "absorbance")),
    ],
)
def test_spectral_evolution(tmp_path, headings, values, expected):
    header = f"{SED}Wvl|{headings}\n".replace("|", "\t")
    (spectrum,) = read_spectra(write(tmp_path, header, values.replace("|", "\t"), "s.sed", "\t"))
    assert (spectrum.x.tolist(), spectrum.x_unit, first_values([spectrum])) == (X, "nm", [expected])


@pytest.mark.parametrize("values", ["300.00  3.75  1.25", "300,00  3,75  1,25"])
@pytest.mark.parametrize("header", [SIG, f"\n{SIG}", SIG.partition("\n")[2]])
def test_spectra_vista(tmp_path, header, values):
    (spectrum,) = read_spectra(write(tmp_path, header, values, "s.sig", "  "))
    assert (spectrum.x.tolist(), spectrum.x_unit, spectrum.x_unit_assumed) == (X, "nm", False)
    assert spectrum.with_y_unit("reflectance").y == pytest.approx(0.0125)


def test_a_sig_file_without_reflectance_is_refused(tmp_path):
    with pytest.raises(InputError, match="no column of reflectance"):
        read_spectra(write(tmp_path, "///GER SIGNATUR FILE///\ndata=\n", "300  120", "s.sig", "  "))


def test_field_spectrometers_are_found_in_a_folder_and_averaged(tmp_path, cli):
    write(tmp_path, SIG, "300  90  30", "a.sig", "  ")
    write(tmp_path, f"{SED}Wvl\tRad. (Ref.)\tRad. (Target)\tReflect. %\n", "3\t1.5\t50", "b.sed", "\t")
    assert cli("spectra", tmp_path, "--average", "--json").records[0]["y"] == pytest.approx([0.4] * 6)


@pytest.mark.parametrize(
    ("headings", "listed", "averaged"),
    [
        ("Counts,Reflectance,Temperature", [2], [2]),
        ("Reflectance,Reflectance SD,Moisture", [1, 3], [1]),
        ("Moisture,%R,%T", [1, 2, 3], [2]),
        ("Reflectance 1,Absorbance,Reflectance 2", [1, 2, 3], [1, 3]),
        ("Intensity 1,Intensity 2,Temp (C)", [1, 2], [1, 2]),
        ("white oak,dark red meranti,raw birch", [1, 2, 3], [1, 2, 3]),
        ("White reference,Target A,Target B", [2, 3], [2, 3]),
        ("Reference,Sample A,Sample B", [2, 3], [2, 3]),
        ("Dark,Sample,Processed", [3], [3]),
        ("Absorbance (AU),Reference Signal (unitless),Sample Signal (unitless)", [1], [1]),
        ("Mean,Max,StdDev", [1], [1]),
        ("Std 1,Std 2,30 min", [1, 2, 3], [1, 2, 3]),
        ("R,T,A", [1, 2, 3], [1]),
        ("A,B,C", [1, 2, 3], [1, 2, 3]),
        ("Energy (eV),Absorbance,Absorbance 2nd derivative", [2], [2]),
    ],
)
def test_different_quantities_are_not_averaged(tmp_path, cli, headings, listed, averaged):
    path = write(tmp_path, f"Wavelength,{headings}\n", "0.1,0.2,0.3")
    assert [round(10 * each.y[0]) for each in read_spectra(path)] == listed
    assert [round(10 * each.y[0]) for each in read_readings(path)] == averaged
    (mean,) = cli("spectra", path, "--average", "--y-unit", "reflectance", "--json").records
    assert mean["y"][0] == pytest.approx(sum(averaged) / len(averaged) / (1000 if "%" in headings else 10))


def test_a_repeated_axis_is_no_spectrum_even_without_a_heading(tmp_path):
    (tmp_path / "s.csv").write_text("".join(f"{x},0.1,{x},0.2\n" for x in X))
    assert [each.y[0] for each in read_spectra(tmp_path / "s.csv")] == [0.1, 0.2]


def cary(tmp_path, scans, marks=",."):
    """Each scan has a name, a heading and its points. A log of the settings follows them."""
    rows = ["".join(f"{name},," for name, _, _ in scans), "".join(f"Wavelength (nm),{y}," for _, y, _ in scans)]
    for index in range(max(len(points) for _, _, points in scans)):
        rows.append("".join("{},{},".format(*points[index]) if points[index:] else ",," for _, _, points in scans))
    for name, _, _ in scans:
        rows += ["", f"{name},", name, "Collection Time: 5/1/2026 2:31:09 PM", "<SBW (nm)> , 2.000"]
    (tmp_path / "s.csv").write_text("\n".join(rows).translate(str.maketrans(",.", marks)))
    return tmp_path / "s.csv"


def scan(first, count, y):
    return [(first - 0.5 * step, y) for step in range(count)]


@pytest.mark.parametrize("marks", [",.", ";,"])
@pytest.mark.parametrize(
    "names", [["oak"], ["white oak", "Std 1", "Ref ash"], list("23456"), [f"S10{n}" for n in range(5)]]
)
def test_a_cary_s_samples_have_their_names(tmp_path, names, marks):
    path = cary(tmp_path, [(name, "Abs", scan(800, 6, y / 4)) for y, name in enumerate(names)], marks)
    spectra = read_readings(path)
    assert [each.details["sample"] for each in spectra] == names
    assert first_values(spectra) == [(y / 4, "absorbance") for y in range(len(names))]
    assert len(names) == 1 or [each.source for each in spectra] == [f"{path}, sample {name}" for name in names]


def test_a_cary_s_scans_keep_their_own_axes_and_its_baselines_are_skipped(tmp_path):
    scans = [("oak", "%R", scan(700, 4, 40)), ("ash", "F(R)", scan(800, 20, 0.5)), ("elm", "%R", scan(900, 5, 30))]
    spectra = read_readings(cary(tmp_path, [("Baseline 100%T", "%R", scan(800, 9, 99)), *scans]))
    assert [list(zip(each.x, each.y, strict=True)) for each in spectra] == [points for _, _, points in scans]
    assert [each.y_unit for each in spectra] == ["reflectance", "kubelka-munk", "reflectance"]
