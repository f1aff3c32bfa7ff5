"""The board's outline in a picture, and the way that it runs."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from woodlens.boards.locate.colours import difference, is_grey, is_same_wood, is_warm
from woodlens.boards.locate.regions import largest_patch, on_any_background, on_dark_belt
from woodlens.boards.locate.sides import Side, fit_sides, in_picture, join_corners, trace
from woodlens.boards.refusals import DARKEST_WOOD, NO_CONTRAST, SEVERAL_BOARDS, TOO_DARK, UNEVEN_LIGHT, RefusedError
from woodlens.core import Array, Axis, Picture, Scale, median
from woodlens.io import Photo

_THUMBNAIL_MM = 1.4
_THUMBNAIL_SIDES = (112, 360)
# A board this many times longer than wide may be bowed, or wander on the belt.
_LONG = 3
# A thumbnail with a shorter side than this is a close view of one board, not a scene.
_SCENE = 200
# Of 255. A lit belt is never this dark on one side only.
_BLACK = 4


@dataclass(frozen=True)
class Outline:
    """Where the board lies. Corners go: leading end at across 0, leading end at full width, then the trailing two."""

    # 4 x 2, in the source's pixels.
    corners: Array
    along: Axis
    # At across 0 and at full width.
    edges_seen: tuple[bool, bool]
    # Leading and trailing.
    ends_seen: tuple[bool, bool]
    # How far the board lies off the straight line at evenly spaced points, as a share of its width.
    sway: Array
    # The colour beside the board, if any was seen.
    background: Array | None


@dataclass(frozen=True)
class _Find:
    sides: list[Side]
    others: int

    @property
    def seen(self) -> list[Side]:
        return [side for side in self.sides if side.seen]

    @property
    def longest(self) -> Side:
        return max(self.seen, key=lambda side: side.length)

    @property
    def opposite(self) -> Side:
        """Across from the longest."""
        return self.sides[self.sides.index(self.longest) - 2]

    @property
    def merit(self) -> float:
        # A strip of bark has edges as good as its board's, so breadth counts a little.
        return min(side.length for side in self.sides) ** 0.25 * sum(
            side.length * side.support**2 * min(difference(side.inside, side.outside), 0.6) for side in self.seen
        )


def find_outline(photo: Photo, scale: Scale | None, along: Axis | None) -> Outline:
    """Raises `RefusedError` for a dark picture and for several boards. A board that shows no side fills the picture."""
    thumbnail = _thumbnail(photo, scale)
    height, width = thumbnail.shape[:2]
    if thumbnail.max() < DARKEST_WOOD:
        raise RefusedError(TOO_DARK)
    find = _on_belt(photo.pixels, thumbnail)
    # What is bright among dark lines but has no wood colour may be a floor tile, or a board under a tinted lamp.
    if find is None or not (is_warm(find.longest.inside) or is_grey(thumbnail) or is_warm(_face(find, thumbnail))):
        find = _on_anything(photo.pixels, thumbnail) or find
    if find and find.others:
        raise RefusedError(SEVERAL_BOARDS)
    sides = find.sides if find else _whole_picture(width, height)

    along, first = _leading_end(sides, thumbnail, along)
    lead, far_edge, trail, near_edge = sides[first:] + sides[:first]
    corners = np.array([(side.start.real, side.start.imag) for side in (lead, far_edge, trail, near_edge)])
    shown = (np.abs(corners / (width, height) - 0.5) <= 0.5 + 2.5 / np.array([width, height])).all(axis=1)
    return Outline(
        corners * (photo.size[0] / width, photo.size[1] / height),
        along,
        (near_edge.seen, far_edge.seen),
        (lead.seen and bool(shown[:2].all()), trail.seen and bool(shown[2:].all())),
        _sway(near_edge, far_edge) / lead.length,
        find.longest.outside if find else None,
    )


def _face(find: _Find, thumbnail: Picture) -> Array:
    """The median colour within the sides. That just inside an edge may be bark's."""
    return median(thumbnail[_within(find.sides, thumbnail) > 0][::7])


def _within(sides: list[Side], thumbnail: Picture) -> Array:
    corners = np.array([(side.start.real, side.start.imag) for side in sides], np.int32)
    return cv2.fillConvexPoly(np.zeros(thumbnail.shape[:2], np.uint8), corners, (1,))


