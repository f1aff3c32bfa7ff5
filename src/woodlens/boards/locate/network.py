"""The network that marks the boards in a picture, and the contours that come of its maps.

Points are complex numbers, x + iy, in the thumbnail's square pixels.
"""

import cmath
import math
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.core import Array, Picture, resize
from woodlens.io import load_model
from woodlens.ml import OnnxNetwork

SHIPPED_LOCATOR = Path(__file__).with_name("locator.woodlens")
GRAPH = "locator"
# The network's two maps, each at half the resolution of its input. A board's core leaves out a thin rim, so that
# boards that touch have separate cores.
MAPS = ("board", "core")
MAP_STRIDE = 2

# The network's input has about this area, and sides that are multiples of 32 within these limits.
_INPUT_AREA, _INPUT_SIDES = 200**2, (96, 4096)
# A picture that is this nearly all board is taken whole.
_FULL = 0.975
# Of the picture's area, and of the largest board's. A scrap at the border is a neighbour that is mostly out of view.
_LEAST_AREA, _LEAST_SHARE, _LEAST_SHARE_AT_BORDER = 0.001, 0.04, 0.25
_LEAST_PROBABILITY = 0.65
# The ground that the second pass takes in round a board, as a share of the board's width.
_SURROUND = 0.35
# If the two passes differ over this share of a board, the surer of them is kept, and otherwise the second.
_MUCH_DISAGREEMENT = 0.1
# Logits: the network is unsure of a cell that is this near zero, and a neighbour's cells are given this value.
_UNSURE, _SURELY_NOT = 1.5, -5.0
# Contours are traced in maps that are enlarged this many times, to place them within a cell.
_ENLARGEMENT = 4


class Contour(NamedTuple):
    """One board's outline. Its points are evenly spaced and go clockwise on the screen."""

    points: Array
    # Which of the points lie on the picture's border.
    on_border: Array
    # The size of one cell of the network's maps.
    cell: float
    # From 0 to 1: how much of the board the network is unsure of, or marks differently in its two passes.
    doubt: float


class Window(NamedTuple):
    """A turned rectangle of the picture, which the network sees upright."""

    corner: complex
    # From that corner to the next one across, and to the next one along.
    across: complex
    along: complex

    def to_picture(self, points: Array, shape: tuple[int, ...]) -> Array:
        """From the pixels of an array of this shape that covers the window."""
        return self.corner + points.real / shape[1] * self.across + points.imag / shape[0] * self.along

    def from_picture(self, points: Array, shape: tuple[int, ...]) -> Array:
        offsets = points - self.corner
        return (offsets / self.across).real * shape[1] + 1j * (offsets / self.along).real * shape[0]


def find_contours(pixels: Picture, size: tuple[int, int], network: OnnxNetwork | None = None) -> list[Contour]:
    """The boards in a picture whose thumbnail has this size, but not one that fills it.

    Each is found in the whole picture, and then marked again from closer by, by the shipped network or another.
    """
    network, whole = network or _network(), whole_window(size)
    columns, rows = _input_size(whole)
    upright = resize(pixels, columns, rows) if size[1] >= size[0] else np.rot90(resize(pixels, rows, columns), -1)
    board, core = _run(network, upright)
    if (board > 0).mean() > _FULL:
        return []
    first_pass = [_contour(board, mask, whole, size) for mask in _board_masks(board, core)]
    contours = [
        _second_pass(network, pixels, size, contour, first_pass[:index] + first_pass[index + 1 :])
        for index, contour in enumerate(first_pass)
    ]
    return [contour for contour in chain.from_iterable(contours) if not contour.on_border.all()]


def whole_window(size: tuple[int, int]) -> Window:
    width, height = size
    return Window(0j, width, 1j * height) if height >= width else Window(1j * height, -1j * height, width)


def window_within(points: Array) -> Window:
    """The middle of the rectangle round a contour, which leaves out the ground unless the board is very irregular."""
    centre, sides, degrees = cv2.minAreaRect(as_pairs(points))
    heading = cmath.rect(1, math.radians(degrees)) * (1 if sides[0] <= sides[1] else 1j)
    across, along = max(0.8 * min(sides), 1) * heading, max(0.9 * max(sides), 1) * 1j * heading
    return Window(complex(*centre) - (across + along) / 2, across, along)


