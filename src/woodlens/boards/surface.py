"""A board's surface in blocks of about 11 mm, each with its colour and the slopes of its brightness."""

from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.straighten import Face
from woodlens.core.arrays import Array, Picture

# Above this, a channel has run out of range.
WHITE = 248
_BLOCK = 16


class Surface(NamedTuple):
    """Each has one entry a block. `xx`, `yy` and `xy` are the structure tensor in square pixels."""

    colours: Array
    xx: Array
    yy: Array
    xy: Array
    # The first two again at half the resolution, and the variance of the sensor's noise.
    coarse_xx: Array
    coarse_yy: Array
    noise: Array


def survey(face: Face) -> Surface:
    wood = face.wood
    columns_a_pixel = max(round(face.scale.y_mm / face.scale.x_mm), 1)
    step = _BLOCK * 64
    parts = [_survey(wood[top : top + step], columns_a_pixel) for top in range(0, max(len(wood) - _BLOCK, 1), step)]
    return parts[0] if len(parts) == 1 else Surface(*map(np.concatenate, zip(*parts, strict=True)))


def _survey(wood: Picture, columns_a_pixel: int) -> Surface:
    blocks = (max(round(wood.shape[1] / columns_a_pixel / _BLOCK), 1), max(round(len(wood) / _BLOCK), 1))
    grey = cv2.resize(cv2.cvtColor(wood, cv2.COLOR_RGB2GRAY), (blocks[0] * _BLOCK, blocks[1] * _BLOCK))
    # Every other pixel of the slopes is plenty for a block's mean.
    dx, dy = (slope[::2, ::2].astype(np.float32) for slope in cv2.spatialGradient(grey))
    colours = cv2.resize(wood, (blocks[0] * 4, blocks[1] * 4), interpolation=cv2.INTER_NEAREST)
    coarse = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    coarse_dx, coarse_dy = (slope.astype(np.float32) for slope in cv2.spatialGradient(coarse))
    # Immerkaer's kernel, which grain in either direction does not excite.
    noise = cv2.Sobel(grey, cv2.CV_16S, 2, 2)[::2, ::2] / np.float32(6)
    parts = (colours, dx * dx, dy * dy, dx * dy, coarse_dx * coarse_dx, coarse_dy * coarse_dy, noise * noise)
    return Surface(*(cv2.resize(part, blocks, interpolation=cv2.INTER_AREA) for part in parts))
