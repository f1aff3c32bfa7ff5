"""SPC files laid out as Galactic's specification says."""

import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, strategies as st

from woodlens import InputError, read_spectra

X, Y = [1000, 1010, 1020, 1030], [0.25, -0.5, 1.75, 3]
SHORT, MULTIFILE, ANY_ORDER, OWN_X, LISTED_X = 0x01, 0x04, 0x08, 0x40, 0x80
FLOATS = -128


def header(flags=0, exponent=FLOATS, count=4, subfiles=1, log_at=0):
    fields = struct.pack("<BBxbIddIBB", flags, 0x4B, exponent, count, X[0], X[-1], subfiles, 3, 129)
    return (fields.ljust(248, b"\0") + struct.pack("<I", log_at)).ljust(512, b"\0")


def subfile(values, exponent=FLOATS, count=0):
    return struct.pack("<xb14xI12x", exponent, count) + values


def floats(values):
    return np.array(values, "<f4").tobytes()


def fractions(exponent, bits=32):
    return (np.array(Y) * 2 ** (bits - exponent)).astype(f"<i{bits // 8}").tobytes()


def with_log(declared, text):
    return header(log_at=560) + subfile(floats(Y)) + struct.pack("<III52x", declared, 4096, 64) + text


FILES = {
    "log shorter than declared": with_log(252, b"NOTE=a\r\n\0"),
    "log of no length": with_log(0, b"NOTE=a\r\n\0"),
    "two equals signs in the log": with_log(72, b"A=b=c\r\n\0"),
    "the header's exponent": header(exponent=3) + subfile(fractions(3), 0),
    "16 bits": header(SHORT, 3) + subfile(fractions(3, 16), 3),
    "listed x": header(LISTED_X) + floats(X) + subfile(floats(Y)),
    "subfiles' exponents": header(MULTIFILE | ANY_ORDER, 0, subfiles=2)
    + subfile(fractions(3), 3)
    + subfile(fractions(5), 5),
    "own x": header(MULTIFILE | OWN_X | LISTED_X, count=0) + subfile(floats(X + Y), count=4),
    "directory": header(MULTIFILE | OWN_X | LISTED_X, count=512)
    + struct.pack("<I8x", 524)
    + subfile(floats(X + Y), count=4),
}


@pytest.mark.parametrize("name", FILES)
def test_every_layout_gives_the_same_points(tmp_path, name):
    (tmp_path / "s.spc").write_bytes(FILES[name])
    found = [(each.x.tolist(), each.y.tolist(), each.x_unit, each.y_unit) for each in read_spectra(tmp_path / "s.spc")]
    assert found == [(X, Y, "nm", "reflectance")] * (2 if name == "subfiles' exponents" else 1)


@pytest.mark.parametrize("content", [header(count=2**32 - 1), header(subfiles=2**32 - 1), header(count=0, subfiles=9)])
def test_a_header_that_promises_more_than_there_is(tmp_path, content):
    (tmp_path / "s.spc").write_bytes(content + subfile(floats(Y)))
    with pytest.raises(InputError, match="truncated or damaged"):
        read_spectra(tmp_path / "s.spc")


@given(st.sampled_from(list(FILES)), st.integers(0, 30) | st.integers(512, 550), st.binary(max_size=4))
def test_any_damage_gives_finite_points_or_a_message(tmp_path_factory, name, place, scrap):
    path = tmp_path_factory.mktemp("spc") / "s.spc"
    path.write_bytes(FILES[name][:place] + scrap + FILES[name][place + len(scrap) :])
    with suppress(InputError):
        assert all(np.isfinite([each.x, each.y]).all() for each in read_spectra(path))
