"""Faster R-CNN: a network that gives boxes for a square window, run over overlapping windows of the board."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np

from woodlens.boards import grid
from woodlens.boards.architectures.base import Finder, Found, Network
from woodlens.boards.decode import JOIN_SCORE, Detection, merge
from woodlens.core.arrays import Picture
from woodlens.core.labels import box_corners
from woodlens.core.parallel import ordered_map
from woodlens.core.resample import resize
from woodlens.io.model_file import ModelFile

ARCHITECTURE = "faster-rcnn-1"
# Square pixels, so that a turned crop looks like a turned board. One window spans the usual board.
PIXEL_MM, WINDOW = 0.5, 320
_LEAST_OVERLAP = 96

# A window's first pixel, and the stretch in which it answers for the defects' centres.
_Place = tuple[int, float, float]


def finder(model: ModelFile, network: Network) -> Finder:
    return partial(_find, network, model.manifest.classes)


def _find(network: Network, kinds: Sequence[str], picture: Picture, min_score: float) -> list[Found]:
    size = np.maximum(np.multiply(picture.shape[1::-1], grid.WORKING_SCALE) / PIXEL_MM, 1).round().astype(int)
    square = resize(picture, *size.tolist())
    read = partial(_read_window, network, kinds, square, min_score * JOIN_SCORE)
    windows = ordered_map(read, product(*map(_places, size.tolist())))
    back = np.tile(picture.shape[1::-1] / size, 2)
    found = []
    for detection in merge((each for window in windows for each in window), min_score=min_score):
        x0, y0, x1, y1 = np.multiply(detection.box, back).tolist()
        found.append(Found(detection.kind, detection.score, (x0, y0, x1, y1), box_corners(x0, y0, x1, y1)))
    return found


def _places(length: int) -> list[_Place]:
    """
    >>> _places(300), _places(400)
    ([(0, -inf, inf)], [(0, -inf, 200.0), (80, 200.0, inf)])
    """
    count = 1 + math.ceil(max(length - WINDOW, 0) / (WINDOW - _LEAST_OVERLAP))
    starts = np.linspace(0, max(length - WINDOW, 0), count).astype(int)
    bounds = [-math.inf, *((starts[1:] + starts[:-1] + WINDOW) / 2).tolist(), math.inf]
    return list(zip(starts.tolist(), bounds, bounds[1:], strict=False))


def _read_window(
    network: Network, kinds: Sequence[str], picture: Picture, floor: float, place: tuple[_Place, _Place]
) -> list[Detection]:
    (left, first_x, last_x), (top, first_y, last_y) = place
    part = picture[top : top + WINDOW, left : left + WINDOW]
    window = np.zeros((1, WINDOW, WINDOW, 3), np.float32)
    window[0, : len(part), : part.shape[1]] = grid.level(part, grid.wood_colour(part))
    rows = network(window) + np.array([left, top, left, top, 0, 0])
    return [
        Detection(kinds[int(kind)], score, (x0, y0, x1, y1))
        for x0, y0, x1, y1, score, kind in rows.tolist()
        if score >= floor
        and x0 < x1
        and y0 < y1
        and first_x <= (x0 + x1) / 2 < last_x
        and first_y <= (y0 + y1) / 2 < last_y
    ]
