"""Colour percentiles of blocks, from histograms. The classifier's feature and the block detector both use them."""

import numba
import numpy as np

from woodlens.core import Array, Picture

# Khoury Junior et al. 2006.
PERCENTILES = (2, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95)
FEATURE_NAMES = tuple(f"{band}_{percent}" for band in ("red", "green", "blue") for percent in PERCENTILES)


def block_percentiles(picture: Picture, height: int, width: int) -> Array:
    """What `numpy.percentile` gives for each whole block: block rows x block columns x 3 bands x 12."""
    positions = np.array(PERCENTILES) / 100 * (height * width - 1)
    return _percentiles(np.ascontiguousarray(picture).reshape(len(picture), -1), height, width, positions)


def percentile_features(picture: Picture, height: int, width: int) -> Array:
    """Each band's percentiles over its P95 - P2: block rows x block columns x 36.

    A flat band counts as spanning one grey level.

    >>> percentile_features(np.full((4, 4, 3), 7, np.uint8), 4, 4)[0, 0, :2].tolist()
    [7.0, 7.0]
    """
    levels = block_percentiles(picture, height, width)
    spans = np.maximum(levels[..., -1:] - levels[..., :1], 1)
    return (levels / spans).reshape(*levels.shape[:2], len(FEATURE_NAMES))


@numba.njit(cache=True, nogil=True)
def _percentiles(lines: Array, height: int, width: int, positions: Array) -> Array:
    result = np.empty((len(lines) // height, lines.shape[1] // 3 // width, 3, len(positions)))
    # Wood's neighbouring pixels are often equal. Counting them in two tables halves the wait on one counter.
    counts = np.empty((6, 256), np.uint32)
    for row, column in np.ndindex(result.shape[:2]):
        counts[:] = 0
        for y in range(row * height, (row + 1) * height):
            line = lines[y, 3 * column * width : 3 * (column + 1) * width]
            for pair in range(width // 2):
                for slot in range(6):
                    counts[slot, line[6 * pair + slot]] += 1
            for band in range(3 * (width % 2)):
                counts[band, line[len(line) - 3 + band]] += 1
        for band in range(3):
            counts[band] += counts[band + 3]
            _read_off(counts[band], height * width, positions, result[row, column, band])
    return result


@numba.njit(cache=True, nogil=True)
def _read_off(counts: Array, total: int, positions: Array, result: Array) -> None:
    level, reached = 0, np.int64(counts[0])
    for index, position in enumerate(positions):
        rank = int(position)
        while reached <= rank:
            level += 1
            reached += counts[level]
        following = level
        if reached == rank + 1 < total:
            following += 1
            while not counts[following]:
                following += 1
        # NumPy interpolates from the nearer end, and so does this, to agree to the last bit.
        part, gap = position - rank, following - level
        result[index] = level + gap * part if part < 0.5 else following - gap * (1 - part)
