"""From the detector's finds and the board's edges to defects and a shape, in millimetres and the source's pixels."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from woodlens.boards.detector.proposals import Detection
from woodlens.boards.locate.shape import edge_tolerance
from woodlens.boards.locate.straighten import Face
from woodlens.core import STAINS, VOID, Array, Defect, Shape

# A void is given as boxes, each of them at most this much deeper than the void itself, or a quarter of its depth.
_VOID_STEP_MM = 4.0
_SHORTEST_VOID_MM = 6.0


def measure(found: Iterable[Detection], face: Face, size_px: tuple[int, int], *, in_mm: bool) -> tuple[Defect, ...]:
    """The defects that lie on the board, and its voids, in order along it."""
    box_left, box_top, box_right, box_bottom = face.board_box
    slack_x, slack_y = face.slack
    first, last, lowest, highest = np.array([
        (box_left, box_top),
        (box_right, box_bottom),
        (box_left - slack_x, box_top - slack_y),
        (box_right + slack_x, box_bottom + slack_y),
    ])  # fmt: skip
    if face.has_voids:
        found = [*(each for each in found if _is_on_wood(each, face)), *_voids(face)]
    defects = []
    for kind, score, box, outline, probability in sorted(found, key=lambda each: each.box[1] + each.box[3]):
        x0, y0, x1, y1 = box
        left, right = (min(max(x, box_left - slack_x), box_right + slack_x) for x in (x0, x1))
        top, bottom = (min(max(y, box_top - slack_y), box_bottom + slack_y) for y in (y0, y1))
        # What lies mostly beside the board is background.
        if (right - left) * (bottom - top) < 0.4 * (x1 - x0) * (y1 - y0):
            continue
        # So is a thin strip of another colour along an edge, where the outline took in a little of the ground.
        if kind in STAINS and min(right - box_left, box_right - left) * face.scale.x_mm < edge_tolerance(face.width_mm):
            continue
        # On a turned board, a box round this one's corners would be too large, so its sides' middles are used.
        middle_x, middle_y = (left + right) / 2, (top + bottom) / 2
        middles = np.array([(middle_x, top), (right, middle_y), (middle_x, bottom), (left, middle_y)])
        points = np.concatenate([middles, np.minimum(np.maximum(outline, lowest), highest)])
        xs, ys = np.minimum(np.maximum(face.in_source(points), 0), size_px).round(1).T.tolist()
        box_px = (min(xs), min(ys), max(xs), max(ys))
        if box_px[0] >= box_px[2] or box_px[1] >= box_px[3]:
            continue
        on_board = np.minimum(np.maximum(points, first), last) - first
        (_, start), (far, _), (_, stop), (near, _) = (on_board[:4] * face.scale).round(1).tolist()
        across, along = ((near, far), (start, stop)) if in_mm else (None, None)
        outline_px = tuple(zip(xs[4:], ys[4:], strict=True))
        chance = None if probability is None else round(probability, 3)
        defects.append(Defect(kind, along, across, round(score, 3), None, box_px, outline_px, on_board[4:], chance))
    return tuple(defects)


def measure_shape(face: Face) -> Shape:
    """The board's taper, crook and waviness. Both of its edges must have been seen."""
    if len(face.edges) == 2:
        # A camera frame's edges are straight lines, and it is the case that must be quick.
        first, last = ((far - near) * face.scale.x_mm for _, near, far in face.edges.tolist())
        return Shape(round(max(min(first, last), 0), 1), round(abs(first - last), 1), 0.0, (0.0, 0.0))
    rows = np.linspace(face.edges[0, 0], face.edges[-1, 0], min(max(len(face.edges), 3), 500))
    edges = np.array(face.edges_at(rows)) * face.scale.x_mm
    widths, end = edges[1] - edges[0], max(len(rows) // 50, 1)
    powers = np.vander(np.linspace(-1, 1, len(rows)), 3)
    curves = np.linalg.lstsq(powers, edges.T)[0]
    # A bend in one edge alone is missing wood. Only what both edges share is a crook.
    bend = np.abs(curves[0]).min() * (curves[0].prod() > 0)
    near, far = np.ptp(edges - (powers @ curves).T, axis=1).round(1).tolist()
    taper = abs(widths[:end].mean() - widths[-end:].mean())
    return Shape(round(max(widths.min(), 0), 1), round(taper, 1), round(bend + face.sway_mm, 1), (near, far))


def outline_in_source(face: Face, size_px: tuple[int, int]) -> tuple[tuple[float, float], ...]:
    """The board's true outline, with no more points than it needs."""
    rows = np.concatenate([[face.board_box[1]], face.edges[:, 0], [face.board_box[3]]])
    near, far = face.edges_at(rows)
    ring = face.in_source(np.concatenate([(near, rows), (far[::-1], rows[::-1])], axis=1).T)
    points = cv2.approxPolyDP(np.minimum(np.maximum(ring, 0), size_px).astype(np.float32), 1.0, closed=True)[:, 0]
    return tuple(map(tuple, points.astype(float).round(1).tolist()))


def _is_on_wood(found: Detection, face: Face) -> bool:
    """Whether a find lies mostly on the wood, and not in a void, which the detector sees as black."""
    x0, y0, x1, y1 = found.box
    near, far = face.edges_at(np.linspace(y0, y1, 16))
    return bool((np.minimum(far, x1) - np.maximum(near, x0)).clip(0).mean() >= 0.4 * (x1 - x0))


def _voids(face: Face) -> Iterator[Detection]:
    """Boxes over all that the board's box lacks, in steps of depth so that a taper costs no more than it must."""
    left, top, right, bottom = face.board_box
    rows = np.arange(top, bottom + 1)
    near, far = face.edges_at(rows)
    tolerance = edge_tolerance(face.width_mm) / face.scale.x_mm
    shortest = np.ones((round(_SHORTEST_VOID_MM / face.scale.y_mm) | 1, 1), np.uint8)
    for side, inward, depths in ((left, 1, near - left), (right, -1, right - far)):
        step = max(_VOID_STEP_MM / face.scale.x_mm, depths.max() / 4)
        levels: Array = (np.ceil(depths / step - 1e-6) * (depths > tolerance)).astype(np.uint8)[:, None]
        levels = cv2.morphologyEx(levels, cv2.MORPH_CLOSE, np.vstack([shortest] * 3))[:, 0]
        for run in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(levels)) + 1):
            if not levels[run[0]] or (len(run) < len(shortest) and depths[run].max() < 2 * tolerance):
                continue
            own = np.linspace(run[0], min(run[-1] + 1, len(rows) - 1), 12).round().astype(int)
            edge = np.column_stack([side + inward * depths[own].clip(0), rows[own]])
            outline = np.vstack([edge, (side, rows[own[-1]]), (side, rows[own[0]])])
            x0, x1 = sorted((side, side + inward * depths[run].max()))
            yield Detection(VOID, 1.0, (x0, rows[own[0]], x1, rows[own[-1]]), outline)