def _thumbnail(photo: Photo, scale: Scale | None) -> Picture:
    """A small copy with square pixels."""
    width, height = (pixels * size for pixels, size in zip(photo.size, scale or (1, 1), strict=True))
    shorter = min(width, height)
    wanted = shorter / _THUMBNAIL_MM if scale else shorter
    zoom = min(max(wanted, _THUMBNAIL_SIDES[0]), _THUMBNAIL_SIDES[1]) / shorter
    return cv2.resize(photo.pixels, (round(width * zoom), round(height * zoom)))


def _whole_picture(width: int, height: int) -> list[Side]:
    corners = [0j, complex(width, 0), complex(width, height), complex(0, height)]
    return [Side(start, end, seen=False) for start, end in zip(corners, corners[1:] + corners[:1], strict=True)]


def _trace_region(pixels: Picture, thumbnail: Picture, mask: Array) -> _Find | None:
    height, width = thumbnail.shape[:2]
    region = largest_patch(thumbnail, mask)
    if region is None or (sides := fit_sides(region.hull, width, height)) is None:
        return None
    breadth = min(side.length for side in sides)
    pixels_per_unit = (pixels.shape[1] / width, pixels.shape[0] / height)
    for side in (side for side in sides if side.seen):
        is_long = side.length > _LONG * breadth
        count = max(16, round(6 * side.length / breadth)) if is_long else 16
        trace(side, pixels, pixels_per_unit, count=count, reach=max(4.0, 0.25 * breadth if is_long else 0.0))
        if side.support < 0.4 or difference(side.inside, side.outside) < 0.12:
            (side.start, side.end), side.seen = side.limit, False
    return _Find(sides, region.others) if any(side.seen for side in sides) and join_corners(sides) else None


def _on_belt(pixels: Picture, thumbnail: Picture) -> _Find | None:
    """The usual case, and the quick one."""
    find = _trace_region(pixels, thumbnail, on_dark_belt(thumbnail))
    if find is None:
        return None
    traced, longest = [side for side in find.sides if side.inside.any()], find.longest
    # A belt is the same on every side. Dark with the wood's tint on only some is a lamp that has failed.
    unlit = [_is_unlit_wood(thumbnail, side) for side in traced]
    if any(unlit) and (len(traced) == 1 or not all(unlit)):
        raise RefusedError(UNEVEN_LIGHT)
    dim, lit = sorted(float(edge.outside.max()) for edge in (longest, find.opposite))
    if find.opposite.seen and dim <= _BLACK and 3 * _BLACK <= lit < 2 * DARKEST_WOOD:
        raise RefusedError(UNEVEN_LIGHT)
    is_wood = is_warm(longest.inside) or not is_warm(longest.outside)
    return find if is_wood and _is_convincing(find, thumbnail) else None


def _is_unlit_wood(thumbnail: Picture, side: Side) -> bool:
    if side.outside.max() > 2 * DARKEST_WOOD or not is_same_wood(side.outside, side.inside):
        return False
    # Colour bleeds over an edge, and a belt may be brownish, so look for the wood's very tint further out.
    outward = -0.1j * min(thumbnail.shape[:2]) * side.direction
    points = side.start + np.linspace(0.05, 0.95, 30) * (side.end - side.start) + outward
    points = points[in_picture(points, *thumbnail.shape[1::-1])]
    if len(points) < 15:
        return False
    colour = thumbnail[points.imag.astype(int), points.real.astype(int)].mean(axis=0)
    tints = [rgb / max(rgb[0], 1) for rgb in (colour, side.inside)]
    return bool(colour.max() < 2 * DARKEST_WOOD and np.abs(tints[0] - tints[1]).max() < 0.08)


def _on_anything(pixels: Picture, thumbnail: Picture) -> _Find | None:
    traced = filter(None, (_trace_region(pixels, thumbnail, mask) for mask in on_any_background(thumbnail)))
    in_grey, span = is_grey(thumbnail), min(thumbnail.shape[:2])
    wooden = [f for f in traced if (f.longest.inside.max() > DARKEST_WOOD if in_grey else is_warm(f.longest.inside))]
    finds = [find for find in wooden if _is_convincing(find, thumbnail)]
    # Wood does not change colour along a long straight line, so such a picture holds more than one board's face.
    cornered = (find for find in wooden if len(find.seen) >= 3 and span >= _SCENE)
    edges = (side for find in cornered for side in find.seen if side.length > 0.7 * span)
    if not finds and any(side.support > 0.9 and _is_crisp(side, 0.25) for side in edges):
        raise RefusedError(NO_CONTRAST)
    return max(finds, key=lambda find: find.merit, default=None)


