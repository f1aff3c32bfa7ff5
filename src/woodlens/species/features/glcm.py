"""Haralick's descriptors of symmetric grey-level co-occurrence matrices with 256 levels."""

import math

import numba
import numpy as np

from woodlens.core import Array

PROPERTIES = ("contrast", "correlation", "energy", "homogeneity")
DISTANCES = (1, 3, 5, 7)
DEGREES = (0, 45, 90, 135)
# Rows down and columns across, rounded as scikit-image rounds them.
OFFSETS = tuple(
    (round(distance * math.sin(angle)), round(distance * math.cos(angle)))
    for distance in DISTANCES
    for angle in map(math.radians, DEGREES)
)
# Not 256: rows a power of two apart would compete for the same few cache lines.
_ROW = 272


def cooccurrence(window: Array) -> Array:
    """64 values for 8-bit grey levels, ordered by property, then distance, then direction."""
    if window.dtype != np.uint8 or window.ndim != 2:
        raise ValueError(f"the window must be 2-D uint8, not {window.ndim}-D {window.dtype}")
    window = np.ascontiguousarray(window)
    return np.array([_describe(_count_pairs(window, *offset)) for offset in OFFSETS]).T.ravel()


@numba.njit(cache=True, nogil=True)
def _count_pairs(window: Array, down: int, across: int) -> Array:
    """Counts by the pair's difference and its lower level. That is the symmetric matrix, in half the cache."""
    counts = np.zeros(256 * _ROW, np.uint32)
    length = max(window.shape[1] - abs(across), 0)
    cells = np.empty(length, np.uint32)
    for row in range(window.shape[0] - down):
        first, second = window[row, max(-across, 0) :], window[row + down, max(across, 0) :]
        # Two loops, since the first can be vectorised and the second can't.
        for index in range(length):
            low, high = min(first[index], second[index]), max(first[index], second[index])
            cells[index] = np.uint8(high - low) * np.uint32(_ROW) + low
        for index in range(length):
            counts[cells[index]] += np.uint32(1)
    return counts


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _describe(counts: Array) -> tuple[float, float, float, float]:
    pairs = levels = products = contrast = energy = homogeneity = 0.0
    for difference in range(256):
        row = counts[difference * _ROW :]
        count = lows = low_squares = squares = 0.0
        for low in range(256 - difference):
            cell = float(row[low])
            count += cell
            lows += cell * low
            low_squares += cell * low * low
            squares += cell * cell
        pairs += count
        levels += lows + count * difference / 2
        products += low_squares + lows * difference
        contrast += count * difference**2
        homogeneity += count / (1 + difference**2)
        # Off the diagonal, a count is shared between two cells of the symmetric matrix.
        energy += squares if difference == 0 else squares / 2
    if pairs == 0:
        return 0.0, 1.0, 0.0, 0.0
    half_contrast = contrast / pairs / 2
    # About a whole number near the mean, the sums stay exact and a nearly flat window keeps its digits.
    near = math.floor(levels / pairs + 0.5)
    products, levels = products - 2 * near * levels + near**2 * pairs, levels - near * pairs
    variance = products / pairs - (levels / pairs) ** 2 + half_contrast
    correlation = 1 - half_contrast / variance if contrast else 1.0
    return contrast / pairs, correlation, math.sqrt(energy) / pairs, homogeneity / pairs
