"""Files as instruments wrote them, checked against something other than our own reader."""

import csv
import re
import struct

import brukeropus
import jcamp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from woodlens.core.errors import InputError
from woodlens.io.spectra import read_readings, read_spectra


@pytest.fixture
def formats(shared):
    return shared / "data/spectra/formats"


@pytest.mark.parametrize(("name", "unit"), [("nir", "nm"), ("s_evenx", "cm-1"), ("s_xy", "minutes")])
def test_spc_has_the_expected_values(formats, name, unit):
    expected = np.loadtxt(formats / f"spc/expected/{name}.spc.txt")
    spectra = read_spectra(formats / f"spc/{name}.spc")
    assert_allclose(np.column_stack([spectra[0].x, *(each.y for each in spectra)]), expected, rtol=1e-6)
    assert spectra[0].x_unit == unit


@pytest.mark.parametrize("name", ["dupdec1", "fixinc4", "jtpolys", "jtpolysd", "pacdec1"])
def test_jcamp_agrees_with_its_header(formats, name):
    path = formats / f"jcamp/{name}.jdx"
    header = {key: float(value) for key, value in re.findall(r"##(\w+)= *([-.\d][-+.\deE]*)", path.read_text())}
    (spectrum,) = read_spectra(path)
    found = {"FIRSTY": spectrum.y[0], "MAXY": spectrum.y.max(), "FIRSTX": spectrum.x[0], "LASTX": spectrum.x[-1]}
    # jtpolysd's YFACTOR is mistyped by 0.2%.
    for key in found.keys() & header.keys():
        assert found[key] == pytest.approx(header[key], rel=2e-3 if name == "jtpolysd" else 1e-4)


@pytest.mark.parametrize("name", ["dupdec1", "fixinc4", "pacdec1"])
def test_jcamp_agrees_with_another_reader(formats, name):
    path = formats / f"jcamp/{name}.jdx"
    assert_allclose(read_spectra(path)[0].y, jcamp.readfile(path)["y"])


def test_jcamp_twins_differ_only_by_their_factors(formats):
    plain, packed = (read_spectra(formats / f"jcamp/{name}.jdx")[0] for name in ("jtpolys", "jtpolysd"))
    assert_allclose(plain.y / 2.384185791e-09, packed.y / 2.3884185791e-09, rtol=1e-6)


def test_ocean_optics_jcamp_agrees_with_its_header_and_spc_axis(formats):
    blocks = read_spectra(formats / "lightr/OceanOptics_period.jdx")
    assert [(each.y[0], each.is_reference) for each in blocks] == [(32822.795, False), *[(32822.795, True)] * 2]
    (reading,) = read_readings(formats / "lightr/OceanOptics_period.jdx")
    (binary,) = read_spectra(formats / "lightr/OceanOptics.spc")
    assert_allclose(reading.x, binary.x, atol=0.006)
    assert [each.y.min() for each in blocks] == [1647.796, 1654.349, 1555.227]


def test_ocean_optics_spc_is_the_floats_after_its_headers(formats):
    path = formats / "lightr/OceanOptics.spc"
    assert_allclose(read_spectra(path)[0].y, struct.unpack_from("<3648f", path.read_bytes(), 512 + 4 * 3648 + 32))


@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("jazspec.jaz", 2048),
        ("OceanView.txt", 2389),
        ("OceanView_nonEN.txt", 2048),
        ("OO_comma.txt", 2048),
        ("OOusb4000.txt", 3648),
        ("FMNH6834.00000001.Master.Transmission", 3648),
        ("avantes_export.ttt", 401),
        ("avasoft8.txt", 401),
        ("RS-1.dpt", 3439),
        ("spec.csv", 1994),
    ],
)
def test_text_exports_have_every_line_of_numbers(formats, name, points):
    text = (formats / "lightr" / name).read_text(encoding="latin-1")
    text = text.replace(",", "." if "\t" in text else " ").replace(";", " ")
    lines = [line.split() for line in text.splitlines() if re.fullmatch(r"[-\d.E\s]+", line) and len(line.split()) > 1]
    (spectrum,) = read_spectra(formats / "lightr" / name)
    assert (len(lines), spectrum.x_unit) == (points, "nm")
    assert_allclose(np.column_stack([spectrum.x, spectrum.y]), np.array(lines, float)[:, [0, -1]])


@pytest.mark.parametrize(
    ("name", "key", "unit"), [("test_spectra.0", "r", "reflectance"), ("BF_lo_01_soil_cal.1", "a", "absorbance")]
)
def test_opus_agrees_with_its_header(formats, name, key, unit):
    header = getattr(brukeropus.read_opus(str(formats / "opus" / name)), key).params
    (spectrum,) = read_spectra(formats / "opus" / name)
    found = [len(spectrum.x), spectrum.x[0], spectrum.x[-1], spectrum.y.min(), spectrum.y.max()]
    assert_allclose(found, [header.npt, header.fxv, header.lxv, header.mny, header.mxy])
    assert (spectrum.x_unit, spectrum.y_unit) == ("cm-1", unit)


def test_asd_is_its_counts_over_its_white_reference(formats):
    content = (formats / "asd/soil.asd").read_bytes()
    counts, white = (struct.unpack_from("<2151d", content, start) for start in (484, 484 + 2151 * 8 + 20))
    (spectrum,) = read_spectra(formats / "asd/soil.asd")
    assert_allclose(spectrum.y, np.divide(counts, white))
    assert spectrum.x[[0, -1]].tolist() == list(struct.unpack_from("<2f", content, 410)) == [350, 2500]
    assert 0 < spectrum.y.min() < spectrum.y.max() < 1


def test_the_eth_table_as_published(shared):
    path = shared / "data/spectra/eth-materials/reflectance.csv"
    header, *rows = csv.reader(path.read_text().splitlines(), delimiter=";")
    spectra = read_spectra(path)
    assert_allclose([each.y for each in spectra], np.array([row[1:-3] for row in rows], float))
    assert_allclose(spectra[0].x, np.array(header[1:-3], float))
    assert [each.details["Material specimen"] for each in spectra] == [row[-1] for row in rows]


@pytest.mark.parametrize("name", ["spc/nir.spc", "asd/soil.asd", "opus/test_spectra.0", "jcamp/dupdec1.jdx"])
@pytest.mark.parametrize("share", [0.1, 0.9])
def test_a_truncated_file_is_refused(formats, tmp_path, name, share):
    content, cut = (formats / name).read_bytes(), tmp_path / name.partition("/")[2]
    cut.write_bytes(content[: int(len(content) * share)])
    with pytest.raises(InputError, match="truncated or damaged"):
        read_spectra(cut)
