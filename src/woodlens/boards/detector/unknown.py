"""From the network's map of what is not sawn wood to defects of kind `unknown`."""

from collections.abc import Iterable

import cv2
import numpy as np

from woodlens.boards.detector.grid import CELL_COLUMNS, CELL_ROWS
from woodlens.boards.detector.proposals import Detection
from woodlens.core import UNKNOWN, Array
from woodlens.io import trace_patch

# The network is less sure of real marks than of drawn ones, so a region reaches as far as it gives odds of 1 to 7.
_EDGE_LOGIT = -2.0
# Its score is what this many of its cells reach, about 1 cm². A few sure cells are a speck, or a knot's dark rim.
_SURE_CELLS = 12
# The highest score: no region is as certain as a plain knot.
_TRUST = 0.6
# A region with this score is reported at any threshold. Otherwise a threshold raised for knots would hide rot.
_ALWAYS_REPORTED = 0.43
_DARK_KNOTS, _SURE_FIND = ("dead_knot", "missing_knot"), 0.8


def unknown_regions(logits: Array, known: Iterable[Detection], min_score: float) -> list[Detection]:
    """`logits` has one value a cell, and is changed."""
    for find in known:
        # Dark knots look anomalous too, but they are already reported as knots.
        if find.kind in _DARK_KNOTS and find.score >= _SURE_FIND:
            x0, y0, x1, y1 = (max(int(side), 0) for side in find.box)
            logits[y0 // CELL_ROWS : y1 // CELL_ROWS + 1, x0 // CELL_COLUMNS : x1 // CELL_COLUMNS + 1] = -np.inf
    inside = (logits > _EDGE_LOGIT).view(np.uint8)
    if cv2.countNonZero(inside) < _SURE_CELLS:
        return []
    _, numbers, patches, _ = cv2.connectedComponentsWithStats(inside)
    found = []
    for number in np.flatnonzero(patches[1:, cv2.CC_STAT_AREA] >= _SURE_CELLS) + 1:
        x, y, columns, rows, _ = patches[number].tolist()
        window = np.s_[y : y + rows, x : x + columns]
        own = numbers[window] == number
        score = _TRUST / (1 + float(np.exp(_EDGE_LOGIT - np.sort(logits[window][own])[-_SURE_CELLS])))
        if score >= min(min_score, _ALWAYS_REPORTED):
            outline = (trace_patch(own) + np.array([x, y])) * (CELL_COLUMNS, CELL_ROWS)
            found.append(
                Detection(UNKNOWN, score, (*outline.min(axis=0).tolist(), *outline.max(axis=0).tolist()), outline)
            )
    return found
