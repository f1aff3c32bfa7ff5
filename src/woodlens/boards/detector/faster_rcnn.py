"""Faster R-CNN: a network that gives boxes for a square window, run over overlapping windows of the board."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np

from woodlens.boards.detector import grid
from woodlens.boards.detector.proposals import JOIN_SCORE, Detection, Finder, Network, Proposal, Weights, merge
from woodlens.core import Picture, box_corners, ordered_map, resize
from woodlens.ml import Tile, tiles

ARCHITECTURE = "faster-rcnn-1"
# Square pixels, so that a turned crop looks like a turned board. One window spans the usual board.
PIXEL_MM, WINDOW = 0.5, 320
_CONTEXT = 48


def finder(weights: Weights, network: Network) -> Finder:
    return partial(_find, network, weights.kinds)


def _find(network: Network, kinds: Sequence[str], picture: Picture, min_score: float) -> list[Detection]:
    size = np.maximum(np.multiply(picture.shape[1::-1], grid.WORKING_SCALE) / PIXEL_MM, 1).round().astype(int)
    square = resize(picture, *size.tolist())
    read = partial(_read_window, network, kinds, square, min_score * JOIN_SCORE)
    windows = ordered_map(read, product(*(tiles(side, size=WINDOW, context=_CONTEXT) for side in size.tolist())))
    back = np.tile(picture.shape[1::-1] / size, 2)
    found = []
    for detection in merge((each for window in windows for each in window), min_score=min_score):
        x0, y0, x1, y1 = np.multiply(detection.box, back).tolist()
        found.append(Detection(detection.kind, detection.score, (x0, y0, x1, y1), box_corners(x0, y0, x1, y1)))
    return found


def _read_window(
    network: Network, kinds: Sequence[str], picture: Picture, floor: float, place: tuple[Tile, Tile]
) -> list[Proposal]:
    across, along = place
    left, top, part = across.shown.start, along.shown.start, picture[along.shown, across.shown]
    window = np.zeros((1, WINDOW, WINDOW, 3), np.float32)
    window[0, : len(part), : part.shape[1]] = grid.level(part, grid.wood_colour(part))
    rows = network(window) + np.array([left, top, left, top, 0, 0])
    return [
        Proposal(kinds[int(kind)], score, (x0, y0, x1, y1))
        for x0, y0, x1, y1, score, kind in rows.tolist()
        if score >= floor
        and x0 < x1
        and y0 < y1
        and across.kept.start <= (x0 + x1) / 2 < across.kept.stop
        and along.kept.start <= (y0 + y1) / 2 < along.kept.stop
    ]
