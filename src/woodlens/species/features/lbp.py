"""Rotation-invariant uniform local binary patterns (Ojala, Pietikäinen and Mäenpää, 2002)."""

import math

import cv2
import numpy as np

from woodlens.core import Array, Picture
from woodlens.species.features.windows import WindowFeature

# Points on the circle, and its radius in pixels.
CIRCLES = ((8, 1), (16, 2), (24, 3))
# Interpolating equal grey levels must not leave them a rounding error short.
_TIE = 1e-3


def uniform_patterns(grey: Array, points: int, radius: int) -> Array:
    """For each pixel, how many points are at least as bright; `points + 1` where they form more than one arc."""
    values = grey.astype(np.float32)
    least = values - _TIE
    brighter = []
    for angle in np.arange(points) * 2 * math.pi / points:
        # Bilinear interpolation at a fixed offset is a separable filter.
        taps = np.arange(-radius, radius + 1)
        across, down = (np.maximum(1 - abs(taps - radius * at), 0) for at in (math.cos(angle), math.sin(angle)))
        brighter.append(cv2.sepFilter2D(values, -1, across, down) >= least)
    bits = np.array(brighter)
    changes = (bits != np.roll(bits, 1, axis=0)).sum(axis=0, dtype=np.uint8)
    return np.where(changes <= 2, bits.sum(axis=0, dtype=np.uint8), np.uint8(points + 1))


class LocalBinaryPatterns(WindowFeature):
    def extract(self, picture: Picture) -> Array:
        grey = self.brightness(picture)
        histograms = []
        for points, radius in CIRCLES:
            windows = self.windows(uniform_patterns(grey, points, radius))
            histograms.append([np.bincount(window.ravel(), minlength=points + 2) / window.size for window in windows])
        return np.hstack(histograms)

    def column_names(self, count: int) -> list[str]:
        return [f"lbp_{radius}px_{code}" for points, radius in CIRCLES for code in range(points + 2)]


FEATURE = LocalBinaryPatterns
