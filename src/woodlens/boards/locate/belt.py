"""The quick way to find a board: a camera frame of one straight board on a dark belt needs no U-Net."""

import cmath
import math
from collections.abc import Collection
from statistics import median_high
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.locate.colours import DARK, LOG_LEVELS, is_grey, is_same_wood, is_warm, tones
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
# A board that is less than this share of the picture's shorter side in width is too thin for the U-Net to see.
_THIN = 0.08
# A side is looked for at this many points, and this many of the thumbnail's pixels to each side of it.
_POINTS, _REACH, _SAMPLES_A_UNIT = 16, 4, 4
# The edge lies where the log of the brightness has gone this share of the way from the belt's to the wood's.
_STEP_SHARE = 0.55
# Dark bark is looked for from this many of those pixels beside an edge, up to this share of the board's width.
_NARROWEST_BARK, _WIDEST_BARK = 2, 0.3
# It is this many times as bright as the belt and these levels more, and its quartiles are this share apart.
_BARK_OVER_BELT, _NOISE, _ROUGH = 1.25, 5, 0.1
# OpenCV 4 warps no picture with more rows or columns than this.
_LONGEST_WARP = 32_000
_SQUARE = np.ones((3, 3), np.uint8)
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
    # The usual brightness of a wide band outside the side. A joint in a floor is as dark as a belt, but narrow.
    surround: int
    has_dark_bark: bool


class BeltBoard(NamedTuple):
    sides: list[Side]
    belt: Array
    # Whether a side was moved out over a dark strip, which is probably bark.
    is_doubtful: bool


