"""Preprocessing of spectra on one axis. Each function works along the last axis."""

import numpy as np
from scipy.signal import savgol_filter

from woodlens.core.arrays import Array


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
    window = min(max(window or points // 100, 5) | 1, (points - 1) | 1)
    return savgol_filter(values, window, polyorder=2, deriv=order)
