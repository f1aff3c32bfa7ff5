"""The quick way to find a board: a camera frame of one straight board on a dark belt needs no U-Net."""

import cmath
import math
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.locate.colours import is_grey, is_same_wood, is_warm, tones
from woodlens.boards.locate.network import window_within
from woodlens.boards.locate.sides import PARALLEL, Side, join_corners, unseen_side
from woodlens.boards.locate.wood import wood_odds
from woodlens.boards.refusals import DARKEST_WOOD, UNEVEN_LIGHT, RefusedError
from woodlens.core import Array, Picture, median

# A belt has at most this share of the wood's brightness.
_BELT_SHARE = 0.36
# Of 255. A lit belt is never this dark on one side only.
_BLACK = 4
# A side is not there if the colour changes sharply along less than this share of it.
_LEAST_SUPPORT = 0.4
# A camera frame shows a piece of board that is at most this many times longer than wide.
_LONGEST_FRAME = 3
# A side is looked for at this many points, this far to each side of it, and in steps of this size.
_POINTS, _REACH, _SAMPLE_STEP = 16, 4.0, 0.25
# Against a dark belt, whatever is lit belongs to the board, so brightness counts for more than the other two tones.
_TONE_WEIGHTS = np.array([1, 0.1, 0.1], np.float32)
# Of red over blue, as a tone. Stone and concrete can be faintly warm, so less than this is left to the U-Net.
_LEAST_WARMTH = 0.15
# Softwood's slopes of brightness mostly have one direction (a coherence over 0.5). Cardboard's have none, unless it is
# corrugated, and then most of their power is at one frequency.
_LEAST_COHERENCE, _MOST_PERIODIC = 0.3, 0.7
# Rough-sawn or very even wood fails that test, and then needs these log odds from the slower classifier.
_SURELY_WOOD = 1.0


class _Segment(NamedTuple):
    length: float
    start: complex
    end: complex


class _Trace(NamedTuple):
    """What the picture shows along a side."""

    inside: Array
    outside: Array
    # The shares of the side where the colour changes sharply, and where it does so on the straight line.
    support: float
    straightness: float


def sides_on_belt(pixels: Picture, thumbnail: Picture) -> tuple[list[Side], Array] | None:
    """The board's sides and the belt's colour, or None if the picture is anything but a plain camera frame.

    Raises `RefusedError` if a lamp has failed, which the network would take for the end of the wood.
    """
    height, width = thumbnail.shape[:2]
    grey = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY)
    patches = sorted(_lit_patches(grey), key=cv2.contourArea, reverse=True)
    if not patches:
        return None
    area, hull = cv2.contourArea(patches[0]), cv2.convexHull(patches[0])
    if area < max(0.002 * grey.size, 0.78 * cv2.contourArea(hull)) or not (sides := _fit_sides(hull, width, height)):
        return None
    pixels_per_unit = (pixels.shape[1] / width, pixels.shape[0] / height)
    traces = {side: trace for side in sides if side.seen and (trace := _trace(side, pixels, pixels_per_unit))}
    _check_lamps(thumbnail, sides, traces)
    for side, trace in list(traces.items()):
        middle = (side.start + side.end) / 2
        to_border = min(middle.real, width - middle.real, middle.imag, height - middle.imag)
        if trace.support < _LEAST_SUPPORT and to_border < 2 * _REACH:
            # Only a dark patch at the frame's border made this side.
            index = sides.index(side)
            sides[index] = unseen_side(_vertices(hull, width, height), 1j * sides[index - 1].direction)
            del traces[side]

    is_alone = len(patches) == 1 or cv2.contourArea(patches[1]) < 0.04 * area
    is_plain = 0 < len(traces) == sum(side.seen for side in sides) < 4 and all(map(_is_against_belt, traces.values()))
    if not (is_alone and is_plain and join_corners(sides)):
        return None
    longest = max(traces, key=lambda side: side.length)
    index = sides.index(longest)
    first, second = sides[index - 1].length, sides[index - 3].length
    is_tapered = sides[index - 2].seen and abs(first - second) > 0.025 * first
    if is_tapered or not 1 / _LONGEST_FRAME <= longest.length / first <= _LONGEST_FRAME:
        return None
    inner = _inner_part(sides)
    if min(grey[inner].shape) < 8 or not _has_wood_colour(thumbnail[inner]):
        return None
    if not _has_plain_grain(grey[inner]):
        window = window_within(np.array([side.start for side in sides]))
        if wood_odds(pixels, (width, height), window).mean() < _SURELY_WOOD:
            return None
    return sides, traces[longest].outside


