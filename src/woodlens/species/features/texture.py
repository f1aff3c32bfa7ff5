"""The classical descriptors of a photo's texture and colour."""

import math

import cv2
import numpy as np

from woodlens import ml
from woodlens.core import Array, Picture, resize
from woodlens.species.features.base import Feature, WindowFeature

_FIRST_ORDER_NAMES = ("mean", "deviation", "smoothness", "third_moment", "uniformity", "entropy")


# Points on the circle, and its radius in pixels.
CIRCLES = ((8, 1), (16, 2), (24, 3))
# Grey levels this close count as equal, since interpolation adds rounding errors.
_TIE = 1e-3


PIXELS_SIDE = 32


class FirstOrder(WindowFeature):
    """Statistics of each window's histogram (Gonzalez and Woods, Digital Image Processing)."""

    kind = "first_order"

    def extract(self, picture: Picture) -> Array:
        return np.array([first_order(window) for window in self.windows(self.brightness(picture))])

    def column_names(self, count: int) -> list[str]:
        return list(_FIRST_ORDER_NAMES)


class Cooccurrence(WindowFeature):
    """Haralick's descriptors of each window."""

    kind = "glcm"

    def extract(self, picture: Picture) -> Array:
        from woodlens.species.features.glcm import cooccurrence

        return np.array([cooccurrence(window) for window in self.windows(self.brightness(picture))])

    def column_names(self, count: int) -> list[str]:
        from woodlens.species.features.glcm import DEGREES, DISTANCES, PROPERTIES

        return [f"{name}_{distance}px_{angle}deg" for name in PROPERTIES for distance in DISTANCES for angle in DEGREES]


class LocalBinaryPatterns(WindowFeature):
    """Rotation-invariant uniform local binary patterns (Ojala, Pietikäinen and Mäenpää, 2002)."""

    kind = "lbp"

    def extract(self, picture: Picture) -> Array:
        grey = self.brightness(picture)
        histograms = []
        for points, radius in CIRCLES:
            windows = self.windows(uniform_patterns(grey, points, radius))
            histograms.append([np.bincount(window.ravel(), minlength=points + 2) / window.size for window in windows])
        return np.hstack(histograms)

    def column_names(self, count: int) -> list[str]:
        return [f"lbp_{radius}px_{code}" for points, radius in CIRCLES for code in range(points + 2)]


class Percentiles(Feature):
    """Khoury Junior et al.'s 36 colour percentiles, with the whole photo as one block."""

    kind = "percentiles"

    def extract(self, picture: Picture) -> Array:
        return ml.percentile_features(picture, *picture.shape[:2])[0]

    def column_names(self, count: int) -> list[str]:
        return list(ml.FEATURE_NAMES)


class Pixels(Feature):
    """The photo itself at a small size, for the cross-layer CNN."""

    kind = "pixels"

    def extract(self, picture: Picture) -> Array:
        return resize(picture, PIXELS_SIDE, PIXELS_SIDE).reshape(1, -1)


def first_order(window: Array) -> Array:
    """The six statistics of a histogram of 8-bit grey levels. Entropy is in bits.

    >>> first_order(np.array([[0, 255]], np.uint8)).tolist()
    [127.5, 127.5, 0.2, 0.0, 0.5, 1.0]
    """
    shares = cv2.calcHist([window], [0], None, [256], [0, 256]).ravel().astype(float) / window.size
    levels = np.arange(256)
    mean = shares @ levels
    variance, third_moment = (shares @ (levels - mean) ** power for power in (2, 3))
    present = shares[shares > 0]
    # Without the division by 255², smoothness would be nearly 1 for every texture.
    smoothness = variance / (variance + 255**2)
    return np.array(
        [mean, variance**0.5, smoothness, third_moment / 255**2, shares @ shares, present @ -np.log2(present)]
    )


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
