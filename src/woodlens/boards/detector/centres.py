"""The default detector: a network marks each defect's centre and box on a grid of cells, as CenterNet does."""

import math
from bisect import bisect
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.detector import grid, refiner as refiner
from woodlens.boards.detector.areas import find_areas, with_long_cracks
from woodlens.boards.detector.grid import BOX, CELL_COLUMNS, CELL_ROWS, HEAT, MASK, Channels
from woodlens.boards.detector.proposals import (
    Box,
    Detection,
    Finder,
    Network,
    Proposal,
    Weights,
    choose_kinds,
    is_streak,
    merge,
)
from woodlens.core import Array, Picture, box_corners, ordered_map
from woodlens.ml import OnnxNetwork, Tile, tiles

STRIP_ROWS, CONTEXT_ROWS = 1280, 64
_MASK_COLUMNS, _MASK_ROWS = grid.CELL_COLUMNS // grid.MASK_SPLIT, grid.CELL_ROWS // grid.MASK_SPLIT
_NEIGHBOURS = np.mgrid[-1:2, -1:2].reshape(2, 1, 9)
_SQUARE = np.ones((3, 3), np.uint8)
_CELL = np.array([CELL_COLUMNS, CELL_ROWS] * 2, np.float32)
_TOWARDS = np.array([-1, -1, 1, 1], np.float32)
_FOLLOW_FROM_ROWS = 150
_SAMPLES_A_SIDE = 64
_FROM_MIDDLE = np.linspace(-1, 1, _SAMPLES_A_SIDE)
# Grain mimics cracks and resin more often than it mimics knots, so the same heat means less for those.
STREAK_TRUST = 0.8


class _Strip(NamedTuple):
    peaks: list[Proposal]
    mask: Array
    # Logits for the cells of the strip's own rows. They are copies, so that a long board need not keep every channel.
    anomaly: Array
    crack: Array
    areas: Array
    colour: grid.WoodColour


def finder(weights: Weights, network: Network) -> Finder:
    # The refiner is trained on the finds of the first network alone, so it may be absent.
    graph = weights.graphs.get(refiner.GRAPH)
    find = partial(_find, network, OnnxNetwork(graph) if graph else None, Channels.of(weights.kinds, weights.settings))
    return partial(_find_either_way_round, find)


def _find_either_way_round(find: Finder, picture: Picture, min_score: float) -> list[Detection]:
    """Show the networks a board with its brighter side and end first, so that its finds don't depend on how it was fed.

    They score a mirrored knot a little differently, which would change one grade in twenty.
    """
    brightness = cv2.resize(picture, (_SAMPLES_A_SIDE, _SAMPLES_A_SIDE))[..., 1]
    flips = np.array([brightness.sum(axis=axis) @ _FROM_MIDDLE > 0 for axis in (0, 1)])
    if not flips.any():
        return find(picture, min_score)
    size, flipped = picture.shape[1::-1], []
    for each in find(cv2.flip(picture, -1 if flips.all() else int(flips[0])), min_score):
        corners = np.reshape(each.box, (2, 2))
        box = tuple(np.where(flips, size - corners[::-1], corners).ravel().tolist())
        flipped.append(each._replace(box=box, outline=np.where(flips, size - each.outline, each.outline)))
    return flipped


def _find(
    network: Network, second: Network | None, channels: Channels, picture: Picture, min_score: float
) -> list[Detection]:
    # The refiner can raise a score.
    least = min(refiner.LEAST_SCORE, min_score)
    strip_rows = tiles(len(picture), size=STRIP_ROWS, context=CONTEXT_ROWS, step=grid.ROW_STEP)
    read = partial(_read_strip, network, channels, picture, least)
    strips = [read(strip_rows[0])] if len(strip_rows) == 1 else list(ordered_map(read, strip_rows))
    finds = merge((peak for strip in strips for peak in strip.peaks), min_score=least)
    if second:
        starts = [tile.kept.start for tile in strip_rows[1:]]
        colours = [strips[bisect(starts, find.box[1])].colour for find in finds]
        refiner.refine(second, channels.object_kinds, picture, zip(finds, colours, strict=True), min_score)
    # Again, since two finds may now have one kind.
    finds = merge(finds, min_score=min_score)
    mask = np.concatenate([strip.mask for strip in strips])
    objects = [Detection(find.kind, find.score, find.box, _outline(mask, find.box)) for find in finds]
    if channels.area_kinds and "crack" in channels.object_kinds:
        objects = with_long_cracks(np.concatenate([strip.crack for strip in strips])[..., 0], objects, min_score)
    anomaly = np.concatenate([strip.anomaly for strip in strips])
    areas = np.concatenate([strip.areas for strip in strips])
    return objects + find_areas(anomaly, areas, channels.area_kinds, objects, min_score)


