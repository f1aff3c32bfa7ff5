"""A board's bounding box, and how its true edges lie within it. All lengths are millimetres."""

from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.locate.outline import Outline
from woodlens.core import Array

# An end whose corners are within this of a square cut counts as square.
SQUARE_END_MM = 5.0
# A shorter notch in an edge is a knot hole or a splinter, which is the detector's to name.
_LONGEST_NOTCH_MM = 25
# A crook of up to this share of the length is usual in sawn timber, and hardly shows in a piece that is cut from it.
_GENTLE_CROOK = 0.005
_STATION_MM, _MOST_STATIONS = 2.0, 4000


class BoundingBox(NamedTuple):
    left: float
    top: float
    width: float
    length: float
    # Rows of along, the near edge and the far edge, from the box's corner.
    edges: Array
    # How far the box is moved across at each of those rows.
    sway: Array
    # The wood at its widest, which for a crooked board is less than the box.
    wood_width: float
    # How far wood reaches past the box on either side, if the contour was traced.
    slack: float | None


def edge_tolerance(width_mm: float) -> float:
    """How far an edge may lie inside the bounding box before that counts as missing wood."""
    return max(3.0, 0.02 * width_mm)


def bounding_box(outline: Outline, to_source: Array, width: float, length: float, *, follows_sway: bool) -> BoundingBox:
    """Fit the box to the outline. `to_source` maps a first guess, of this width and length, to the source's pixels.

    A line-scan camera cannot tell a crook from a board that wanders on the belt, so with `follows_sway` the box follows
    a crook of any size.
    """
    from_source = cv2.invert(to_source)[1]
    if outline.contour is None:
        straight = np.array([(0, 0, width), (length, 0, width)])
        if all(outline.edges_seen):
            straight[:, 1:] = cv2.perspectiveTransform(outline.corners[None], from_source)[0, [[0, 1], [3, 2]], 0]
        return BoundingBox(0, 0, width, length, straight, np.zeros(2), width, None)

    points, on_border = cv2.perspectiveTransform(outline.contour[0][None], from_source)[0], outline.contour[1]
    spacing = float(np.quantile(np.linalg.norm(np.diff(points, axis=0), axis=1), 0.75))
    top, bottom = points[:, 1].min(), points[:, 1].max()
    top = top if outline.ends_seen[0] and top < -SQUARE_END_MM - spacing else 0
    bottom = bottom if outline.ends_seen[1] and bottom > length + SQUARE_END_MM + spacing else length
    length = float(bottom - top)
    count = int(np.clip(length / max(_STATION_MM, 2 * spacing), 2, _MOST_STATIONS))
    # The network rounds a board's corners, and an end may be a little off square.
    corner_mm = SQUARE_END_MM + 4 * spacing
    near, far = _edges(points - (0, top), on_border, length, count, corner_mm)
    near = near if outline.edges_seen[0] and near is not None else np.zeros(count)
    far = far if outline.edges_seen[1] and far is not None else np.full(count, width)

    tolerance = edge_tolerance(width)
    sway = _common_sway(near, far, max(round(width / length * count), 1))
    if np.ptp(sway) < 1 or not (follows_sway or np.ptp(sway) <= max(_GENTLE_CROOK * length, tolerance)):
        sway = np.zeros(count)
    near, far = near - sway, far - sway
    left, right = box_sides(near, far, tolerance)
    widths = far - near
    wood_width = right - left if np.ptp([near, far], axis=1).max() <= tolerance else float(np.quantile(widths, 0.9))
    edges = np.column_stack([(np.arange(count) + 0.5) * length / count, near - left, far - left])
    slack = max(left - near.min(), far.max() - right, 0)
    return BoundingBox(left, top, max(right - left, 1e-3), length, edges, sway, max(wood_width, 1e-3), slack)


def box_sides(near: Array, far: Array, tolerance: float) -> tuple[float, float]:
    """A box's side goes through the middle of an edge that is only wavy, and outside any other."""
    sides = []
    for outward in (-near, far):
        middle, outermost = np.quantile(outward, (0.5, 0.95))
        sides.append(float(middle if outermost - middle <= tolerance * 2 / 3 else outward.max()))
    return -sides[0], sides[1]


def _edges(points: Array, on_border: Array, length: float, count: int, corner_mm: float) -> list[Array | None]:
    """The near and the far edge at evenly spaced stations. None for an edge that is never in the picture."""
    stations = np.arange(count)
    own = (points[:, 1] / length * count).astype(int).clip(0, count - 1)
    corner = min(round(corner_mm / length * count), count // 4)
    notch = np.ones((2 * round(_LONGEST_NOTCH_MM / 2 / length * count) + 1, 1), np.uint8)
    edges: list[Array | None] = []
    for sign in (-1, 1):
        outermost, in_view = np.full((2, count), -np.inf)
        np.maximum.at(outermost, own, sign * points[:, 0])
        np.maximum.at(in_view, own[~on_border], sign * points[~on_border, 0])
        known = np.isfinite(in_view) & (in_view >= outermost) & (stations >= corner) & (stations < count - corner)
        if not known.any():
            edges.append(None)
            continue
        outward = np.interp(stations, stations[known], in_view[known]).astype(np.float32)[:, None]
        # Splinters and dust stick out, and are no more the edge than a notch is.
        smooth = cv2.morphologyEx(cv2.morphologyEx(outward, cv2.MORPH_CLOSE, notch), cv2.MORPH_OPEN, notch[::2])
        edges.append(sign * smooth[:, 0].astype(float))
    return edges


def _common_sway(near: Array, far: Array, window: int) -> Array:
    """How far both edges move to the same side, smoothed over `window` stations."""
    middle = np.median([near, far], axis=1, keepdims=True)
    first, second = np.array([near, far]) - middle
    common = np.where(first * second > 0, np.where(np.abs(first) < np.abs(second), first, second), 0)
    return np.convolve(
        np.pad(common, window // 2, "reflect", reflect_type="odd"), np.ones(window // 2 * 2 + 1), "valid"
    ) / (window // 2 * 2 + 1)
