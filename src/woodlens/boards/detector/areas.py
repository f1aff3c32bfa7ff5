"""Defects that the default detector finds cell by cell: wane, rot, stain, unknown marks, and long cracks."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from woodlens.boards.detector.grid import CELL_COLUMNS, CELL_ROWS
from woodlens.boards.detector.proposals import LONGEST_SEEN_ROWS, Box, Detection, lies_within
from woodlens.core import UNKNOWN, Array
from woodlens.io import trace_patch

# The network is less sure of real defects than of drawn ones, so an area reaches as far as odds of 1 to 3.
_EDGE_LOGIT = -1.1
# An area's score is the mean probability of this many of its surest cells, 60 mm². A smaller one scores less.
SCORED_CELLS = 8
# No area is as certain as a plain knot.
_HIGHEST_SCORE = 0.8
_SURE_OBJECT = 0.7
# Outlines are traced at this many points a cell, across and along.
_FINER = (4, 2)


def find_areas(
    logits: Array, kind_logits: Array, kinds: Sequence[str], objects: Iterable[Detection], min_score: float
) -> list[Detection]:
    """One detection for each patch of cells. A patch within a sure knot or hole is that, and is not reported again."""
    sure, found = [each.box for each in objects if each.score >= _SURE_OBJECT], []
    for window, own in _patches(logits, least_cells=SCORED_CELLS // 2):
        chances = 1 / (1 + np.exp(-logits[window][own]))
        score = _HIGHEST_SCORE * float(np.sort(chances)[-SCORED_CELLS:].sum()) / SCORED_CELLS
        if score >= min_score:
            kind = UNKNOWN
            if kinds:
                odds = np.exp(kind_logits[window][own])
                kind = kinds[int((chances @ (odds / odds.sum(axis=1, keepdims=True))).argmax())]
            box, outline = _outline(logits, window, own)
            if not any(lies_within(box, other) for other in sure):
                found.append(Detection(kind, score, box, outline))
    return found


def with_long_cracks(logits: Array, objects: list[Detection], min_score: float) -> list[Detection]:
    """A crack that is longer than the network sees at once replaces the pieces that were found along it."""
    if len(logits) * CELL_ROWS <= LONGEST_SEEN_ROWS:
        return objects
    for window, own in _patches(logits, least_cells=LONGEST_SEEN_ROWS // CELL_ROWS):
        score = _HIGHEST_SCORE * float((1 / (1 + np.exp(-logits[window]))).max(axis=1, where=own, initial=0).mean())
        box, outline = _outline(logits, window, own)
        if score >= min_score and box[3] - box[1] > LONGEST_SEEN_ROWS:
            pieces = [each.kind == "crack" and lies_within(each.box, box) for each in objects]
            score = max([score, *(each.score for each, is_piece in zip(objects, pieces, strict=True) if is_piece)])
            objects = [each for each, is_piece in zip(objects, pieces, strict=True) if not is_piece]
            objects.append(Detection("crack", score, box, outline))
    return objects


def _patches(logits: Array, *, least_cells: int) -> Iterator[tuple[tuple[slice, slice], Array]]:
    """Each connected patch as a window with a rim of one cell, and the patch's mask in that window."""
    inside = (logits > _EDGE_LOGIT).view(np.uint8)
    if cv2.countNonZero(inside) < least_cells:
        return
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(inside)
    for number in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= least_cells) + 1:
        x, y, columns, rows, _ = stats[number].tolist()
        window = slice(max(y - 1, 0), y + rows + 1), slice(max(x - 1, 0), x + columns + 1)
        yield window, numbers[window] == number


def _outline(logits: Array, window: tuple[slice, slice], own: Array) -> tuple[Box, Array]:
    # Other patches that reach into the window are left out.
    alone = np.where(own | (logits[window] <= _EDGE_LOGIT), logits[window], 2 * _EDGE_LOGIT)
    finer = cv2.resize(alone, None, fx=_FINER[0], fy=_FINER[1])
    points = trace_patch(finer >= min(_EDGE_LOGIT, float(finer.max())))
    points = cv2.approxPolyDP(points, 1.0, closed=True)[:, 0] if len(points) > 40 else points
    outline = (points / _FINER + (window[1].start, window[0].start)) * (CELL_COLUMNS, CELL_ROWS)
    (x0, y0), (x1, y1) = outline.min(axis=0).tolist(), outline.max(axis=0).tolist()
    return (x0, y0, x1, y1), outline