def _is_convincing(find: _Find, thumbnail: Picture) -> bool:
    """Whether the sides are a board's, and not a knot, heartwood, pith or a shadow on one that fills the picture."""
    longest, span = find.longest, min(thumbnail.shape[:2])
    inside, outside = longest.inside, longest.outside
    # A black belt may be brownish, like unlit wood. That would be neither so crisp nor so narrow.
    fill = longest.length * min(side.length for side in find.sides) / math.prod(thumbnail.shape[:2])
    is_belt = outside.max() < DARKEST_WOOD and longest.support > 0.9 and fill > 0.7
    if (is_belt or not is_same_wood(outside, inside)) and (
        outside.max() < 0.5 * inside.max() or not is_grey(thumbnail)
    ):
        return longest.length > 0.2 * span and longest.support >= 0.55 and difference(inside, outside) > 0.15
    # Wood on wood needs long edges further apart than a streak's, and both of them crisp, or one and an end.
    index = find.sides.index(longest)
    edges, ends = (longest, find.opposite), (find.sides[index - 1], find.sides[index - 3])
    is_whole = len(find.seen) == 4
    is_streak = ends[0].length < 0.15 * span and (span < _SCENE or (inside.sum() < outside.sum() and not is_whole))
    if is_streak or not all(edge.seen and edge.length > 0.45 * span for edge in edges):
        return False
    crisp_edges = sum(_is_crisp(edge, 0.15 if is_whole else 0.3) for edge in edges)
    return crisp_edges == 2 or (crisp_edges == 1 and any(_is_crisp(end, 0.2) for end in ends))


def _is_crisp(side: Side, least_contrast: float) -> bool:
    is_sharp = side.seen and side.support >= 0.8 and difference(side.inside, side.outside) > least_contrast
    return bool(is_sharp and (np.abs(np.diff(side.sway)) < 0.7).mean() > 0.75)


def _leading_end(sides: list[Side], thumbnail: Picture, along: Axis | None) -> tuple[Axis, int]:
    """The axis that the board runs along, and the index of its top end (for y) or its left end (for x)."""
    top = max(range(4), key=lambda index: sides[index].direction.real)
    if along is None:
        top_side, right, bottom, left = sides[top:] + sides[:top]
        down = float(left.seen and right.seen) - float(top_side.seen and bottom.seen)
        slenderness = math.log((left.length + right.length) / (top_side.length + bottom.length))
        if down == 0 or down * slenderness < -0.7:
            down += 0.7 * slenderness + _grain_down(thumbnail, sides, top_side.direction)
        along = "y" if down > 0 else "x"
    return along, top if along == "y" else (top - 1) % 4


def _grain_down(thumbnail: Picture, sides: list[Side], across: complex) -> float:
    """Above zero if the grain runs at right angles to `across`, and below if with it."""
    inner = cv2.erode(_within(sides, thumbnail), None, iterations=3) > 0  # type: ignore[call-overload]
    grey = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY)
    slopes = (cv2.Sobel(grey, cv2.CV_32F, 1, 0)[inner] + 1j * cv2.Sobel(grey, cv2.CV_32F, 0, 1)[inner]) / across
    return 3 * math.log((np.abs(slopes.real).sum() + 1) / (np.abs(slopes.imag).sum() + 1))


def _sway(near_edge: Side, far_edge: Side) -> Array:
    """The centre line's offsets towards the far edge, smoothed over about a board's width."""
    offsets = [near_edge.sway[::-1]] * near_edge.seen + [-far_edge.sway] * far_edge.seen
    count = max(map(len, offsets), default=0)
    if count <= 16:
        return np.zeros(1)
    places = np.linspace(0, 1, count)
    evenly = [np.interp(places, np.linspace(0, 1, len(own)), own).astype(np.float32) for own in offsets]
    return np.mean([cv2.medianBlur(own[None], 5)[0] for own in evenly], axis=0)