def _read_strip(network: Network, channels: Channels, picture: Picture, min_score: float, tile: Tile) -> _Strip:
    first, rows = tile.shown.start, range(tile.kept.start, tile.kept.stop)
    strip = picture[tile.shown]
    colour = grid.wood_colour(strip)
    strip = grid.level(strip, colour)
    padding = (0, -len(strip) % grid.ROW_STEP, 0, -strip.shape[1] % grid.COLUMN_STEP)
    strip = cv2.copyMakeBorder(strip, *padding, cv2.BORDER_CONSTANT)
    cells = network(strip.reshape(1, len(strip), -1, 3 * grid.PACKED_COLUMNS))[0]

    own = cells[(rows.start - first) // grid.CELL_ROWS : -((first - rows.stop) // grid.CELL_ROWS)]
    quarters = own[..., grid.MASK].reshape(*own.shape[:2], grid.MASK_SPLIT, grid.MASK_SPLIT).swapaxes(1, 2)
    mask = quarters.reshape(len(own) * grid.MASK_SPLIT, -1)
    peaks = find_peaks(cells, channels, min_score=min_score, first_row=first, rows=rows)
    crack = own[..., channels.crack : channels.areas.start]
    return _Strip(peaks, mask, own[..., grid.ANOMALY].copy(), crack.copy(), own[..., channels.areas].copy(), colour)


def find_peaks(cells: Array, channels: Channels, *, min_score: float, first_row: int, rows: range) -> list[Proposal]:
    """The peaks of heat within `rows` of a tile that starts at the board's `first_row`. Rows count pixels.

    Each peak's box and kind are voted on by the cells around it.
    """
    logits, kinds = np.ascontiguousarray(cells[..., HEAT]), channels.object_kinds
    floor = min(max(min_score, 0.01), 0.99)
    y, x = np.nonzero((logits >= math.log(floor / (1 - floor))) & (logits >= cv2.dilate(logits, _SQUARE)))
    if not len(y):
        return []
    near_y = np.minimum(np.maximum(y[:, None] + _NEIGHBOURS[0], 0), cells.shape[0] - 1)
    near_x = np.minimum(np.maximum(x[:, None] + _NEIGHBOURS[1], 0), cells.shape[1] - 1)
    near = cells[near_y, near_x]
    heat = 1 / (1 + np.exp(-near[..., HEAT]))
    votes = heat[:, None] ** 3
    votes /= votes.sum(axis=2, keepdims=True)

    centres = np.stack([near_x, near_y, near_x, near_y], axis=-1) + 0.5
    boxes = (votes @ (centres + np.expm1(np.minimum(near[..., BOX], 6)) * _TOWARDS))[:, 0] * _CELL
    boxes[:, 1::2] += first_row
    kind_logits = (votes @ near[..., channels.objects])[:, 0]
    likeliest, trust = choose_kinds(kind_logits, kinds)
    scores = heat[:, 4] * trust
    found = zip(likeliest.tolist(), scores.tolist(), boxes.tolist(), y.tolist(), kind_logits, strict=True)
    return [
        Proposal(kinds[kind], score * STREAK_TRUST, _followed(cells, tuple(box), first_row), own)
        if is_streak(kinds[kind])
        else Proposal(kinds[kind], score, tuple(box), own)
        for kind, score, box, cell_row, own in found
        if first_row + cell_row * CELL_ROWS in rows and box[2] > box[0] and box[3] > box[1]
    ]


def _followed(cells: Array, box: Box, first_row: int) -> Box:
    """A long box, lengthened for as far as the mask goes on. No cell sees both ends of a long crack."""
    x0, y0, x1, y1 = box
    if y1 - y0 < _FOLLOW_FROM_ROWS:
        return box
    columns = slice(max(int(x0 / CELL_COLUMNS), 0), max(int(x1 / CELL_COLUMNS), 0) + 1)
    gaps = np.flatnonzero(cells[:, columns, MASK].max(axis=(1, 2), initial=-1) < 0)
    gap_rows = first_row + CELL_ROWS * np.concatenate([[-1], gaps, [len(cells)]])
    top = gap_rows[gap_rows < y0].max(initial=gap_rows[0]) + CELL_ROWS
    bottom = gap_rows[gap_rows > y1 - CELL_ROWS].min(initial=gap_rows[-1])
    return x0, min(y0, float(top)), x1, max(y1, float(bottom))


def _outline(mask: Array, box: Box) -> Array:
    """Round what the mask marks within a box; the box itself where it marks nothing."""
    x0, y0, x1, y1 = box
    left, top = max(int(x0 / _MASK_COLUMNS), 0), max(int(y0 / _MASK_ROWS), 0)
    logits = mask[top : int(y1 / _MASK_ROWS) + 1, left : int(x1 / _MASK_COLUMNS) + 1]
    if logits.size:
        smooth = cv2.resize(logits, None, fx=2, fy=2)
        inside = (smooth > min(0.0, float(smooth.max()) - 1.5)).view(np.uint8)
        contours, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if len(contours) > 1:
            contours = [cv2.convexHull(np.concatenate(contours))]
        if contours and len(points := cv2.approxPolyDP(contours[0], 0.6, closed=True)[:, 0]) >= 3:
            outline = ((points + 0.5) / 2 + (left, top)) * (_MASK_COLUMNS, _MASK_ROWS)
            return np.minimum(np.maximum(outline, (x0, y0)), (x1, y1))
    return box_corners(x0, y0, x1, y1)
