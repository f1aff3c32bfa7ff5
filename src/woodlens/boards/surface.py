"""A board's surface in blocks of about 11 mm, each with its colour and the slopes of its brightness."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.locate.straighten import Face
from woodlens.boards.refusals import DARKEST_WOOD
from woodlens.core import Array, Colour, Grain, Picture, Span, median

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


def measure_surface(face: Face) -> Surface:
    wood = face.wood
    columns_a_pixel = max(round(face.scale.y_mm / face.scale.x_mm), 1)
    step = _BLOCK * 64
    parts = [
        _measure_blocks(wood[top : top + step], columns_a_pixel) for top in range(0, max(len(wood) - _BLOCK, 1), step)
    ]
    return parts[0] if len(parts) == 1 else Surface(*map(np.concatenate, zip(*parts, strict=True)))


def _measure_blocks(wood: Picture, columns_a_pixel: int) -> Surface:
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


_STRAIGHT = math.radians(5)
_LEAST_HIDDEN_BLOCKS = 3

_SRGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_TO_WHITE_SHARES = (_SRGB_TO_XYZ / _SRGB_TO_XYZ.sum(axis=1, keepdims=True)).T
_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
_TO_LAB = np.array([[0, 500, 0], [116, -500, 200], [0, 0, -200]])


def shown_blocks(surface: Surface, face: Face) -> Array:
    """Which blocks show the board, and not a void or what lies outside the picture."""
    shown: Array = surface.colours.max(axis=2) > 0 if face.runs_off else np.ones(surface.xx.shape, bool)
    if face.has_voids:
        left, top, right, bottom = face.board_box
        near, far = face.edges_at(np.linspace(top, bottom, len(shown) + 1)[:, None])
        across = np.linspace(left, right, shown.shape[1] + 1)
        slack = (across[1] - across[0]) / 4
        is_wood = (across >= near - slack) & (across <= far + slack)
        shown &= is_wood[:-1, :-1] & is_wood[:-1, 1:] & is_wood[1:, :-1] & is_wood[1:, 1:]
    return shown


def untouched(surface: Surface, face: Face, boxes: Iterable[tuple[float, ...]]) -> Array:
    """Which blocks of the board lie outside every box, given in the face's pixels."""
    clear = shown_blocks(surface, face)
    left, top, right, bottom = face.board_box
    per_column, per_row = clear.shape[1] / (right - left), len(clear) / (bottom - top)
    for x0, y0, x1, y1 in boxes:
        rows = slice(max(int((y0 - top) * per_row), 0), max(math.ceil((y1 - top) * per_row), 0))
        clear[rows, max(int((x0 - left) * per_column), 0) : max(math.ceil((x1 - left) * per_column), 0)] = False
    return clear


def hidden_stretches(surface: Surface, face: Face, clear: Array) -> tuple[Span, ...]:
    """Where glare, or blackness that no defect explains, could hide one. Millimetres along the board."""
    brightest = surface.colours.max(axis=2)
    # A hole or a dead knot may be black, but no defect is pure white.
    glare = shown_blocks(surface, face) & (surface.colours.min(axis=2) > WHITE)
    blank = glare | (clear & (brightest < DARKEST_WOOD / 2))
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