def _lit_patches(grey: Picture) -> list[Array]:
    """The contours of all that is not nearly black. The threshold is low, so that dark knots at an edge stay in."""
    below = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel().cumsum()
    brightest = below.searchsorted(0.995 * grey.size)
    wood = below.searchsorted((below[int(_BELT_SHARE * brightest)] + grey.size) / 2)
    belt = below.searchsorted(below[int(_BELT_SHARE * wood)] / 2)
    mask = cv2.threshold(grey, float(belt + 0.15 * (wood - belt)), 1, cv2.THRESH_BINARY)[1]
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    return list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def _is_against_belt(trace: _Trace) -> bool:
    is_dark = trace.outside.max() < min(0.5 * trace.inside.max(), 2 * DARKEST_WOOD)
    return bool(is_dark and trace.support >= 0.55 and trace.straightness >= 0.75)


def _inner_part(sides: list[Side]) -> tuple[slice, slice]:
    left, right = sorted(side.start.real for side in sides)[1:3]
    top, bottom = sorted(side.start.imag for side in sides)[1:3]
    return np.s_[max(int(top), 0) + 3 : max(int(bottom) - 3, 0), max(int(left), 0) + 3 : max(int(right) - 3, 0)]


def _has_wood_colour(part: Picture) -> bool:
    colour = median(part[::6, ::6].reshape(-1, 3))
    return bool(is_warm(colour) and tones(colour)[1] > _LEAST_WARMTH) or is_grey(part)


def _has_plain_grain(grey: Picture) -> bool:
    dx, dy = (slope.astype(np.float32) for slope in cv2.spatialGradient(grey))
    xx, yy, xy = (cv2.resize(part, (8, 8), interpolation=cv2.INTER_AREA) for part in (dx * dx, dy * dy, dx * dy))
    if median((np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-3)).ravel()) < _LEAST_COHERENCE:
        return False
    power = np.abs(np.fft.rfft(dx.mean(axis=0) if xx.sum() > yy.sum() else dy.mean(axis=1))) ** 2
    return bool(np.convolve(power, np.ones(3)).max() < _MOST_PERIODIC * power.sum())


def _check_lamps(thumbnail: Picture, sides: list[Side], traces: dict[Side, _Trace]) -> None:
    # A belt is the same on every side. Dark with the wood's tint on only some sides is a lamp that has failed.
    unlit = [_is_unlit_wood(thumbnail, side, trace) for side, trace in traces.items()]
    if any(unlit) and (len(unlit) == 1 or not all(unlit)):
        raise RefusedError(UNEVEN_LIGHT)
    longest = max(traces, key=lambda side: side.length, default=None)
    if longest and (opposite := sides[sides.index(longest) - 2]) in traces:
        dim, lit = sorted(float(traces[edge].outside.max()) for edge in (longest, opposite))
        if dim <= _BLACK and 3 * _BLACK <= lit < 2 * DARKEST_WOOD:
            raise RefusedError(UNEVEN_LIGHT)


def _is_unlit_wood(thumbnail: Picture, side: Side, trace: _Trace) -> bool:
    if trace.outside.max() > 2 * DARKEST_WOOD or not is_same_wood(trace.outside, trace.inside):
        return False
    # Colour bleeds over an edge, and a belt may be brownish, so look for the wood's very tint further out.
    outward = -0.1j * min(thumbnail.shape[:2]) * side.direction
    points = side.start + np.linspace(0.05, 0.95, 30) * (side.end - side.start) + outward
    points = points[_in_picture(points, *thumbnail.shape[1::-1])]
    if len(points) < 15:
        return False
    colour = thumbnail[points.imag.astype(int), points.real.astype(int)].mean(axis=0)
    tints = [rgb / max(rgb[0], 1) for rgb in (colour, trace.inside)]
    return bool(colour.max() < 2 * DARKEST_WOOD and np.abs(tints[0] - tints[1]).max() < 0.08)


def _fit_sides(hull: Array, width: int, height: int) -> list[Side] | None:
    """Four sides, corner to corner, around a hull in a thumbnail of this size. None if it has no such shape."""
    points = cv2.approxPolyDP(hull, 1.2, closed=True).reshape(-1, 2).tolist()
    if len(points) < 3:
        return None
    if cv2.contourArea(hull, oriented=True) < 0:
        points.reverse()
    vertices = _vertices(np.array(points), width, height).tolist()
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


