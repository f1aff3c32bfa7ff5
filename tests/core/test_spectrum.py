import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose

from woodlens.core.errors import InputError
from woodlens.core.spectrum import X_UNITS, Spectrum

X = np.array([400.0, 500.0, 2500.0])


@given(
    st.lists(st.floats(0.01, 0.99), min_size=3, max_size=3),
    st.sampled_from(X_UNITS),
    st.sampled_from(["absorbance", "kubelka-munk"]),
)
def test_conversions_undo_each_other(y, x_unit, y_unit):
    there = Spectrum("a", X, np.array(y), "nm", "reflectance").with_x_unit(x_unit).with_y_unit(y_unit)
    back = there.with_y_unit("reflectance").with_x_unit("nm")
    assert_allclose([back.x, back.y], [X, y])


def test_percent_becomes_absorbance_and_impossible_points_are_dropped():
    converted = Spectrum("a", X, np.array([10.0, 100.0, -2.0]), "nm", "reflectance").with_y_unit("absorbance")
    assert_allclose([converted.x, converted.y], [[400, 500], [1, 0]])


@pytest.mark.parametrize("unit", ["counts", "transmittance"])
def test_another_measurement_is_not_converted(unit):
    with pytest.raises(InputError, match=f"its y is in {unit}, which cannot be converted to reflectance"):
        Spectrum("a", X, np.ones(3), "nm", unit).with_y_unit("reflectance")
