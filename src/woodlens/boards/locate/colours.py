"""Simple tests of colour, for telling a board from a dark belt."""

import numpy as np

from woodlens.core import Array

# Added before ratios are taken, so that noise in the dark does not read as colour.
DARK = 20.0
_TO_TONES = np.array([[1 / 3, 1, 0.5], [1 / 3, 0, -1], [1 / 3, -1, 0.5]], np.float32)
LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + DARK)


def tones(colours: Array) -> Array:
    """RGB as log brightness, red against blue, and purple against green. A shadow changes only the first."""
    logs = LOG_LEVELS[colours] if colours.dtype == np.uint8 else np.log(colours + DARK)
    return logs @ _TO_TONES


def is_grey(picture: Array) -> bool:
    """Whether a picture comes from a camera without colour."""
    samples = picture[:: max(len(picture) // 24, 1), :: max(picture.shape[1] // 24, 1)]
    return bool(np.ptp(samples, axis=2).max() <= 3)


def is_warm(colour: Array) -> bool:
    """Whether a colour lies between yellow and red-brown, as wood does under any ordinary lamp."""
    _, warmth, purple = tones(colour).tolist()
    return warmth > 0.06 and -0.62 * warmth - 0.04 < purple < 0.45 * warmth + 0.04


def is_same_wood(colour: Array, wood: Array) -> bool:
    """Whether `colour` could be a darker, paler or dimly lit part of `wood`, and not a belt or a floor."""
    saturation, wood_saturation = (float(rgb[0] - rgb[2]) / float(rgb[0] + rgb[2] + 4) for rgb in (colour, wood))
    if wood_saturation < 0.04 or colour[0] - colour[2] < 2.5 or colour[1] > 1.05 * colour[0]:
        return False
    if colour.sum() < 0.4 * wood.sum():
        return saturation > 0.65 * wood_saturation
    # Pale wood loses its colour as the camera saturates.
    return is_warm(colour) and saturation > min(0.45 * wood_saturation, 0.1)