def _trace(side: Side, pixels: Picture, pixels_per_unit: tuple[float, float]) -> _Trace | None:
    """Move a side onto the step in colour beside it. None if too little of the side is in the picture."""
    inward = side.direction * 1j
    height, width = pixels.shape[:2]
    places = (np.arange(_POINTS) + 0.5) / _POINTS
    on_line = side.start + places * (side.end - side.start)
    usable = _in_picture(on_line, width / pixels_per_unit[0], height / pixels_per_unit[1])
    if np.count_nonzero(usable) < 4:
        return None
    middle = round(_REACH / _SAMPLE_STEP)
    points = on_line[usable, None] + np.arange(-middle, middle + 1) * (_SAMPLE_STEP * inward)
    rows = np.minimum(np.maximum(points.imag * pixels_per_unit[1], 0), height - 1).astype(np.intp)
    columns = np.minimum(np.maximum(points.real * pixels_per_unit[0], 0), width - 1).astype(np.intp)
    colours = pixels.reshape(-1, 3).take(rows * width + columns, axis=0)
    both = median(colours[:, (2, -3)])
    outside, inside = tones(both)
    towards = (inside - outside) * _TONE_WEIGHTS
    woodiness = (tones(colours) - outside) @ (towards / (towards @ (inside - outside) + 1e-6))
    woodiness = np.minimum(np.maximum(woodiness, 0), 1)
    steps = (woodiness - 0.55).cumsum(axis=1).argmin(axis=1)
    each = np.arange(len(steps))
    rise = woodiness[each, np.minimum(steps + 5, 2 * middle)] - woodiness[each, np.maximum(steps - 4, 0)]

    # Tukey's line, through the medians of the two halves, ignores knots and splinters on the edge.
    offsets, used = (steps + 0.5 - middle) * _SAMPLE_STEP, places[usable]
    half = len(steps) // 2
    slope = float((median(offsets[half:]) - median(offsets[:half])) / (median(used[half:]) - median(used[:half])))
    first = float(median(offsets - slope * used))
    side.start, side.end = side.start + first * inward, side.end + (first + slope) * inward
    on_the_line = np.abs(offsets - first - slope * used) < _REACH / 2
    support, straightness = (np.count_nonzero(each) / len(steps) for each in (rise > 0.5, on_the_line))
    return _Trace(both[1].astype(np.float32), both[0].astype(np.float32), support, straightness)


def _in_picture(points: Array, width: float, height: float) -> Array:
    return (points.real > 0) & (points.real < width) & (points.imag > 0) & (points.imag < height)


def _vertices(hull: Array, width: int, height: int) -> Array:
    return np.array([complex(_outer(x, width), _outer(y, height)) for x, y in hull.reshape(-1, 2).tolist()])


def _outer(index: float, size: int) -> float:
    """A contour's pixel as a coordinate: its centre, or the picture's border where it touches that."""
    return 0.0 if index <= 0 else float(size) if index >= size - 1 else index + 0.5


def _on_border(segment: _Segment, width: int, height: int) -> bool:
    xs, ys = (segment.start.real, segment.end.real), (segment.start.imag, segment.end.imag)
    return max(xs) <= 0 or max(ys) <= 0 or min(xs) >= width or min(ys) >= height


def _side(segments: list[_Segment], free: list[_Segment], heading: complex, vertices: list[complex]) -> Side:
    own = [segment for segment in segments if segment in free]
    if own:
        longest = max(own, key=lambda segment: segment.length)
        in_line = [segment for segment in own if _angle(segment, longest.end - longest.start) < PARALLEL]
        seen_length = sum(segment.length for segment in in_line)
        cut_off = sum(segment.length for segment in segments if segment not in free)
        # A slanted line that reaches the border may be a dark knot, so it needs more evidence.
        if cut_off <= seen_length * (1.0 if _angle(longest, heading) < PARALLEL else 0.15):
            in_line.sort(key=lambda segment: (segment.start / heading).real)
            return Side(in_line[0].start, in_line[-1].end, seen=True)
    return unseen_side(np.array(vertices), heading)


def _angle(segment: _Segment, heading: complex) -> float:
    return abs(cmath.phase((segment.end - segment.start) / heading))
