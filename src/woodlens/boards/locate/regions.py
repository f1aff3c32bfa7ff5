"""Ways to divide a thumbnail into board and background."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.locate.colours import BELT_SHARE, BRIGHTNESS, PURPLE, WARMTH, difference, is_same_wood, tones
from woodlens.core import Array, Picture

_LEAST_AREA = 0.002
_LEAST_SOLIDITY = 0.78
# Of the board's width. A narrower gap is a crack.
_LEAST_GAP = 0.01
_SQUARE = np.ones((3, 3), np.uint8)


class Patch(NamedTuple):
    """The largest board-like patch of a mask, and how many more like it there are."""

    hull: Array
    others: int


def on_dark_belt(thumbnail: Picture) -> Array:
    """A mask of all that is not nearly black. Its threshold is low, so that dark knots at an edge stay in."""
    grey = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY)
    below = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel().cumsum()
    brightest = below.searchsorted(0.995 * grey.size)
    wood = below.searchsorted((below[int(BELT_SHARE * brightest)] + grey.size) / 2)
    belt = below.searchsorted(below[int(BELT_SHARE * wood)] / 2)
    return cv2.threshold(grey, float(belt + 0.15 * (wood - belt)), 1, cv2.THRESH_BINARY)[1]


def on_any_background(thumbnail: Picture) -> Iterator[Array]:
    """Masks that split the picture by warmth, brightness and hue, each both ways round."""
    smooth = cv2.medianBlur(thumbnail, 3)
    planes = cv2.split(tones(smooth))
    for plane in (planes[WARMTH], planes[BRIGHTNESS], planes[PURPLE]):
        levels = cv2.normalize(plane, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        samples = levels[::2, ::2].ravel()
        middle = _otsu(samples)
        # A small board, or a third colour, hides in one half of the first split.
        for threshold in (middle, _otsu(samples[samples > middle]), _otsu(samples[samples <= middle])):
            above = cv2.threshold(levels, threshold, 1, cv2.THRESH_BINARY)[1]
            if _has_sharp_border(smooth, above):
                yield above
                yield 1 - above


def _has_sharp_border(thumbnail: Picture, mask: Array) -> bool:
    """A quick test that spares most of the work when wood fills the picture."""
    inner, outer = cv2.erode(mask, _SQUARE), cv2.dilate(mask, _SQUARE)
    bands = (cv2.dilate(inner, _SQUARE) - inner, outer - cv2.erode(outer, _SQUARE))
    if min(map(cv2.countNonZero, bands)) < min(mask.shape) / 2:
        return False
    return difference(*(np.array(cv2.mean(thumbnail, band)[:3]) for band in bands)) > 0.1


def _otsu(values: Array) -> float:
    return cv2.threshold(values, 0, 1, cv2.THRESH_OTSU)[0] if values.size else 0.0


def largest_patch(thumbnail: Picture, mask: Array) -> Patch | None:
    """None if the mask's largest patch is small or ragged."""
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _SQUARE)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    by_area = sorted(((cv2.contourArea(contour), index) for index, contour in enumerate(contours)), reverse=True)
    if not by_area or by_area[0][0] < _LEAST_AREA * mask.size:
        return None
    if by_area[0][0] < 0.6 * cv2.contourArea(cv2.convexHull(contours[by_area[0][1]])):
        return None
    area, parts, others = by_area[0][0], [contours[by_area[0][1]]], 0
    for other_area, index in by_area[1:8]:
        if other_area < 0.04 * by_area[0][0]:
            break
        other = contours[index]
        if _is_one_board(thumbnail, mask, parts, other):
            parts.append(other)
            area += other_area
        else:
            others += _is_another_board(thumbnail, parts, other)
    hull = cv2.convexHull(np.concatenate(parts))
    return Patch(hull, others) if area >= _LEAST_SOLIDITY * cv2.contourArea(hull) else None


def _filled(thumbnail: Picture, contours: list[Array]) -> Array:
    return cv2.drawContours(np.zeros(thumbnail.shape[:2], np.uint8), contours, -1, (1,), cv2.FILLED)


def _colour(thumbnail: Picture, mask: Array) -> Array:
    return np.array(cv2.mean(thumbnail, mask)[:3])


def _is_one_board(thumbnail: Picture, mask: Array, parts: list[Array], other: Array) -> bool:
    """Whether only a crack, pith or a dark band lies between two patches."""
    hull = cv2.convexHull(np.concatenate([*parts, other]))
    whole, patches = _filled(thumbnail, [hull]), _filled(thumbnail, [*parts, other])
    gap = cv2.erode(whole, _SQUARE, iterations=2) & (1 - patches)
    if cv2.countNonZero(gap) < max(_widest_crack(parts, hull), 1):
        return True
    gap_colour = _colour(thumbnail, gap)
    outside = (1 - cv2.dilate(whole, _SQUARE)) & (1 - mask)
    is_background = outside.sum() > 0.01 * mask.size and difference(gap_colour, _colour(thumbnail, outside)) < 0.25
    return not is_background and is_same_wood(gap_colour, _colour(thumbnail, patches))


def _widest_crack(parts: list[Array], hull: Array) -> float:
    """The largest area between two patches that a crack could explain."""
    breadth, length = sorted(cv2.minAreaRect(hull)[1])
    end_to_end = max(cv2.minAreaRect(np.concatenate(parts))[1]) < 0.95 * length
    return _LEAST_GAP * breadth * (breadth if end_to_end else length)


def _is_another_board(thumbnail: Picture, parts: list[Array], other: Array) -> bool:
    """Whether a patch has the board's shape and colour, unlike a rail, a lamp or a hand."""
    sides = cv2.minAreaRect(other)[1]
    if cv2.contourArea(other) < 0.6 * sides[0] * sides[1]:
        return False
    colour, wood = (_colour(thumbnail, _filled(thumbnail, contours)) for contours in ([other], parts))
    return is_same_wood(colour, wood) or difference(colour, wood) < 0.25
