"""Telling the wood from what surrounds it: a lens's dark rim, a table, a white margin."""

import cv2
import numpy as np

from woodlens.core import Array, Picture
from woodlens.pores.maps import resized

_SIDE = 256
# Grey levels that wood varies by within a few pixels, even out of focus.
_LEAST_GRAIN = 1.2
# Of the picture. An open pore at the edge is flat too, but smaller.
_LEAST_SURROUND = 0.015
# Grey levels between a surround and the wood.
_LEAST_DIFFERENCE = 30


def thumbnail(picture: Picture) -> Array:
    return resized(picture, min(_SIDE / min(picture.shape[:2]), 1)).astype(np.float32)


def local_grain(grey: Array) -> Array:
    """How much the grey level varies round each pixel."""
    return np.sqrt(cv2.blur((grey - cv2.blur(grey, (5, 5))) ** 2, (7, 7)).clip(0))


def find_wood(small: Array) -> Array:
    """A `thumbnail`'s mask, which is False on large, flat areas at the picture's edge that differ from the rest."""
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    grain = local_grain(grey)
    flat = grain < max(_LEAST_GRAIN, 0.2 * float(np.quantile(grain, 0.9)))
    if grain.max() < _LEAST_GRAIN:
        return np.zeros(grey.shape, bool)
    wood_colour = np.median(small[~flat], axis=0)
    flat &= abs(small - wood_colour).max(axis=2) > _LEAST_DIFFERENCE
    _, areas, stats, _ = cv2.connectedComponentsWithStats(flat.view(np.uint8))
    is_surround = np.zeros(len(stats), bool)
    is_surround[np.concatenate([areas[0], areas[-1], areas[:, 0], areas[:, -1]])] = True
    is_surround &= stats[:, cv2.CC_STAT_AREA] > _LEAST_SURROUND * grey.size
    is_surround[0] = False
    # Grain was measured over a window, which left that much of the surround out.
    return cv2.dilate(is_surround[np.asarray(areas, int)].view(np.uint8), np.ones((11, 11), np.uint8)) == 0


def fitted(mask: Array, shape: tuple[int, ...]) -> Array:
    """A mask stretched over a picture of this shape."""
    return cv2.resize(mask.view(np.uint8), (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT).view(bool)
