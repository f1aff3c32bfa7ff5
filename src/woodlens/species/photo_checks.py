"""Checks of how a photo was taken: its sharpness, its exposure and its magnification."""

from dataclasses import dataclass

import cv2
import numpy as np

from woodlens import pores
from woodlens.core import Array, InputError, Picture, resize, sharpness
from woodlens.io import PictureSource, read_photo
from woodlens.species.features.base import central_square

# Sharp bark and end grain measure over 0.55. A blur of 1.5 px, at the size below, leaves under 0.4.
LEAST_SHARPNESS = 0.4
# Blur finer than the network's own resolution does no harm.
_SHARPNESS_SIDE = 224
_DARK, _BRIGHT = 30, 245
_MOST_DARK_SHARE, _MOST_BRIGHT_SHARE = 0.6, 0.3

# Pores are sought at this size, in training and in use.
PORE_SIDE = 512
_SCALE_RATIO, _SIDE_RATIO = 1.15, 1.25
# Specimens of one species differ by up to about a third in their pores' diameter.
_PORE_OCTAVES = 0.5

_COARSENESS_SIDE = 256
_BLURS = (0.7, 1.4, 2.8, 5.6, 11.2)
# Fewer pores than this may be chance marks on bark, whose size means nothing.
_LEAST_PORES, _LEAST_SHARE = 8, 0.025


@dataclass(frozen=True)
class Magnification:
    # Millimetres a pixel, if it was given in training.
    scale_mm: float | None
    # The least and the greatest shorter side of the training photos, in pixels.
    sides: tuple[int, int]
    # Classes x 2: the limits of `coarseness`. NaN where a class has no photo.
    coarseness: Array
    # A class's usual `pore_octave`. NaN where it has none.
    pore_octaves: Array

    def doubt(self, photo: PictureSource, label: int, scale_mm: float | None) -> str | None:
        """Why the photo seems to be at another magnification than those of the class, if it does."""
        if scale_mm and self.scale_mm and abs(np.log(scale_mm / self.scale_mm)) > np.log(_SCALE_RATIO):
            return f"it has {scale_mm:g} mm a pixel, and the model was taught at {self.scale_mm:g}"
        read = read_photo(photo, least_side=_COARSENESS_SIDE)
        if not self.sides[0] / _SIDE_RATIO <= min(read.size) <= self.sides[1] * _SIDE_RATIO:
            taught = " to ".join(map(str, sorted(set(self.sides))))
            return f"its shorter side has {min(read.size)} pixels, and those of the training photos {taught}"
        if not np.isnan(self.pore_octaves[label]):
            excess = pore_octave(read_photo(photo, least_side=PORE_SIDE).pixels) - self.pore_octaves[label]
            if abs(excess) > _PORE_OCTAVES:
                return f"its pores are {2**excess:.1f} times the size of those of the species that it is most like"
        low, high = self.coarseness[label]
        if (own := coarseness(read.pixels)) < low or own > high:
            return f"its grain is {'finer' if own < low else 'coarser'} than that of the species that it is most like"
        return None


def judged_part(picture: Picture) -> Picture:
    """The central square, in grey."""
    square = central_square(picture, side := min(picture.shape[:2]))
    return cv2.cvtColor(resize(square, min(side, _SHARPNESS_SIDE), min(side, _SHARPNESS_SIDE)), cv2.COLOR_RGB2GRAY)


def photo_warnings(picture: Picture, least_sharpness: float) -> list[str]:
    grey = judged_part(picture)
    if (grey <= _DARK).mean() > _MOST_DARK_SHARE:
        return ["underexposed: take it again with more light"]
    if (grey >= _BRIGHT).mean() > _MOST_BRIGHT_SHARE:
        return ["overexposed: take it again in shade, or without the flash"]
    return ["blurred: take it again, in focus and held still"] if sharpness(grey) < least_sharpness else []


def coarseness(picture: Picture) -> float:
    """The mean octave of the central square's detail. It rises as the camera comes closer."""
    square = resize(central_square(picture, min(picture.shape[:2])), _COARSENESS_SIDE, _COARSENESS_SIDE)
    grey = cv2.cvtColor(square, cv2.COLOR_RGB2GRAY).astype(np.float32)
    blurred = np.array([grey, *(cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in _BLURS)])
    energies = (np.diff(blurred, axis=0) ** 2).mean(axis=(1, 2)) + 1e-6
    return float(np.average(np.arange(len(energies)), weights=energies))


def pore_octave(picture: Picture) -> float:
    """log2 of the pores' median diameter over the photo's shorter side; NaN where it shows too few."""
    try:
        measurement = pores.measure_pores(picture)
    except InputError:
        return np.nan
    if measurement.count < _LEAST_PORES or measurement.area_share < _LEAST_SHARE:
        return np.nan
    return float(np.log2(np.median(measurement.diameters_px) / min(picture.shape[:2])))
