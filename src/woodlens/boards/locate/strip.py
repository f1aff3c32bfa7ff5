"""The colours that a picture shows across a board's contour or one of its sides."""

from typing import NamedTuple

import numpy as np

from woodlens.core import Array, Picture

# The picture is sampled this many times in each cell of the network's maps.
SAMPLES_A_CELL = 6
# The network's own error, in cells.
NETWORK_ERROR = 0.7
# A side is looked at in this many stretches.
STRETCHES = 48
STEP_KERNEL = np.array([[-0.3, -0.3, -0.4, 0, 0.4, 0.3, 0.3]], np.float32)
# Brightness says less about an edge than the other two tones, since grain, joints and shadows all change it.
TONE_WEIGHTS = np.array([0.6, 1, 1], np.float32)


class Sampler(NamedTuple):
    # Contiguous, or each sampling would copy it.
    pixels: Picture
    # The thumbnail's width and height, and the size of the network's cells in it.
    size: tuple[int, int]
    cell: float

    def colours(self, points: Array, inward: Array | complex, reach: int) -> Array:
        """For each point, the colours from `reach` cells outside it to as far inside."""
        height, width = self.pixels.shape[:2]
        across = points[:, None] + np.reshape(inward, (-1, 1)) * offsets_within(reach) * self.cell
        rows = (across.imag * (height / self.size[1])).clip(0, height - 1).astype(np.intp)
        columns = (across.real * (width / self.size[0])).clip(0, width - 1).astype(np.intp)
        return self.pixels.reshape(-1, 3).take(rows * width + columns, axis=0)


def offsets_within(reach: int) -> Array:
    """Where the samples lie, in cells."""
    return np.arange(-reach * SAMPLES_A_CELL, reach * SAMPLES_A_CELL + 1) / SAMPLES_A_CELL
