"""The default detector: a grid of cells that mark defects' centres, run over the board in strips."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards import grid, second_look
from woodlens.boards.architectures.base import Finder, Found, Network, OnnxNetwork
from woodlens.boards.decode import Box, Detection, find_peaks, merge
from woodlens.boards.unknown import unknown_regions
from woodlens.core.arrays import Array, Picture
from woodlens.core.labels import box_corners
from woodlens.core.parallel import ordered_map
from woodlens.io.model_file import ModelFile

# Each strip answers for its own rows, and sees a little more on both sides.
STRIP_ROWS, CONTEXT_ROWS = 896, 64
_MASK_COLUMNS, _MASK_ROWS = grid.CELL_COLUMNS // grid.MASK_SPLIT, grid.CELL_ROWS // grid.MASK_SPLIT


class _Strip(NamedTuple):
    peaks: list[Detection]
    mask: Array
    foreign: Array
    colour: grid.Colour


def finder(model: ModelFile, network: Network) -> Finder:
    # Only a model that is still being trained lacks it.
    second = model.graphs.get(second_look.GRAPH)
    return partial(_find, network, OnnxNetwork(second) if second else None, model.manifest.classes)


def _find(
    network: Network, second: Network | None, kinds: Sequence[str], picture: Picture, min_score: float
) -> list[Found]:
    # The second look can raise a score.
    least = min(second_look.LEAST_SCORE, min_score)
    count = max(round(len(picture) / STRIP_ROWS), 1)
    bounds = [index * STRIP_ROWS for index in range(count)] + [len(picture)]
    each: Callable[..., Iterable[_Strip]] = map if count == 1 else ordered_map
    read = partial(_read_strip, network, kinds, picture, least)
    strips = list(each(read, itertools.starmap(range, itertools.pairwise(bounds))))
    finds = merge((peak for strip in strips for peak in strip.peaks), min_score=least)
    if second:
        colours = [strips[min(max(int(find.box[1] / STRIP_ROWS), 0), count - 1)].colour for find in finds]
        second_look.look_again(second, kinds, picture, zip(finds, colours, strict=True), min_score)
    # Again, since two finds may now have one kind.
    finds = merge(finds, min_score=min_score)
    mask = np.concatenate([strip.mask for strip in strips])
    known = [Found(find.kind, find.score, find.box, _outline(mask, find.box)) for find in finds]
    return known + unknown_regions(np.concatenate([strip.foreign for strip in strips]), known, min_score)


def _read_strip(network: Network, kinds: Sequence[str], picture: Picture, min_score: float, rows: range) -> _Strip:
    first = max(rows.start - CONTEXT_ROWS, 0)
    strip = picture[first : rows.stop + CONTEXT_ROWS]
    colour = grid.wood_colour(strip)
    strip = grid.level(strip, colour)
    padding = (0, -len(strip) % grid.ROW_STEP, 0, -strip.shape[1] % grid.COLUMN_STEP)
    strip = cv2.copyMakeBorder(strip, *padding, cv2.BORDER_CONSTANT)
    cells = network(strip.reshape(1, len(strip), -1, 3 * grid.PACKED_COLUMNS))[0]

    own = cells[(rows.start - first) // grid.CELL_ROWS : -((first - rows.stop) // grid.CELL_ROWS)]
    quarters = own[..., grid.MASK].reshape(*own.shape[:2], grid.MASK_SPLIT, grid.MASK_SPLIT).swapaxes(1, 2)
    mask = quarters.reshape(len(own) * grid.MASK_SPLIT, -1)
    peaks = find_peaks(cells, kinds, min_score=min_score, first_row=first, rows=rows)
    return _Strip(peaks, mask, own[..., grid.FOREIGN].copy(), colour)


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
