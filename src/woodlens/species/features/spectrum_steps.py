"""Preprocessing of spectra on one axis. Each function works along the last axis."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial import polynomial

from woodlens.core import Array


def snv(values: Array) -> Array:
    """The standard normal variate, which removes the offset and gain that scattering gives a reading.

    >>> snv(np.array([2.0, 4.0, 6.0]))
    array([-1.,  0.,  1.])
    """
    spread = values.std(axis=-1, keepdims=True, ddof=1)
    return (values - values.mean(axis=-1, keepdims=True)) / np.where(spread > 1e-12, spread, 1)


def derivative(values: Array, *, order: int = 1, window: int | None = None) -> Array:
    """Savitzky and Golay's derivative, per point. The window is a hundredth of the points unless it is given."""
    points = values.shape[-1]
    window = min(max(window or max(points // 100, 5), 3) | 1, (points - 1) | 1)
    weights, half = _derivative_weights(window, order), window // 2
    middle = sliding_window_view(values, window, axis=-1) @ weights[half]
    start, end = values[..., :window] @ weights[:half].T, values[..., -window:] @ weights[half + 1 :].T
    return np.concatenate([start, middle, end], axis=-1)


@cache
def _derivative_weights(window: int, order: int) -> Array:
    """Row i gives the fitted parabola's derivative at point i. SciPy's filter refits the ends on every call."""
    places = np.arange(window) - window // 2
    return polynomial.polyval(places, polynomial.polyder(np.linalg.pinv(polynomial.polyvander(places, 2)), order)).T
