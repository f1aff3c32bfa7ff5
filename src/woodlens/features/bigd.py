"""Block intensity and gradient differences, BIGD (Hu, Wang and AlRegib, arXiv 2002.01154)."""

from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from woodlens.core.arrays import Array

WINDOW = 19
BLOCK_SIZES = (1, 2, 3, 4)
PAIRS_A_SIZE = 4
WINDOWS = 2048
# Intensity, dx, dy, |dx| and |dy| for each pair of blocks.
LENGTH = 5 * len(BLOCK_SIZES) * PAIRS_A_SIZE


def block_pairs() -> list[tuple[int, Array, Array]]:
    """Each pair's size, and the top and left of its two blocks within a window. Saved models depend on them."""
    rng = _frozen_generator(0)
    sizes = [size for size in BLOCK_SIZES for _ in range(PAIRS_A_SIZE)]
    return [(size, rng.randint(WINDOW - size + 1, size=2), rng.randint(WINDOW - size + 1, size=2)) for size in sizes]


def window_corners(shape: tuple[int, ...], count: int) -> tuple[Array, Array]:
    """The tops and lefts of `count` seeded random windows."""
    tops, lefts = _frozen_generator(1).random_sample((2, count))
    return (tops * (shape[0] - WINDOW + 1)).astype(int), (lefts * (shape[1] - WINDOW + 1)).astype(int)


def bigd(grey: Array, *, windows: int = WINDOWS) -> Array:
    """A row of `LENGTH` differences for each window of a uint8 picture, in grey levels."""
    grey = np.pad(grey, [(0, max(WINDOW - size, 0)) for size in grey.shape], "symmetric")
    corners = window_corners(grey.shape, windows)

    def cut(values: Array) -> Array:
        return sliding_window_view(values, (WINDOW, WINDOW))[corners].reshape(windows, -1).astype(np.float32)

    # Sobel's sums are 8 times the slope.
    dx, dy = (cut(gradient) / 8 for gradient in cv2.spatialGradient(grey))
    return np.hstack([values @ _pair_weights() for values in (cut(grey), dx, dy, abs(dx), abs(dy))])


@cache
def _pair_weights() -> Array:
    """A difference of two means is linear in the window, so one matrix product gives every pair's."""
    pairs = block_pairs()
    weights = np.zeros((WINDOW, WINDOW, len(pairs)), np.float32)
    for index, (size, *blocks) in enumerate(pairs):
        for (top, left), sign in zip(blocks, (1, -1), strict=True):
            weights[top : top + size, left : left + size, index] += sign / size**2
    return weights.reshape(WINDOW * WINDOW, -1)


def _frozen_generator(seed: int) -> np.random.RandomState:
    """NumPy promises that this generator's numbers never change, which it does not for its newer ones."""
    return np.random.RandomState(seed)
