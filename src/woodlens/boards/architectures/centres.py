"""The default detector: a grid of cells that mark defects' centres, run over the board in strips."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import cv2
import numpy as np

from woodlens.boards import grid
from woodlens.boards.architectures.base import Finder, Found, Network
from woodlens.boards.decode import Box, Detection, find_peaks, merge
from woodlens.core.arrays import Array, Picture
from woodlens.core.labels import box_corners
from woodlens.core.parallel import ordered_map
from woodlens.io.model_file import ModelFile

# Each strip answers for its own rows, and sees a little more on both sides.
STRIP_ROWS, CONTEXT_ROWS = 896, 64
_MASK_COLUMNS, _MASK_ROWS = grid.CELL_COLUMNS // grid.MASK_SPLIT, grid.CELL_ROWS // grid.MASK_SPLIT


def finder(model: ModelFile, network: Network) -> Finder:
    return partial(_find, network, model.manifest.classes)


def _find(network: Network, kinds: Sequence[str], picture: Picture, min_score: float) -> list[Found]:
    count = max(round(len(picture) / STRIP_ROWS), 1)
    bounds = [index * STRIP_ROWS for index in range(count)] + [len(picture)]
    strips = [range(first, last) for first, last in itertools.pairwise(bounds)]
    each: Callable[..., Iterable[tuple[list[Detection], Array]]] = map if count == 1 else ordered_map
    peaks, masks = zip(*each(partial(_read_strip, network, kinds, picture, min_score), strips), strict=True)
    mask = np.concatenate(masks)
    detections = merge((peak for strip in peaks for peak in strip), min_score=min_score)
    return [Found(found.kind, found.score, found.box, _outline(mask, found.box)) for found in detections]


def _read_strip(
    network: Network, kinds: Sequence[str], picture: Picture, min_score: float, rows: range
) -> tuple[list[Detection], Array]:
    first = max(rows.start - CONTEXT_ROWS, 0)
    strip = picture[first : rows.stop + CONTEXT_ROWS]
    strip = grid.level(strip, grid.wood_colour(strip))
    padding = (0, -len(strip) % grid.ROW_STEP, 0, -strip.shape[1] % grid.COLUMN_STEP)
    strip = cv2.copyMakeBorder(strip, *padding, cv2.BORDER_CONSTANT)
    cells = network(strip.reshape(1, len(strip), -1, 3 * grid.PACKED_COLUMNS))[0]

    own = cells[(rows.start - first) // grid.CELL_ROWS : -((first - rows.stop) // grid.CELL_ROWS), :, grid.MASK]
    quarters = own.reshape(*own.shape[:2], grid.MASK_SPLIT, grid.MASK_SPLIT).swapaxes(1, 2)
    mask = quarters.reshape(len(own) * grid.MASK_SPLIT, -1)
    return find_peaks(cells, kinds, min_score=min_score, first_row=first, rows=rows), mask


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
