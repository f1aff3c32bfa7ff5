"""The four straight sides of a region, and their exact places in the picture."""

import cmath
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.locate.colours import BELT_SHARE, tones
from woodlens.core import Array, Picture, median

# Points are complex numbers, x + iy, in the thumbnail's square pixels. Sides go clockwise on the screen, so the
# board lies in the direction of a side times i.
_PARALLEL = math.radians(7)
_SAMPLE_STEP = 0.25
# Of the three tones, brightness says least about an edge: grain, knots and shadows all change it.
_TRUST = np.array([0.15, 1, 1], np.float32)
# Against a dark belt, though, whatever is lit belongs to the board, grey bark too.
_TRUST_ON_BELT = np.array([1, 0.1, 0.1], np.float32)


@dataclass(eq=False)
class Side:
    start: complex
    end: complex
    # False where the board runs out of the picture.
    seen: bool
    # A line that leaves all of the region inside, to fall back on if this side proves not to be there.
    limit: tuple[complex, complex] = (0j, 0j)
    # Colours just inside and outside, the share of the side where they change sharply, and how far each evenly
    # spaced point lies inside the straight line. `trace` sets them.
    inside: Array = field(default_factory=lambda: np.zeros(3))
    outside: Array = field(default_factory=lambda: np.zeros(3))
    support: float = 0.0
    sway: Array = field(default_factory=lambda: np.zeros(1))

    @property
    def length(self) -> float:
        return abs(self.end - self.start)

    @property
    def direction(self) -> complex:
        return (self.end - self.start) / self.length


class _Segment(NamedTuple):
    length: float
    start: complex
    end: complex


def fit_sides(hull: Array, width: int, height: int) -> list[Side] | None:
    """Four sides, corner to corner, around a hull in a thumbnail of this size. None if it has no such shape."""
    points = cv2.approxPolyDP(hull, 1.2, closed=True).reshape(-1, 2).tolist()
    if len(points) < 3:
        return None
    if cv2.contourArea(hull, oriented=True) < 0:
        points.reverse()
    vertices = [complex(_outer(x, width), _outer(y, height)) for x, y in points]
    segments = [
        _Segment(abs(b - a), a, b) for a, b in zip(vertices, vertices[1:] + vertices[:1], strict=True) if a != b
    ]
    free = [segment for segment in segments if not _on_border(segment, width, height)]
    # A short diagonal is only a knot in a corner of the picture.
    guides = [segment for segment in free if segment.length > 0.45 * min(width, height)]
    longest = max(guides or segments, key=lambda segment: segment.length)
    heading = (longest.end - longest.start) / longest.length

    facing: list[list[_Segment]] = [[], [], [], []]
    for segment in segments:
        facing[round(cmath.phase((segment.end - segment.start) / heading) / (math.pi / 2)) % 4].append(segment)
    sides = [_side(own, free, heading * 1j**index, vertices) for index, own in enumerate(facing)]
    if not join_corners(sides):
        return None
    corners = np.array([(side.start.real, side.start.imag) for side in sides], np.float32)
    picture = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    return sides if cv2.contourArea(hull) > 0.8 * cv2.intersectConvexConvex(corners, picture)[0] else None


def join_corners(sides: list[Side]) -> bool:
    """Lengthen or shorten the sides until they meet. False if they do not enclose anything."""
    corners = []
    for before, after in zip(sides[-1:] + sides[:-1], sides, strict=True):
        sine = (after.direction / before.direction).imag
        if sine < 0.3:
            return False
        corners.append(after.start - after.direction * ((after.start - before.start) / before.direction).imag / sine)
    for side, start, end in zip(sides, corners, corners[1:] + corners[:1], strict=True):
        if ((end - start) / side.direction).real < 2:
            return False
        side.start, side.end = start, end
    return True


