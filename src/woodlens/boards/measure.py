"""From what the detector found to defects in millimetres and in the source's pixels."""

from collections.abc import Iterable

import numpy as np

from woodlens.boards.detector.proposals import Detection
from woodlens.boards.locate.straighten import Face
from woodlens.core import Array, Defect


def measure(found: Iterable[Detection], face: Face, size_px: tuple[int, int], *, in_mm: bool) -> tuple[Defect, ...]:
    """The defects that lie on the board, in order along it."""
    first, last = np.reshape(face.board_box, (2, 2))
    lowest, highest = first - face.slack, last + face.slack
    defects = []
    for kind, score, box, outline in sorted(found, key=lambda each: each.box[1] + each.box[3]):
        x0, y0, x1, y1 = box
        points = np.minimum(np.maximum(np.vstack([(x0, y0), (x1, y1), (x1, y0), (x0, y1), outline]), lowest), highest)
        (left, top), (right, bottom) = points[:2].tolist()
        # What lies mostly beside the board is background.
        if (right - left) * (bottom - top) < 0.4 * (x1 - x0) * (y1 - y0):
            continue
        in_source = np.minimum(np.maximum(face.in_source(points), 0), size_px)
        box_px = _source_box(in_source)
        if box_px[0] >= box_px[2] or box_px[1] >= box_px[3]:
            continue
        on_board = np.minimum(np.maximum(points, first), last) - first
        across, along = map(tuple, (on_board[:2] * face.scale).round(1).T.tolist()) if in_mm else (None, None)
        outline_px = tuple(map(tuple, in_source[4:].round(1).tolist()))
        defects.append(Defect(kind, along, across, round(score, 3), None, box_px, outline_px, on_board[4:]))
    return tuple(defects)


def _source_box(points: Array) -> tuple[float, float, float, float]:
    """Round the outline and the middles of the box's sides. Round its corners would be too large on a turned board."""
    first, opposite, second, third = points[:4]
    middles = [(first + second) / 2, (second + opposite) / 2, (opposite + third) / 2, (third + first) / 2]
    touching = np.vstack([*middles, points[4:]]).round(1)
    (x0, y0), (x1, y1) = touching.min(axis=0).tolist(), touching.max(axis=0).tolist()
    return x0, y0, x1, y1
