"""From the network's cells to one box and one kind a defect, in the pixels of the straightened board."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from woodlens.boards.grid import BOX, CELL_COLUMNS, CELL_ROWS, FIRST_KIND, HEAT, MASK
from woodlens.core.arrays import Array
from woodlens.core.kinds import is_knot

Box = tuple[float, float, float, float]

SAME_OVERLAP = 0.5
SAME_INSIDE = 0.6
# A weaker piece lengthens a crack or pith only if it has this share of its score.
JOIN_SCORE = 0.7
# How much doubt about the kind lowers a score: 0 not at all, 1 in proportion.
KIND_WEIGHT = 0.5
# Grain mimics cracks and resin more often than it mimics knots, so the same heat means less for those.
STREAK_TRUST = 0.8
# Training shows the network little more of a board than this at a time.
LONGEST_SEEN_ROWS = 240

_NEIGHBOURS = np.mgrid[-1:2, -1:2].reshape(2, 1, 9)
_SQUARE = np.ones((3, 3), np.uint8)
_CELL = np.array([CELL_COLUMNS, CELL_ROWS] * 2, np.float32)
_TOWARDS = np.array([-1, -1, 1, 1], np.float32)
_BAND_ROWS = 256
_FOLLOW_FROM_ROWS = 150


@dataclass
class Detection:
    kind: str
    score: float
    box: Box
    # One a kind, where the network gives them.
    logits: Array | None = None


def find_peaks(cells: Array, kinds: Sequence[str], *, min_score: float, first_row: int, rows: range) -> list[Detection]:
    """The peaks of heat within `rows` of a tile that starts at the board's `first_row`. Rows count pixels.

    Each peak's box and kind are voted on by the cells around it.
    """
    logits = np.ascontiguousarray(cells[..., HEAT])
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
    kind_logits = (votes @ near[..., FIRST_KIND:])[:, 0]
    likeliest, trust = choose_kinds(kind_logits)
    scores = heat[:, 4] * trust
    found = zip(likeliest.tolist(), scores.tolist(), boxes.tolist(), y.tolist(), kind_logits, strict=True)
    return [
        Detection(kinds[kind], score, tuple(box), own)
        if is_knot(kinds[kind])
        else Detection(kinds[kind], score * STREAK_TRUST, _followed(cells, tuple(box), first_row), own)
        for kind, score, box, cell_row, own in found
        if first_row + cell_row * CELL_ROWS in rows and box[2] > box[0] and box[3] > box[1]
    ]


def choose_kinds(logits: Array) -> tuple[Array, Array]:
    """Each row's likeliest kind, and what the doubt about it leaves of a score."""
    odds = np.exp(logits)
    return odds.argmax(axis=1), (odds.max(axis=1) / odds.sum(axis=1)) ** KIND_WEIGHT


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


def merge(peaks: Iterable[Detection], *, min_score: float) -> list[Detection]:
    """One detection a defect: weaker peaks on the same defect are dropped, and the pieces of a long one joined."""
    kept: list[Detection] = []
    # Looking only at neighbours along the board keeps the work in proportion to its length.
    bands: defaultdict[int, set[int]] = defaultdict(set)
    for peak in sorted(peaks, key=lambda peak: -peak.score):
        near = sorted(set().union(*(bands[band] for band in _bands(peak.box))))
        pieces = [index for index in near if _is_same_streak(kept[index], peak)]
        if pieces:
            owner = pieces[0]
            for piece in [peak, *(kept[index] for index in pieces[1:])]:
                kept[owner].box = _joined(kept[owner].box, piece.box)
                piece.score = 0.0
        elif any(_repeats(kept[index], peak) for index in near):
            continue
        else:
            owner = len(kept)
            kept.append(peak)
        for band in _bands(kept[owner].box):
            bands[band].add(owner)
    return [detection for detection in kept if detection.score >= min_score and detection.score > 0]


def _bands(box: Box) -> range:
    return range(int(box[1] // _BAND_ROWS), int(box[3] // _BAND_ROWS) + 1)


def _joined(first: Box, second: Box) -> Box:
    return min(first[0], second[0]), min(first[1], second[1]), max(first[2], second[2]), max(first[3], second[3])


def _shared(first: Box, second: Box) -> tuple[float, float]:
    """The columns and rows that two boxes share; negative where they lie apart."""
    return min(first[2], second[2]) - max(first[0], second[0]), min(first[3], second[3]) - max(first[1], second[1])


def _size(box: Box) -> tuple[float, float]:
    return box[2] - box[0], box[3] - box[1]


def _repeats(strong: Detection, weak: Detection) -> bool:
    columns, rows = _shared(strong.box, weak.box)
    if columns <= 0 or rows <= 0 or not strong.score:
        return False
    areas = [width * height for width, height in (_size(strong.box), _size(weak.box))]
    alike = strong.kind == weak.kind or (is_knot(strong.kind) and is_knot(weak.kind))
    shared = columns * rows
    return shared > SAME_OVERLAP * (sum(areas) - shared) or (alike and shared > SAME_INSIDE * min(areas))


def _is_same_streak(strong: Detection, weak: Detection) -> bool:
    """Whether two pieces of a crack, resin pocket or the like lie in line and overlap."""
    if strong.kind != weak.kind or is_knot(weak.kind) or not strong.score or weak.score < JOIN_SCORE * strong.score:
        return False
    columns, rows = _shared(strong.box, weak.box)
    # A shorter streak would have been seen whole, so these are two.
    if _size(strong.box)[1] + _size(weak.box)[1] - rows <= LONGEST_SEEN_ROWS:
        return False
    return rows > 0 and columns > 0.4 * min(_size(strong.box)[0], _size(weak.box)[0])