def cut_out(pixels: Picture, size: tuple[int, int], window: Window, columns: int, rows: int) -> Picture:
    """What a window shows. Outside the picture, that is the picture's mirror image."""
    per_unit = np.divide(pixels.shape[1::-1], size)
    corners = as_pairs(window.to_picture(np.array([0, 1, 1j, 1 + 1j]), (1, 1))) * per_unit
    low = np.floor(corners.min(axis=0)).clip(0, np.subtract(pixels.shape[1::-1], 1)).astype(int)
    high = np.ceil(corners.max(axis=0)).clip(low + 1, pixels.shape[1::-1]).astype(int)
    # Warping does not average, so the part is first brought down to a little above the network's resolution.
    zoom = np.minimum(1.4 * columns / abs(window.across) / per_unit, 1)
    reduced = np.minimum(np.ceil((high - low) * zoom), 32_000).astype(int)
    part = resize(pixels[low[1] : high[1], low[0] : high[0]], *reduced.tolist())
    # OpenCV counts from pixel centres.
    centres = np.array([0, 1, 1j]) + (0.5 + 0.5j)
    in_part = (as_pairs(window.to_picture(centres, (rows, columns))) * per_unit - low) * reduced / (high - low) - 0.5
    to_part = np.column_stack([in_part[1] - in_part[0], in_part[2] - in_part[0], in_part[0]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(part, to_part, (columns, rows), flags=flags, borderMode=cv2.BORDER_REFLECT)


def as_pairs(points: Array) -> Array:
    """Complex points as the n x 2 array that OpenCV takes."""
    return np.column_stack([points.real, points.imag]).astype(np.float32)


@cache
def _network() -> OnnxNetwork:
    return OnnxNetwork(load_model(SHIPPED_LOCATOR, task="locator").graphs[GRAPH])


def _run(network: OnnxNetwork, picture: Picture) -> Array:
    """The logits of both maps."""
    return network(np.ascontiguousarray(picture)[None])[0]


def _input_size(window: Window) -> tuple[int, int]:
    slenderness = abs(window.along) / abs(window.across)
    columns = max(math.sqrt(_INPUT_AREA / slenderness), _INPUT_SIDES[0])
    columns = 32 * round(columns / 32)
    return columns, min(32 * max(round(columns * slenderness / 32), 1), _INPUT_SIDES[1])


def _board_masks(board: Array, core: Array) -> list[Array]:
    """A mask for each board, the largest first. Each cell of board goes to the nearest core in its patch."""
    count, patches, patch_stats, _ = cv2.connectedComponentsWithStats((board > 0).view(np.uint8))
    masks = []
    for index in range(1, count):
        if patch_stats[index, cv2.CC_STAT_AREA] < _LEAST_AREA * board.size:
            continue
        patch = patches == index
        _, cores, stats, _ = cv2.connectedComponentsWithStats((patch & (core > 0)).view(np.uint8), connectivity=4)
        areas = stats[1:, cv2.CC_STAT_AREA]
        kept = 1 + np.flatnonzero(areas >= 3 * _LEAST_SHARE * areas.max(initial=0))
        if len(kept) < 2:
            masks.append(patch)
            continue
        distances = [cv2.distanceTransform((cores != own).view(np.uint8), cv2.DIST_L2, 3) for own in kept]
        nearest = np.argmin(distances, axis=0)
        masks += [patch & (nearest == own) for own in range(len(kept))]

    masks = [mask for mask in masks if _probability(board[mask]).mean() >= _LEAST_PROBABILITY]
    masks.sort(key=np.count_nonzero, reverse=True)

    def is_large_enough(mask: Array) -> bool:
        is_at_border = mask[[0, -1]].any() or mask[:, [0, -1]].any()
        return bool(mask.sum() >= masks[0].sum() * (_LEAST_SHARE_AT_BORDER if is_at_border else _LEAST_SHARE))

    return list(filter(is_large_enough, masks))


def _probability(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _contour(board: Array, mask: Array, window: Window, size: tuple[int, int]) -> Contour:
    square = np.ones((3, 3), np.uint8)
    own = _probability(board) * (mask | ((board <= 0) & (cv2.dilate(mask.view(np.uint8), square) > 0)))
    fine = cv2.resize(own, None, fx=_ENLARGEMENT, fy=_ENLARGEMENT) > 0.5
    traced = cv2.findContours(fine.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    # OpenCV goes anticlockwise, through the centres of the outermost pixels.
    ring = max(traced, key=cv2.contourArea)[::-1, 0] @ (1, 1j) + (0.5 + 0.5j) if traced else np.zeros(4, complex)
    heading = np.roll(ring, -2) - np.roll(ring, 2)
    ring -= 0.5j * heading / (np.abs(heading) + 1e-9)
    points = window.to_picture((np.roll(ring, 1) + ring + np.roll(ring, -1))[::2] / 3, fine.shape)

    cell = abs(window.across) / board.shape[1]
    x, y = points.real, points.imag
    # Less than a cell of ground is too little to tell from the dark rim of a tight crop.
    x, y = (np.select([own < cell, own > most - cell], [0, most], own) for own, most in zip((x, y), size, strict=True))
    on_border = (x == 0) | (x == size[0]) | (y == 0) | (y == size[1])
    # The maps are always unsure along an edge, so only wider stretches count.
    unsure = cv2.erode((np.abs(board) < _UNSURE).view(np.uint8), square)
    near = cv2.dilate(mask.view(np.uint8), square, iterations=max(round(math.sqrt(mask.sum()) / 4), 1))
    return Contour(x + 1j * y, on_border, cell, np.count_nonzero(np.logical_and(unsure, near)) / np.count_nonzero(mask))


def _second_pass(
    network: OnnxNetwork, pixels: Picture, size: tuple[int, int], first: Contour, neighbours: list[Contour]
) -> list[Contour]:
    """The contour as it looks from closer by, where it may turn out to be several boards."""
    window = _window_round(first.points, size)
    board, core = _run(network, cut_out(pixels, size, window, *_input_size(window)))

    def filled(contour: Contour) -> Array:
        ring = as_pairs(window.from_picture(contour.points, board.shape) - (0.5 + 0.5j))
        return cv2.fillPoly(np.zeros(board.shape, np.uint8), [np.rint(ring).astype(np.int32)], (1,))

    for neighbour in neighbours:
        board[filled(neighbour) > 0] = _SURELY_NOT
    before = filled(first)
    masks = [mask for mask in _board_masks(board, core) if before[mask].mean() > 0.5]
    if not masks:
        return [first._replace(doubt=1.0)]
    seconds = [_contour(board, mask, window, size) for mask in masks]
    if len(seconds) > 1:
        return seconds
    second, after = seconds[0], filled(seconds[0])
    # The first pass is too coarse to be held to its outermost cell.
    tolerance = np.ones((2 * math.ceil(0.75 * first.cell / second.cell) + 1,) * 2, np.uint8)
    changed = (after > cv2.dilate(before, tolerance)) | (before > cv2.dilate(after, tolerance))
    disagreement = np.count_nonzero(changed) / max(cv2.countNonZero(before), 1)
    best = first if disagreement > _MUCH_DISAGREEMENT and first.doubt <= second.doubt else second
    return [best._replace(doubt=min(max(best.doubt, disagreement), 1.0))]


def _window_round(points: Array, size: tuple[int, int]) -> Window:
    """A window along the board, with some ground round it but as little as possible that is outside the picture."""
    centre, sides, degrees = cv2.minAreaRect(as_pairs(points))
    surround = 2 * _SURROUND * min(sides) + 0.02 * max(sides)
    wider = cv2.boxPoints((centre, (sides[0] + surround, sides[1] + surround), degrees))
    picture = np.array([(0, 0), (size[0], 0), size, (0, size[1])], np.float32)
    shown = cv2.intersectConvexConvex(wider, picture)[1]
    across = cmath.rect(1, math.radians(degrees)) * (1 if sides[0] <= sides[1] else 1j)
    turned = (wider if shown is None else shown.reshape(-1, 2)) @ (1, 1j) / across
    corner = complex(turned.real.min(), turned.imag.min())
    return Window(corner * across, np.ptp(turned.real) * across, np.ptp(turned.imag) * 1j * across)