def trace(side: Side, pixels: Picture, pixels_per_unit: tuple[float, float], *, count: int, reach: float) -> None:
    """Move a side onto the step in colour that lies within `reach` of it, looking at `count` points along it."""
    inward = side.direction * 1j
    height, width = pixels.shape[:2]
    places = (np.arange(count) + 0.5) / count
    on_line = side.start + places * (side.end - side.start)
    usable = in_picture(on_line, width / pixels_per_unit[0], height / pixels_per_unit[1])
    if np.count_nonzero(usable) < 4:
        return
    middle = round(reach / _SAMPLE_STEP)
    points = on_line[usable, None] + np.arange(-middle, middle + 1) * (_SAMPLE_STEP * inward)
    rows = np.minimum(np.maximum(points.imag * pixels_per_unit[1], 0), height - 1).astype(np.intp)
    columns = np.minimum(np.maximum(points.real * pixels_per_unit[0], 0), width - 1).astype(np.intp)
    colours = pixels.reshape(-1, 3).take(rows * width + columns, axis=0)
    both = median(colours[:, (2, -3)])
    side.outside, side.inside = both.astype(np.float32)
    outside, inside = tones(both)
    towards = (inside - outside) * (_TRUST_ON_BELT if side.outside.max() < BELT_SHARE * side.inside.max() else _TRUST)
    woodiness = (tones(colours) - outside) @ (towards / (towards @ (inside - outside) + 1e-6))
    woodiness = np.minimum(np.maximum(woodiness, 0), 1)
    steps = (woodiness - 0.55).cumsum(axis=1).argmin(axis=1)
    each = np.arange(len(steps))
    rise = woodiness[each, np.minimum(steps + 5, 2 * middle)] - woodiness[each, np.maximum(steps - 4, 0)]
    side.support = np.count_nonzero(rise > 0.5) / len(steps)

    # Tukey's line, through the medians of the two halves, ignores knots and splinters on the edge.
    offsets, used = (steps + 0.5 - middle) * _SAMPLE_STEP, places[usable]
    half = len(steps) // 2
    slope = float((median(offsets[half:]) - median(offsets[:half])) / (median(used[half:]) - median(used[:half])))
    first = float(median(offsets - slope * used))
    side.start, side.end = side.start + first * inward, side.end + (first + slope) * inward
    side.sway = np.interp(places, used, offsets - first - slope * used)


def in_picture(points: Array, width: float, height: float) -> Array:
    return (points.real > 0) & (points.real < width) & (points.imag > 0) & (points.imag < height)


def _outer(index: float, size: int) -> float:
    """A contour's pixel as a coordinate: its centre, or the picture's border where it touches that."""
    return 0.0 if index <= 0 else float(size) if index >= size - 1 else index + 0.5


def _on_border(segment: _Segment, width: int, height: int) -> bool:
    xs, ys = (segment.start.real, segment.end.real), (segment.start.imag, segment.end.imag)
    return max(xs) <= 0 or max(ys) <= 0 or min(xs) >= width or min(ys) >= height


def _side(segments: list[_Segment], free: list[_Segment], heading: complex, vertices: list[complex]) -> Side:
    axis = 1j ** round(cmath.phase(heading) / (math.pi / 2))
    border = axis if abs(cmath.phase(heading / axis)) < _PARALLEL else heading
    outermost = min(vertices, key=lambda vertex: (vertex / border).imag)
    limit = (outermost, outermost + border)
    own = [segment for segment in segments if segment in free]
    if own:
        longest = max(own, key=lambda segment: segment.length)
        in_line = [segment for segment in own if _angle(segment, longest.end - longest.start) < _PARALLEL]
        seen_length = sum(segment.length for segment in in_line)
        cut_off = sum(segment.length for segment in segments if segment not in free)
        # A slanted line that reaches the border may be a dark knot, so it needs more evidence.
        if cut_off <= seen_length * (1.0 if _angle(longest, heading) < _PARALLEL else 0.15):
            in_line.sort(key=lambda segment: (segment.start / heading).real)
            return Side(in_line[0].start, in_line[-1].end, seen=True, limit=limit)
    return Side(*limit, seen=False)


def _angle(segment: _Segment, heading: complex) -> float:
    return abs(cmath.phase((segment.end - segment.start) / heading))
