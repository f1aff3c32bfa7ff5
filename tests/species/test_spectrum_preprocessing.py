import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from scipy.signal import savgol_filter

from woodlens.core.errors import InputError, UsageError
from woodlens.core.spectrum import Spectrum
from woodlens.species.spectrum_preprocessing import Grid, common_grid, smoothed_derivative, standard_normal_variate

GRID = Grid(np.arange(1000.0, 2001, 5), "nm", "reflectance")


def wood(x, x_unit="nm", y_unit="reflectance"):
    return Spectrum("s.csv", x, 0.5 + 0.2 * np.sin(x / 90), x_unit, y_unit)


@pytest.mark.parametrize("step", [0.4, 3, 10])
def test_other_units_and_spacings_give_the_same_values(step):
    other = wood(np.arange(2100, 900, -step)).with_x_unit("cm-1").with_y_unit("absorbance")
    assert_allclose(GRID.resample(other), wood(GRID.x).y, atol=2e-3)


def test_a_finer_spectrum_is_averaged_not_sampled():
    x = np.arange(900, 2100, 0.2)
    noisy = Spectrum("s", x, 0.5 + np.random.default_rng(0).normal(0, 0.05, len(x)), "nm", "reflectance")
    assert GRID.resample(noisy).std() < 0.015


@pytest.mark.parametrize(
    ("spectrum", "message"),
    [
        (wood(np.arange(1010.0, 2100)), "covers 1010 to 2099 nm, and 1000 to 2000 nm is needed"),
        (wood(np.arange(1000.0, 2001), "cm-1"), "covers 5000 to 10000 nm"),
        (wood(np.r_[900.0:1400, 1500:2100]), "no values between 1399 and 1500 nm"),
        (wood(GRID.x, "minutes"), "in minutes, which cannot be converted to nm"),
        (wood(GRID.x, "unknown"), "the unit of x is not known"),
        (wood(GRID.x, y_unit="counts"), "in counts, which cannot be converted to reflectance"),
    ],
)
def test_nothing_is_stretched(spectrum, message):
    with pytest.raises(InputError, match=message):
        GRID.resample(spectrum)


def test_one_short_file_does_not_narrow_the_common_range():
    assert common_grid([wood(GRID.x[:50]), *[wood(GRID.x)] * 5]).x.tolist() == GRID.x.tolist()


def test_a_range_outside_the_spectra_is_wrong_usage():
    with pytest.raises(UsageError, match="share under 5 points from 350 to 900 nm"):
        common_grid([wood(GRID.x)], span=(350, 900))


@given(st.integers(21, 60), st.sampled_from([3, 5, 21]), st.integers(1, 2))
def test_the_derivative_is_scipys(points, window, order):
    values = np.random.default_rng(points).normal(size=(2, points))
    expected = savgol_filter(values, window, 2, order)
    np.testing.assert_allclose(smoothed_derivative(values, order=order, window=window), expected, atol=1e-9)


def test_a_flat_spectrum_gives_zeros():
    assert not standard_normal_variate(np.full(8, 0.5)).any()
