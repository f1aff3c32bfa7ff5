"""How closely a photo was taken, as far as its pixels can tell."""

import cv2
import numpy as np

from woodlens.core import InputError, Picture, resize
from woodlens.species.features.windows import central_square

SIDE = 256
_BLURS = (0.7, 1.4, 2.8, 5.6, 11.2)
# Fewer marks may be chance ones on bark, and their median size says little.
_LEAST_PORES, _LEAST_SHARE = 8, 0.025


def coarseness(picture: Picture) -> float:
    """The mean octave of the central square's detail. It rises as the camera comes closer."""
    square = resize(central_square(picture, min(picture.shape[:2])), SIDE, SIDE)
    grey = cv2.cvtColor(square, cv2.COLOR_RGB2GRAY).astype(np.float32)
    blurred = np.array([grey, *(cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in _BLURS)])
    energies = (np.diff(blurred, axis=0) ** 2).mean(axis=(1, 2)) + 1e-6
    return float(np.average(np.arange(len(energies)), weights=energies))


def pore_octave(picture: Picture) -> float:
    """log2 of the pores' median diameter over the photo's shorter side; NaN where it shows too few."""
    from woodlens.pores import measure_pores

    try:
        survey = measure_pores(picture)
    except InputError:
        return np.nan
    return (
        float(np.log2(np.median(survey.diameters_px) / min(picture.shape[:2])))
        if survey.count >= _LEAST_PORES and survey.area_share >= _LEAST_SHARE
        else np.nan
    )
