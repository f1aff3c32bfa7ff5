"""The outline of each board in a picture, and the way that it runs."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from woodlens.boards.locate.belt import sides_on_belt
from woodlens.boards.locate.colours import is_grey, is_same_wood, is_warm
from woodlens.boards.locate.edges import find_edges
from woodlens.boards.locate.network import Contour, as_pairs, find_contours, whole_window, window_within
from woodlens.boards.locate.sides import Side, fit_sides
from woodlens.boards.locate.wood import wood_odds
from woodlens.boards.refusals import DARKEST_WOOD, NO_BOARD, TOO_BRIGHT, TOO_DARK, RefusedError
from woodlens.core import Array, Axis, Picture, Scale
from woodlens.io import Photo

_THUMBNAIL_MM = 1.4
_THUMBNAIL_SIDES = (112, 360)
_THUMBNAIL_PIXELS = 8_000_000
# An outline may be wrong if it has more `Contour.doubt` than the first of these or, if the picture shows it to be a
# rectangle, than the second. It may also be wrong if this share of it is not borne out by the picture.
_MOST_DOUBT, _MOST_UNSUPPORTED = (0.015, 0.1), 0.03
# So may an outline with a side that is less likely than this to be on the right line.
_LEAST_PROBABILITY = 0.9
# On a ground like its own wood, an outline with this much doubt is only a stain, a shadow or a streak.
_MOST_DOUBT_ON_WOOD = (0.2, 0.6)
# So is a doubtful outline round less than this share of the picture.
_SMALL_PATCH = 0.05
# A bench's grain has steps in colour of its own, so an outline there may be wrong if this share is not straight.
_MOST_IRREGULAR_ON_WOOD = 0.015
# The log odds of wood that a sure and a doubtful outline need. The first is low, since a board may be all rot or bark.
_LEAST_ODDS = (-0.5, 0.5)
# Without an outline, a picture that lacks wood's colour needs these log odds, since cloth and metal have streaks too.
_ODDS_IF_COLD = 2.0
# A board that covers this share of the picture is taken to fill it, unless both of its edges show.
_TIGHT_CROP = 0.94
# This share of pure white may be a board that is overexposed.
_MUCH_WHITE = 0.1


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
    # The colour beside the board, if any was seen.
    background: Array | None
    # The true outline (n x 2, in the source's pixels), and which of its points lie on the picture's border.
    # It is None for a board that is known to run straight from corner to corner.
    contour: tuple[Array, Array] | None = None
    edges_straight: tuple[bool, bool] = (True, True)
    ends_straight: tuple[bool, bool] = (True, True)
    is_doubtful: bool = False


def find_outlines(photo: Photo, scale: Scale | None, along: Axis | None) -> list[Outline]:
    """The boards, from left to right or from top to bottom. Raises `RefusedError` if there is none."""
    thumbnail = _thumbnail(photo, scale)
    if thumbnail.max() < DARKEST_WOOD:
        raise RefusedError(TOO_DARK)
    if on_belt := sides_on_belt(photo.pixels, thumbnail):
        framed = _outline(on_belt.sides, on_belt.belt, thumbnail, photo.size, along)
        return [replace(framed, is_doubtful=True) if on_belt.is_doubtful else framed]

    size = (thumbnail.shape[1], len(thumbnail))
    contours = find_contours(photo.pixels, size)
    outlines = [outline for contour in contours if (outline := _board_in(contour, photo, thumbnail, along))]
    if not outlines:
        has_wood_colour = is_warm(np.array(cv2.mean(thumbnail)[:3])) or is_grey(thumbnail)
        # The network cannot always tell a close view of a board from an empty bench, and the first is likelier.
        if wood_odds(photo.pixels, size, whole_window(size)).mean() < (0 if has_wood_colour else _ODDS_IF_COLD):
            is_white = np.count_nonzero(thumbnail.min(axis=2) == 255) > _MUCH_WHITE * math.prod(size)
            raise RefusedError(f"no board found, or {TOO_BRIGHT}" if is_white else NO_BOARD)
        return [_outline(_whole_picture(*size), None, thumbnail, photo.size, along)]
    middles = np.array([outline.corners.mean(axis=0) for outline in outlines])
    return [outlines[index] for index in middles[:, np.ptp(middles, axis=0).argmax()].argsort()]


def _board_in(contour: Contour, photo: Photo, thumbnail: Picture, along: Axis | None) -> Outline | None:
    """None if the contour is round something other than wood, or if its board fills the picture."""
    size = (thumbnail.shape[1], len(thumbnail))
    edges = find_edges(contour, photo.pixels, size)
    sides = fit_sides(edges.contour, size)
    outline = _outline(sides, edges.background, thumbnail, photo.size, along)
    is_rectangle = all(side.is_straight for side in sides)
    points = as_pairs(edges.contour.points)
    if cv2.contourArea(points) > _TIGHT_CROP * math.prod(size) and not all(outline.edges_seen):
        return None
    if is_on_wood := is_same_wood(edges.background, edges.wood):
        has_edges = all(outline.edges_seen) or sum(outline.edges_seen + outline.ends_seen) >= 2 + (not is_rectangle)
        is_vague = contour.doubt > _MOST_DOUBT_ON_WOOD[is_rectangle]
        is_sawn = sum(side.seen and side.is_straight for side in sides) >= 2
        if is_vague or not (has_edges and is_sawn):
            return None
    is_doubtful = contour.doubt > _MOST_DOUBT[is_rectangle] or edges.unsupported > _MOST_UNSUPPORTED
    is_doubtful |= edges.has_strip_beside or edges.probability < _LEAST_PROBABILITY
    is_doubtful |= is_on_wood and edges.irregular > _MOST_IRREGULAR_ON_WOOD
    if is_on_wood and is_doubtful and cv2.contourArea(points) < _SMALL_PATCH * math.prod(size):
        return None
    if wood_odds(photo.pixels, size, window_within(edges.contour.points)).mean() < _LEAST_ODDS[bool(is_doubtful)]:
        return None
    in_source = points * np.divide(photo.size, size)
    return replace(outline, contour=(in_source, edges.contour.on_border), is_doubtful=bool(is_doubtful))


def _outline(
    sides: list[Side],
    background: Array | None,
    thumbnail: Picture,
    source_size: tuple[int, int],
    along: Axis | None,
) -> Outline:
    size = np.array(thumbnail.shape[1::-1])
    along, first = _leading_end(sides, thumbnail, along)
    lead, far_edge, trail, near_edge = sides[first:] + sides[:first]
    corners = np.array([(side.start.real, side.start.imag) for side in (lead, far_edge, trail, near_edge)])
    shown = (np.abs(corners / size - 0.5) <= 0.5 + 2.5 / size).all(axis=1)
    to_source = source_size / size
    return Outline(
        corners * to_source,
        along,
        (near_edge.seen, far_edge.seen),
        (lead.seen and bool(shown[:2].all()), trail.seen and bool(shown[2:].all())),
        background,
        edges_straight=(near_edge.is_straight, far_edge.is_straight),
        ends_straight=(lead.is_straight, trail.is_straight),
    )


def _within(sides: list[Side], thumbnail: Picture) -> Array:
    corners = np.array([(side.start.real, side.start.imag) for side in sides], np.int32)
    return cv2.fillConvexPoly(np.zeros(thumbnail.shape[:2], np.uint8), corners, (1,))


def _thumbnail(photo: Photo, scale: Scale | None) -> Picture:
    """A small copy with square pixels."""
    width, height = (pixels * size for pixels, size in zip(photo.size, scale or (1, 1), strict=True))
    shorter = min(width, height)
    wanted = shorter / _THUMBNAIL_MM if scale else shorter
    zoom = min(max(wanted, _THUMBNAIL_SIDES[0]), _THUMBNAIL_SIDES[1]) / shorter
    zoom = min(zoom, math.sqrt(_THUMBNAIL_PIXELS / (width * height)))
    return cv2.resize(photo.pixels, (max(round(width * zoom), 1), max(round(height * zoom), 1)))


def _whole_picture(width: int, height: int) -> list[Side]:
    corners = [0j, complex(width, 0), complex(width, height), complex(0, height)]
    return [Side(start, end, seen=False) for start, end in zip(corners, corners[1:] + corners[:1], strict=True)]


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
