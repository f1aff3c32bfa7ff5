import itertools

import pytest
from hypothesis import given, strategies as st

from woodlens.core.errors import InputError
from woodlens.io.spectra import read_spectra
from woodlens.io.spectra.jcamp import decode_lines


def coded(number, positive, negative):
    digits = str(abs(number))
    return (positive if number >= 0 else negative)[int(digits[0])] + digits[1:]


def difference_line(values):
    line = "1" + coded(values[0], "@ABCDEFGHI", "@abcdefghi")
    for step, run in itertools.groupby(b - a for a, b in itertools.pairwise(values)):
        count = len(list(run))
        line += coded(step, "%JKLMNOPQR", "%jklmnopqr") + (coded(count, " STUVWXYZs", "") if count > 1 else "")
    return line


@given(st.lists(st.tuples(st.integers(-300, 300), st.integers(1, 25)), min_size=1, max_size=6))
def test_difference_form_with_long_repeats(runs):
    values = list(itertools.accumulate([7, *(step for step, count in runs for _ in range(count))]))
    lines = [difference_line(values[start : start + 31]) for start in range(0, len(values), 30)]
    assert decode_lines(lines)[0] == values


@pytest.mark.parametrize("line", ["1 5 5 5 -12", "1+5+5+5-12", "1EEEa2", "1EUa2", "1,0.5E+01,5,5.0,-12"])
def test_every_form_gives_the_same_values(line):
    assert decode_lines([line])[0] == [5, 5, 5, -12]


@pytest.mark.parametrize(
    ("data", "message"),
    [("1AJJ\n3DJ", "check value fails"), ("1 1 2 3", "3 points, and its header says 4"), ("1 1 2 ! 4", "damaged")],
)
def test_damage_is_refused(tmp_path, data, message):
    (tmp_path / "s.jdx").write_text(
        f"##TITLE=a\n##FIRSTX=1\n##LASTX=4\n##NPOINTS=4\n##XYDATA=(X++(Y..Y))\n{data}\n##END="
    )
    with pytest.raises(InputError, match=message):
        read_spectra(tmp_path / "s.jdx")


def test_points_with_decimal_commas(tmp_path):
    (tmp_path / "s.jdx").write_text(
        "##TITLE=a\n##NPOINTS=3\n##XYPOINTS=(XY..XY)\n400,5, 1,25\n401,5, -2,0\n402,5, 3,0\n##END="
    )
    (spectrum,) = read_spectra(tmp_path / "s.jdx")
    assert (spectrum.x.tolist(), spectrum.y.tolist()) == ([400.5, 401.5, 402.5], [1.25, -2, 3])


@pytest.mark.parametrize(
    ("lines", "values"),
    [
        (["1 1.5E2 1.6e2", "3 17E1 1.8E+2"], [150, 160, 170, 180]),
        (["1E0,15E1,-2E-1"], [150, -0.2]),
        (["1+1.5E2-1.6E2"], [150, -160]),
        # These are squeezed values that all start with 5.
        (["1E2E3", "3e4"], [52, 53, -54]),
        (["1E2", "2E3"], [52, 53]),
        (["1 E2 E3"], [52, 53]),
    ],
)
def test_an_exponent_needs_no_sign_in_plain_data(lines, values):
    assert decode_lines(lines)[0] == values


def test_only_the_closing_line_may_have_zero_for_its_check_value():
    assert decode_lines(["1C1JSJS", "3C3kS", "4@", ""])[0] == [31, 32, 33, 31]
    assert decode_lines(["1C1C2", "3@"])[0] == [31, 32, 0]
    with pytest.raises(ValueError, match="check value fails"):
        decode_lines(["1C1JSJS", "3@", "3C3kS"])
