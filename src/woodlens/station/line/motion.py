"""Where there is wood in a camera's frame, and how far it has moved since another."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from woodlens.boards import DARKEST_WOOD, is_grey
from woodlens.core import Array, Picture, resize

_ROWS, _COLUMNS = 360, 160
# Red must exceed blue by this share, as in wood under any ordinary lamp and unlike a belt or steel.
_WARMTH = 1.1
_LEAST_OVERLAP = 0.25
_SIDEWAYS = 0.06
# A match is close, or stands out from the other shifts by this many deviations, as it does under heavy compression.
# Unrelated stretches of real boards reach 0.41 and 5.7.
_CLOSE, _OUTSTANDING = 0.55, 6.5
_SQUARE = np.ones((3, 3), np.uint8)


def wood_mask(picture: Picture) -> Array:
    """1 where a pixel could be wood. Without colour, only brightness tells it from the belt."""
    red, _, blue = cv2.split(picture)
    if is_grey(picture):
        return (red > 2 * DARKEST_WOOD).view(np.uint8)
    return ((red > 1.5 * DARKEST_WOOD) & (red > blue * np.float32(_WARMTH))).view(np.uint8)


class Glimpse(NamedTuple):
    """A small copy of a frame whose belt runs along its columns."""

    wood: Array
    spectrum: Array
    # The texture's energy, summed down to each row.
    energy: Array
    # Frame rows for each of its own.
    zoom: float


def small_copy(frame: Picture) -> Picture:
    return resize(frame, min(frame.shape[1], _COLUMNS), min(len(frame), _ROWS))


def glimpse(frame: Picture) -> Glimpse:
    small = small_copy(frame)
    wood = cv2.morphologyEx(wood_mask(small), cv2.MORPH_OPEN, _SQUARE)
    # Grain, the board's edges and the lamp's fall-off look the same after moving, so only change along the belt counts.
    grey = cv2.GaussianBlur(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), 1.2)
    slope: Array = cv2.Sobel(grey, cv2.CV_32F, 0, 1, ksize=1)
    slope -= cv2.blur(slope, (1, 15))
    # A planer's marks repeat, and would match at any of their own steps. They run right across.
    slope -= cv2.blur(slope, (15, 1))
    # Capped, or any end or knot would match any other.
    cap = 3 * cv2.mean(np.abs(slope), wood)[0]
    texture = slope.clip(-cap, cap) * cv2.dilate(wood, _SQUARE, iterations=2)
    energy = np.concatenate([[0], np.square(texture).sum(axis=1).cumsum()])
    return Glimpse(wood, fft.rfft2(texture, _padded(wood)), energy, len(frame) / len(small))


def moved_up(before: Glimpse, after: Glimpse) -> float | None:
    """By how many of the frame's rows the wood has moved towards its top. None if the two do not match."""
    rows, columns = before.wood.shape
    reach, sideways = int(rows * (1 - _LEAST_OVERLAP)), max(int(columns * _SIDEWAYS), 1)
    shifts = np.arange(-reach, reach + 1)
    products = fft.irfft2(before.spectrum * after.spectrum.conj(), _padded(before.wood))
    products = products[np.ix_(shifts, np.arange(-sideways, sideways + 1))]

    # Normalised by what the two frames share at each shift (Padfield 2012).
    up, down = np.maximum(shifts, 0), np.maximum(-shifts, 0)
    shared = np.sqrt((before.energy[rows - down] - before.energy[up]) * (after.energy[rows - up] - after.energy[down]))
    least = 0.6 * _LEAST_OVERLAP * min(before.energy[-1], after.energy[-1])
    weights = np.maximum(shared, least)[:, None] + 1e-6
    correlations, evidence = products / weights, products / np.sqrt(weights)
    row, column = np.unravel_index(correlations.argmax(), correlations.shape)
    is_match = correlations[row, column] >= _CLOSE or evidence[row, column] > _OUTSTANDING * evidence.std()
    if not is_match or not 0 < row < len(shifts) - 1:
        return None
    low, peak, high = correlations[row - 1 : row + 2, column]
    return float((shifts[row] + (high - low) / (2 * (2 * peak - low - high) + 1e-9)) * before.zoom)


def _padded(wood: Array) -> tuple[int, int]:
    rows, columns = wood.shape
    return fft.next_fast_len(int(rows * (2 - _LEAST_OVERLAP)) + 1), fft.next_fast_len(
        int(columns * (1 + _SIDEWAYS)) + 1
    )
