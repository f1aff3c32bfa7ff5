"""The surface in blocks of about 11 mm: each one's colour and grain. Whether it can be judged, and how it looks."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.locate.colours import is_warm, tones
from woodlens.boards.refusals import (
    BLURRED,
    DARKEST_WOOD,
    NO_BOARD,
    SEVERAL_BOARDS,
    TOO_BRIGHT,
    TOO_DARK,
    UNEVEN_LIGHT,
    RefusedError,
)
from woodlens.boards.straighten import Face
from woodlens.core.arrays import Array, Picture, median
from woodlens.core.board import Colour, Grain

_BLOCK = 16
_BAND_BLOCKS = 14
# Change in brightness from one 0.7 mm pixel to the next, in percent. Sharp softwood has over 1.5 across the grain
# and over 0.6 along it; a Gaussian blur of 2 mm leaves 0.6 and 0.24.
_LEAST_ACROSS, _LEAST_ALONG = 0.7, 0.25
# Sawn wood's blocks have a direction (coherence over 0.35). Noise and concrete have none, and bark is far rougher.
_LEAST_COHERENCE = (0.33, 0.26, 0.15)
_BARK_ROUGHNESS, _BARK_COHERENCE = 3.8, 0.5
_LONGEST_THROUGH_CRACK_MM = 400
_STRAIGHT = math.radians(5)

_SRGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_TO_WHITE_SHARES = (_SRGB_TO_XYZ / _SRGB_TO_XYZ.sum(axis=1, keepdims=True)).T
_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
_TO_LAB = np.array([[0, 500, 0], [116, -500, 200], [0, 0, -200]])


class Surface(NamedTuple):
    """Each has one entry a block. `xx`, `yy` and `xy` are the structure tensor in square pixels."""

    colours: Array
    xx: Array
    yy: Array
    xy: Array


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
    return Surface(
        *(cv2.resize(part, blocks, interpolation=cv2.INTER_AREA) for part in (colours, dx * dx, dy * dy, dx * dy))
    )


def check_judgeable(surface: Surface, face: Face, *, edges_seen: bool) -> None:
    """Raise `RefusedError` unless every 150 mm of the surface is lit, sharp wood."""
    brightest = surface.colours.max(axis=2)
    shown = brightest > 0 if face.runs_off else np.ones(brightest.shape, bool)
    if not shown.any() or median(brightest[shown]) < DARKEST_WOOD:
        raise RefusedError(TOO_DARK)
    colour = median(surface.colours[shown])

    # Sobel's slopes are 8 times the true ones.
    per_cent = 100 / 8 / float(colour.mean())
    count = max(round(len(shown) / _BAND_BLOCKS), 1)
    for band in (slice(len(shown) * index // count, len(shown) * (index + 1) // count) for index in range(count)):
        own = shown[band]
        if not own.any():
            continue
        if (brightest[band][own] < DARKEST_WOOD).mean() > 0.35:
            raise RefusedError(UNEVEN_LIGHT)
        if (surface.colours[band][own].min(axis=1) > 248).mean() > 0.4:
            raise RefusedError(TOO_BRIGHT)
        across, along = (math.sqrt(median(energy[band][own])) * per_cent for energy in (surface.xx, surface.yy))
        if max(across, along) < _LEAST_ACROSS or min(across, along) < _LEAST_ALONG:
            raise RefusedError(BLURRED if edges_seen else f"no board found, or {BLURRED}")

    coherence = median(_coherence(surface)[shown])
    is_bark = math.sqrt(median(surface.yy[shown])) * per_cent > _BARK_ROUGHNESS and coherence < _BARK_COHERENCE
    # The less else there is to show that this is a board, the plainer its grain must be.
    evidence = 2 if edges_seen else 1 if is_warm(colour) else 0
    if coherence < _LEAST_COHERENCE[evidence] or (is_bark and not edges_seen):
        raise RefusedError(NO_BOARD)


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
        raise RefusedError(SEVERAL_BOARDS)


def appearance(surface: Surface, face: Face, boxes: Iterable[tuple[float, ...]]) -> tuple[Colour | None, Grain | None]:
    """The colour and grain of the blocks that no box (in the face's pixels) touches."""
    clear = surface.colours.max(axis=2) >= DARKEST_WOOD
    left, top, right, bottom = face.board_box
    per_column, per_row = clear.shape[1] / (right - left), len(clear) / (bottom - top)
    for x0, y0, x1, y1 in boxes:
        rows = slice(max(int((y0 - top) * per_row), 0), max(math.ceil((y1 - top) * per_row), 0))
        clear[rows, max(int((x0 - left) * per_column), 0) : max(math.ceil((x1 - left) * per_column), 0)] = False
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


def _coherence(surface: Surface) -> Array:
    return np.hypot(surface.xx - surface.yy, 2 * surface.xy) / (surface.xx + surface.yy + 1e-3)
