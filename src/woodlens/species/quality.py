"""Whether a photo is blurred or badly exposed."""

import cv2

from woodlens.core import Picture, resize, sharpness
from woodlens.species.features.base import central_square

# Sharp bark and end grain measure over 0.55. A blur of 1.5 px, at the size below, leaves under 0.4.
LEAST_SHARPNESS = 0.4
# Blur finer than the network's own resolution does no harm.
_SIDE = 224
_DARK, _BRIGHT = 30, 245
_MOST_DARK_SHARE, _MOST_BRIGHT_SHARE = 0.6, 0.3


def judged_part(picture: Picture) -> Picture:
    """The central square, in grey."""
    square = central_square(picture, side := min(picture.shape[:2]))
    return cv2.cvtColor(resize(square, min(side, _SIDE), min(side, _SIDE)), cv2.COLOR_RGB2GRAY)


def photo_warnings(picture: Picture, least_sharpness: float) -> list[str]:
    grey = judged_part(picture)
    if (grey <= _DARK).mean() > _MOST_DARK_SHARE:
        return ["underexposed: take it again with more light"]
    if (grey >= _BRIGHT).mean() > _MOST_BRIGHT_SHARE:
        return ["overexposed: take it again in shade, or without the flash"]
    return ["blurred: take it again, in focus and held still"] if sharpness(grey) < least_sharpness else []
