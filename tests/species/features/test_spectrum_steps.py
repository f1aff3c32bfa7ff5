import numpy as np
from hypothesis import given, strategies as st
from scipy.signal import savgol_filter

from woodlens.species.features.spectrum_steps import derivative, snv


@given(st.integers(21, 60), st.sampled_from([3, 5, 21]), st.integers(1, 2))
def test_the_derivative_is_scipys(points, window, order):
    values = np.random.default_rng(points).normal(size=(2, points))
    expected = savgol_filter(values, window, 2, order)
    np.testing.assert_allclose(derivative(values, order=order, window=window), expected, atol=1e-9)


def test_a_flat_spectrum_gives_zeros():
    assert not snv(np.full(8, 0.5)).any()