def sides_on_belt(pixels: Picture, thumbnail: Picture) -> BeltBoard | None:
    """The board's sides, or None if the picture is anything but a plain camera frame or a thin strip.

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
    warpable = pixels[:: len(pixels) // _LONGEST_WARP + 1, :: pixels.shape[1] // _LONGEST_WARP + 1]
    traces = {
        side: trace
        for side, board_width in zip(sides, [side.length for side in sides[1:] + sides[:1]], strict=True)
        if side.seen and (trace := _trace(side, board_width, warpable, (width, height)))
    }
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
    is_plain = 0 < len(traces) == sum(side.seen for side in sides) and all(map(_is_against_belt, traces.values()))
    if not (is_alone and is_plain and join_corners(sides)):
        return None
    longest = max(traces, key=lambda side: side.length)
    index = sides.index(longest)
    narrower, wider = sorted((sides[index - 1].length, sides[index - 3].length))
    is_tapered = sides[index - 2].seen and wider - narrower > 0.025 * wider
    is_frame = len(traces) < 4 and 1 / _LONGEST_FRAME <= longest.length / wider <= _LONGEST_FRAME
    is_thin = sides[index - 2].seen and wider < _THIN * min(width, height)
    if not (is_thin or is_frame) or (is_tapered and wider - narrower > 1):
        return None
    inner = _inner_part(sides)
    if min(grey[inner].shape) < 8 or not _has_wood_colour(thumbnail[inner]):
        return None
    if not _has_plain_grain(grey[inner]):
        window = window_within(np.array([side.start for side in sides]))
        # The U-Net cannot take over a thin strip, so that only has to be likelier wood than not.
        if wood_odds(pixels, (width, height), window).mean() < (0 if is_thin else _SURELY_WOOD):
            return None
    return BeltBoard(sides, traces[longest].outside, any(trace.has_dark_bark for trace in traces.values()))


def _lit_patches(grey: Picture) -> list[Array]:
    """The contours of all that is not nearly black. The threshold is low, so that dark knots at an edge stay in."""
    below = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel().cumsum()
    brightest = below.searchsorted(0.995 * grey.size)
    wood = below.searchsorted((below[int(_BELT_SHARE * brightest)] + grey.size) / 2)
    belt = below.searchsorted(below[int(_BELT_SHARE * wood)] / 2)
    mask = cv2.threshold(grey, float(belt + 0.15 * (wood - belt)), 1, cv2.THRESH_BINARY)[1]
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _SQUARE)
    return list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def _is_against_belt(trace: _Trace) -> bool:
    is_dark = max(*trace.outside.tolist(), trace.surround) < min(0.5 * max(trace.inside.tolist()), 2 * DARKEST_WOOD)
    return is_dark and trace.support >= 0.55 and trace.straightness >= 0.75


def _inner_part(sides: list[Side]) -> tuple[slice, slice]:
    left, right = sorted(side.start.real for side in sides)[1:3]
    top, bottom = sorted(side.start.imag for side in sides)[1:3]
    return np.s_[max(int(top), 0) + 3 : max(int(bottom) - 3, 0), max(int(left), 0) + 3 : max(int(right) - 3, 0)]


def _has_wood_colour(part: Picture) -> bool:
    colour = median(part[::10, ::10].reshape(-1, 3))
    return bool(is_warm(colour) and tones(colour)[1] > _LEAST_WARMTH) or is_grey(part)


def _has_plain_grain(grey: Picture) -> bool:
    # Whole blocks are much quicker to average.
    blocks = grey[: len(grey) // 8 * 8, : grey.shape[1] // 8 * 8]
    dx, dy = (slope.astype(np.float32) for slope in cv2.spatialGradient(blocks))
    xx, yy, xy = (cv2.resize(part, (8, 8), interpolation=cv2.INTER_AREA) for part in (dx * dx, dy * dy, dx * dy))
    if median((np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-3)).ravel()) < _LEAST_COHERENCE:
        return False
    profile = dx.sum(axis=0) if xx.sum() > yy.sum() else dy.sum(axis=1)
    spectrum = cv2.dft(profile[None], flags=cv2.DFT_COMPLEX_OUTPUT)[0, : len(profile) // 2 + 1]
    power = (spectrum * spectrum).sum(axis=1)
    return bool((power[:-2] + power[1:-1] + power[2:]).max() < _MOST_PERIODIC * power.sum())


def _check_lamps(thumbnail: Picture, sides: list[Side], traces: dict[Side, _Trace]) -> None:
    # A belt is the same on every side. Dark with the wood's tint on only some sides is a lamp that has failed.
    unlit = [_is_unlit_wood(thumbnail, side, trace) for side, trace in traces.items()]
    if any(unlit) and (len(unlit) == 1 or not all(unlit)) and not _is_on_dark_bench(traces.values()):
        raise RefusedError(UNEVEN_LIGHT)
    longest = max(traces, key=lambda side: side.length, default=None)
    if longest and (opposite := sides[sides.index(longest) - 2]) in traces:
        dim, lit = sorted(float(traces[edge].outside.max()) for edge in (longest, opposite))
        if dim <= _BLACK and 3 * _BLACK <= lit < 2 * DARKEST_WOOD:
            raise RefusedError(UNEVEN_LIGHT)


def _is_on_dark_bench(traces: Collection[_Trace]) -> bool:
    is_bench = [trace.outside.max() >= DARKEST_WOOD and is_same_wood(trace.outside, trace.inside) for trace in traces]
    return len(traces) == 4 and sum(is_bench) >= 3


def _is_unlit_wood(thumbnail: Picture, side: Side, trace: _Trace) -> bool:
    if trace.outside.max() > 2 * DARKEST_WOOD or not is_same_wood(trace.outside, trace.inside):
        return False
    # Colour bleeds over an edge, and a belt may be brownish, so look for the wood's very tint further out.
    outward = -0.1j * min(thumbnail.shape[:2]) * side.direction
    points = side.start + np.linspace(0.05, 0.95, 30) * (side.end - side.start) + outward
    points = points[[_in_picture(point, *thumbnail.shape[1::-1]) for point in points.tolist()]]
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


def _trace(side: Side, board_width: float, pixels: Picture, size: tuple[int, int]) -> _Trace | None:
    """Move a side onto the step in brightness beside it. None if too little of the side is in the picture."""
    inward, spacing = side.direction * 1j, (side.end - side.start) / _POINTS
    per_x, per_y = pixels.shape[1] / size[0], len(pixels) / size[1]
    shown = list(range(_POINTS))
    for index in (0, -1):
        while shown and not _in_picture(side.start + (shown[index] + 0.5) * spacing, *size):
            del shown[index]
    if len(shown) < 4:
        return None
    # A row for each point, from far outside the side to just inside it. OpenCV counts from pixel centres.
    centre = (side.start + side.end) / 2
    to_border = max(((centre - corner) / inward).real for corner in (0, size[0], 1j * size[1], complex(*size)))
    middle = round(max(min(_WIDEST_BARK * board_width, to_border), 2 * _REACH)) * _SAMPLES_A_UNIT
    reach, step = _REACH * _SAMPLES_A_UNIT, inward / _SAMPLES_A_UNIT
    first = side.start + (shown[0] + 0.5) * spacing - middle * step
    to_pixels = np.array([
        (step.real * per_x, spacing.real * per_x, first.real * per_x - 0.5),
        (step.imag * per_y, spacing.imag * per_y, first.imag * per_y - 0.5),
    ])  # fmt: skip
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    colours = cv2.warpAffine(pixels, to_pixels, (middle + reach + 1, len(shown)), None, flags, cv2.BORDER_REPLICATE)
    grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)
    profile = median(grey).tolist()
    outside, inside = median(colours[:, middle - reach + 2 :: 2 * reach - 4]).astype(np.float32)

    places = [(row + 0.5) / _POINTS for row in shown]
    steps, support = _steps(grey[:, middle - reach :], profile[middle - reach + 2], profile[-3])
    start, end, straightness = _tukey_line(places, [own - reach for own in steps], reach / 2)
    # Bark may be too dark for the threshold, and is still paler than the belt beyond it.
    edge = middle + round((start + end) / 2)
    bark = _bark_edge(grey[:, :edge], profile[:edge], places)
    if bark:
        start, end, support, straightness = bark[0] - middle, bark[1] - middle, 1.0, 1.0
    side.start, side.end = side.start + start * step, side.end + end * step
    return _Trace(inside, outside, support, straightness, median_high(profile[:edge]), bool(bark))


def _steps(grey: Picture, dark: float, lit: float) -> tuple[list[float], float]:
    """The column where each row goes from dark to lit, and the share of the rows that do so sharply."""
    low, high = math.log(dark + DARK), math.log(max(lit, dark + 1) + DARK)
    shares = np.minimum(np.maximum(LOG_LEVELS.take(grey), low), high) - (low + _STEP_SHARE * (high - low))
    steps, sharp, last = [], 0, grey.shape[1] - 1
    for row, column in zip(shares.tolist(), shares.cumsum(axis=1).argmin(axis=1).tolist(), strict=True):
        before, after = row[column], row[min(column + 1, last)]
        steps.append(column + (before / (before - after) if before < 0 <= after else 0.5))
        sharp += row[min(column + 5, last)] - row[max(column - 4, 0)] > 0.5 * (high - low)
    return steps, sharp / len(steps)


def _tukey_line(places: list[float], offsets: list[float], tolerance: float) -> tuple[float, float, float]:
    """A line's offsets at places 0 and 1, and the share of the points on it.

    It goes through the medians of the two halves, and so ignores knots and splinters on the edge.
    """
    half = len(places) // 2
    slope = (median_high(offsets[-half:]) - median_high(offsets[:half])) / (places[-half] - places[0])
    levelled = [offset - slope * place for offset, place in zip(offsets, places, strict=True)]
    start = median_high(levelled)
    return start, start + slope, sum(abs(own - start) < tolerance for own in levelled) / len(places)


def _bark_edge(beside: Picture, profile: list[int], places: list[float]) -> tuple[float, float] | None:
    """The columns at which a strip of bark begins, if one lies between the belt and the last column."""
    belt, narrowest = min(profile), _NARROWEST_BARK * _SAMPLES_A_UNIT
    paler = _BARK_OVER_BELT * belt + _NOISE
    if profile[-narrowest] < paler:
        return None
    width = next(count for count, level in enumerate(reversed(profile)) if level < (belt + paler) / 2)
    strip = beside[:, -max(width, narrowest) : -_SAMPLES_A_UNIT]
    darker, usual, lighter = np.quantile(strip, (0.25, 0.5, 0.75), axis=0).mean(axis=1).tolist()
    steps, support = _steps(beside, belt, usual)
    start, end, straightness = _tukey_line(places, steps, narrowest)
    # A glow beside the board fades slowly, and a belt that ends within the picture is smooth.
    is_bark = support >= 0.55 and straightness >= 0.6 and lighter - darker > _ROUGH * usual
    return (start, end) if is_bark and (start + end) / 2 < len(profile) - narrowest else None


def _in_picture(point: complex, width: float, height: float) -> bool:
    return 0 < point.real < width and 0 < point.imag < height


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
