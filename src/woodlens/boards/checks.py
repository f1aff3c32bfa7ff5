"""Whether a straightened board can be judged."""

import math

import cv2
import numpy as np

from woodlens.boards import refusals
from woodlens.boards.locate.colours import is_warm, tones
from woodlens.boards.locate.straighten import Face
from woodlens.boards.refusals import DARKEST_WOOD, RefusedError
from woodlens.boards.surface import WHITE, Surface
from woodlens.core import Array, median

_BAND_BLOCKS = 14
# Change in brightness from one pixel to the next, in percent. At 0.7 mm a pixel, sharp softwood has over 1.5 across
# the grain and over 0.6 along it; a Gaussian blur of 2 mm leaves 0.6 and 0.24.
_LEAST_ACROSS, _LEAST_ALONG = 0.7, 0.25
# Sensor noise passes that test, so it is made again at 1.4 mm a pixel, less the noise. Sharp wood has 1.3 and 0.48.
_SOFT_ACROSS, _SOFT_ALONG = 0.85, 0.5
_SMEARED_ALONG, _SMEARED_RATIO = 0.38, 5
# Sawn wood's blocks have a direction (coherence over 0.35). Noise and concrete have none, and bark is far rougher.
_LEAST_COHERENCE = (0.33, 0.26, 0.15)
_BARK_ROUGHNESS, _BARK_COHERENCE = 3.8, 0.5
_LONGEST_THROUGH_CRACK_MM = 400


def check_judgeable(surface: Surface, face: Face, *, edges_seen: bool) -> None:
    """Raise `RefusedError` unless every 150 mm of the surface is lit, sharp wood."""
    brightest = surface.colours.max(axis=2)
    shown = brightest > 0 if face.runs_off else np.ones(brightest.shape, bool)
    if not shown.any() or median(brightest[shown]) < DARKEST_WOOD:
        raise RefusedError(refusals.TOO_DARK)
    colour = median(surface.colours[shown])

    count = max(round(len(shown) / _BAND_BLOCKS), 1)
    for band in (slice(len(shown) * index // count, len(shown) * (index + 1) // count) for index in range(count)):
        own = shown[band]
        if not own.any():
            continue
        if (brightest[band][own] < DARKEST_WOOD).mean() > 0.35:
            raise RefusedError(refusals.UNEVEN_LIGHT)
        if (surface.colours[band][own].min(axis=1) > WHITE).mean() > 0.4:
            raise RefusedError(refusals.TOO_BRIGHT)
        energies = (surface.xx, surface.yy, surface.coarse_xx, surface.coarse_yy, surface.noise)
        to_percent = _to_percent(median(surface.colours[band][own]))
        if _is_blurred(*(float(median(energy[band][own])) * to_percent**2 for energy in energies)):
            if median(brightest[band][own]) > WHITE:
                raise RefusedError(refusals.TOO_BRIGHT)
            raise RefusedError(refusals.BLURRED if edges_seen else f"no board found, or {refusals.BLURRED}")

    coherence = median((np.hypot(surface.xx - surface.yy, 2 * surface.xy) / (surface.xx + surface.yy + 1e-3))[shown])
    is_bark = (
        math.sqrt(median(surface.yy[shown])) * _to_percent(colour) > _BARK_ROUGHNESS and coherence < _BARK_COHERENCE
    )
    # The less else there is to show that this is a board, the plainer its grain must be.
    evidence = 2 if edges_seen else 1 if is_warm(colour) else 0
    if coherence < _LEAST_COHERENCE[evidence] or (is_bark and not edges_seen):
        raise RefusedError(refusals.NO_BOARD)


def _to_percent(colour: Array) -> float:
    """From Sobel's slopes, which are 8 times the true ones, to percent of this colour's brightness."""
    return 100 / 8 / float(colour.mean())


def _is_blurred(xx: float, yy: float, coarse_xx: float, coarse_yy: float, noise: float) -> bool:
    if math.sqrt(max(xx, yy)) < _LEAST_ACROSS or math.sqrt(min(xx, yy)) < _LEAST_ALONG:
        return True
    # White noise adds 3 times its variance to a coarse slope's square, and more after JPEG has smoothed it.
    across, along = math.sqrt(max(coarse_xx - 3 * noise, 0)), math.sqrt(max(coarse_yy - 5 * noise, 0))
    is_smeared = along < _SMEARED_ALONG and across > _SMEARED_RATIO * along
    return is_smeared or (across < _SOFT_ACROSS and along < _SOFT_ALONG)


def check_single(face: Face, background: Array | None) -> None:
    """Raise `RefusedError` if background shows along a whole straight line, as between boards that nearly touch."""
    # A crack may well run right through a short frame.
    if background is None or face.length_mm < _LONGEST_THROUGH_CRACK_MM:
        return
    wood = face.wood
    rim = wood.shape[1] // 8
    distances = np.linalg.norm(tones(wood[:: len(wood) // 48, rim:-rim]) - tones(background), axis=2)
    showing = (distances < 0.35 * median(distances.ravel())).astype(np.uint8)
    if cv2.dilate(showing, np.ones((1, 9), np.uint8)).mean(axis=0).max() > 0.9:
        raise RefusedError(refusals.SPLIT_OR_SEVERAL)
