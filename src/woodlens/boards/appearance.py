"""What the wood between the defects looks like: its colour, its grain, and where it is hidden."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from woodlens.boards.refusals import DARKEST_WOOD
from woodlens.boards.straighten import Face
from woodlens.boards.surface import WHITE, Surface
from woodlens.core.arrays import Array, median
from woodlens.core.board import Colour, Grain, Span

_STRAIGHT = math.radians(5)
_LEAST_HIDDEN_BLOCKS = 3

_SRGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_TO_WHITE_SHARES = (_SRGB_TO_XYZ / _SRGB_TO_XYZ.sum(axis=1, keepdims=True)).T
_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
_TO_LAB = np.array([[0, 500, 0], [116, -500, 200], [0, 0, -200]])


def untouched(surface: Surface, face: Face, boxes: Iterable[tuple[float, ...]]) -> Array:
    """Which blocks lie outside every box, given in the face's pixels."""
    clear: Array = np.ones(surface.xx.shape, bool)
    left, top, right, bottom = face.board_box
    per_column, per_row = clear.shape[1] / (right - left), len(clear) / (bottom - top)
    for x0, y0, x1, y1 in boxes:
        rows = slice(max(int((y0 - top) * per_row), 0), max(math.ceil((y1 - top) * per_row), 0))
        clear[rows, max(int((x0 - left) * per_column), 0) : max(math.ceil((x1 - left) * per_column), 0)] = False
    return clear


def hidden_stretches(surface: Surface, face: Face, clear: Array) -> tuple[Span, ...]:
    """Where glare or blackness, which no defect explains, could hide one. Millimetres along the board."""
    brightest = surface.colours.max(axis=2)
    blank = clear & ((surface.colours.min(axis=2) > WHITE) | (brightest < DARKEST_WOOD / 2))
    if face.runs_off:
        blank &= brightest > 0
    # A slanted end or a ragged edge puts belt in the outermost blocks.
    blank[[0, -1]] = blank[:, [0, -1]] = False
    if np.count_nonzero(blank) < _LEAST_HIDDEN_BLOCKS:
        return ()
    patches = cv2.connectedComponentsWithStats(blank.view(np.uint8))[2][1:].tolist()
    block_mm = face.length_mm / len(blank)
    spans = [(top - 1, top + rows + 1) for _, top, _, rows, area in patches if area >= _LEAST_HIDDEN_BLOCKS]
    return tuple((round(first * block_mm, 1), round(last * block_mm, 1)) for first, last in spans)


def appearance(surface: Surface, clear: Array) -> tuple[Colour | None, Grain | None]:
    """The colour and grain of the `clear` blocks that are lit."""
    clear = clear & (surface.colours.max(axis=2) >= DARKEST_WOOD)
    if not clear.any():
        return None, None
    lab = to_lab(surface.colours[clear])
    mean = lab.mean(axis=0)
    lightness, a, b = (mean.round(1) + 0.0).tolist()
    colour = Colour(lightness, a, b, round(math.sqrt(np.square(lab - mean).sum() / len(lab)), 1))

    # Blocks whose lines run across the board show saw marks, not grain.
    grained = clear & (surface.xx > surface.yy)
    if not grained.any():
        return colour, None
    angles = np.arctan2(2 * surface.xy[grained], (surface.xx - surface.yy)[grained]) / 2
    angle = float(median(angles))
    straightness = float((np.abs(angles - angle) < _STRAIGHT).mean())
    return colour, Grain(round(100 * abs(math.tan(angle)), 1), round(straightness, 2))


def to_lab(colours: Array) -> Array:
    """sRGB bytes to CIELAB. OpenCV's conversion spends a tenth of a second on tables when first called.

    >>> to_lab(np.array([[255, 0, 0]], np.uint8)).round().tolist()
    [[53.0, 80.0, 67.0]]
    """
    shares = _LINEAR[colours] @ _TO_WHITE_SHARES
    return np.where(shares > 0.008856, np.cbrt(shares), 7.787 * shares + 4 / 29) @ _TO_LAB - (16, 0, 0)
