"""The parsers that are the project's own: what is written reads back, and damage never passes for other values."""

import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, strategies as st

from tests.io.spectra.test_jcamp import coded, difference_line
from woodlens.core.errors import InputError
from woodlens.io.spectra import read_spectra

counts = st.lists(st.integers(1, 60_000), min_size=12, max_size=30)
JCAMP_LINES = {
    "plain": lambda values: " " + " ".join(map(str, values[:4])),
    "packed": lambda values: "".join(f"{value:+}" for value in values[:4]),
    "squeezed": lambda values: "".join(coded(value, "@ABCDEFGHI", "@abcdefghi") for value in values[:4]),
    "differences": lambda values: difference_line(values).removeprefix("1"),
}


def axis(y):
    return [400.0 + 2 * index for index in range(len(y))]


def jcamp_file(y, form="differences"):
    lines = [f"{400 + 2 * at}{JCAMP_LINES[form](y[at : at + 5])}" for at in range(0, len(y), 4)]
    header = f"##TITLE=a\n##XUNITS=NANOMETERS\n##FIRSTX=400\n##LASTX={axis(y)[-1]}\n##NPOINTS={len(y)}"
    return "\n".join([header, "##XYDATA=(X++(Y..Y))", *lines, "##END="]).encode()


def asd_file(y, number_format=2, mark=b"as8"):
    header, kind = bytearray(mark.ljust(484, b"\0")), "fid"[number_format]
    struct.pack_into("<B4xffB4xH", header, 186, 1, 400, 2, number_format, len(y))
    values, white = (struct.pack(f"<{len(y)}{kind}", *each) for each in (y, [1] * len(y)))
    return bytes(header) + values + (b"" if mark == b"ASD" else struct.pack("<H16xH2s", 0xFFFF, 2, b"hi") + white)


def column_file(y, separator=",", mark=".", spelling="{}"):
    rows = [("nm", "counts"), *((f"{x:g}", spelling.format(value)) for x, value in zip(axis(y), y, strict=True))]
    return "\n".join(separator.join(row) for row in rows).replace(".", mark).encode()


def wide_file(y, separator=",", mark=".", spelling="{}"):
    rows = [["id", *(f"{x:g}" for x in axis(y))], ["a", *map(spelling.format, y)]]
    return "\n".join(separator.join(row) for row in rows).replace(".", mark).encode()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("spectra") / "reading"

    def points(content):
        path.write_bytes(content)
        return [(each.x.tolist(), each.y.tolist()) for each in read_spectra(path)]

    return points


@given(st.lists(st.integers(-99_999, 99_999), min_size=3, max_size=30), st.sampled_from(list(JCAMP_LINES)))
def test_jcamp_reads_back(read, y, form):
    assert read(jcamp_file(y, form)) == [(axis(y), y)]


@given(counts, st.integers(0, 2), st.sampled_from([b"ASD", b"as2", b"as8"]))
def test_asd_reads_back(read, y, number_format, mark):
    assert read(asd_file(y, number_format, mark)) == [(axis(y), y)]


@given(
    st.lists(st.floats(-1e5, 1e5), min_size=6, max_size=30),
    st.sampled_from([column_file, wide_file]),
    st.sampled_from([",.", ";,", ";.", "\t,", "\t.", " ,", " ."]),
    st.sampled_from(["{:.2f}", "{:.3f}", "{:.6f}", "{:.4E}"]),
)
def test_text_reads_back(read, y, layout, dialect, spelling):
    assert read(layout(y, *dialect, spelling)) == [(axis(y), [float(spelling.format(value)) for value in y])]


@given(counts, st.sampled_from([jcamp_file, asd_file]), st.integers(1, 150))
def test_a_file_cut_short_is_refused(read, y, layout, lost):
    with pytest.raises(InputError):
        read(layout(y)[: -lost - 3])


@given(counts, st.sampled_from(list(JCAMP_LINES)), st.data())
def test_jcamp_lines_out_of_order_give_no_other_values(read, y, form, data):
    lines = jcamp_file(y, form).splitlines()
    lines[6:-1] = data.draw(st.permutations(lines[6:-1]))
    with suppress(InputError):
        assert read(b"\n".join(lines)) == [(axis(y), y)]


def test_a_jcamp_axis_is_not_stretched_by_a_wrong_header(read):
    with pytest.raises(InputError, match="a line starts at 408, and by the header at 416"):
        read(jcamp_file([5] * 11).replace(b"LASTX=420", b"LASTX=440"))


@given(counts, st.sampled_from([195, 204]), st.integers(0, 11))
def test_asd_without_its_step_or_its_length_is_refused(read, y, place, channels):
    content = bytearray(asd_file([value + 1 / 3 for value in y]))
    struct.pack_into("<I", content, place, channels if place == 204 else 0)
    with pytest.raises(InputError, match="damaged"):
        read(content)


@given(counts, st.sampled_from([column_file, wide_file]), st.sampled_from(["12OO", "1_0", "1.2.3", "#REF!"]), st.data())
def test_a_value_that_is_no_number_is_named_wherever_it_is(read, y, layout, bad, data):
    y[data.draw(st.sampled_from([0, 5, -1]))] = bad
    with pytest.raises(InputError, match=bad):
        read(layout(y))


@pytest.mark.parametrize("layout", [jcamp_file, asd_file, column_file, wide_file])
@given(y=counts, data=st.data())
def test_any_damage_gives_finite_points_or_a_message(read, layout, y, data):
    content = bytearray(layout(y))
    scraps = st.binary(max_size=4) | st.text(',;\t\n .-"#=9eEnaifsS%J', max_size=5).map(str.encode)
    for _ in range(data.draw(st.integers(1, 4))):
        place = data.draw(st.integers(0, len(content)))
        content[place : place + data.draw(st.integers(0, 4))] = data.draw(scraps)
    with suppress(InputError):
        assert all(len(x) == len(y) >= 3 and np.isfinite([x, y]).all() for x, y in read(content))


@pytest.mark.parametrize("layout", [column_file, wide_file])
def test_grouped_thousands_are_not_taken_for_decimals(read, layout):
    with pytest.raises(InputError, match="could mean 1250 or"):
        read(layout([940, 980, 1250, 1300, 990, 900], ";", spelling="{:,}"))
