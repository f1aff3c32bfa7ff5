"""From a board's contour to its four sides.

Points are complex numbers, x + iy, in the thumbnail's square pixels. Sides go clockwise on the screen, so the board
lies in the direction of a side times i.
"""

import cmath
import math
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from woodlens.boards.locate.network import Contour, as_pairs
from woodlens.core import Array

PARALLEL = math.radians(7)
# A side is straight if this share of it lies on one line.
_STRAIGHT_SHARE = 0.85
# Every two of this many points on a side give a line to try.
_TRIAL_POINTS = 10


@dataclass(eq=False)
class Side:
    start: complex
    end: complex
    # False where the board runs out of the picture.
    seen: bool
    # False for a crooked, broken or live edge, which the line only approximates.
    is_straight: bool = True

    @property
    def length(self) -> float:
        return abs(self.end - self.start)

    @property
    def direction(self) -> complex:
        return (self.end - self.start) / self.length


def fit_sides(contour: Contour, size: tuple[int, int], *, least_share: float = _STRAIGHT_SHARE) -> list[Side]:
    """Four sides, corner to corner. Those that show too little of themselves are taken to be outside the picture."""
    points, is_free = contour.points, ~contour.on_border
    centre, lengths, degrees = cv2.minAreaRect(as_pairs(points))
    spacing = np.abs(np.diff(points)).mean()
    tangents = tangents_of(points, max(round(0.05 * min(lengths) / spacing), 2))
    # A short diagonal is only a corner of the picture that the wood does not fill.
    has_edge = np.count_nonzero(is_free) * spacing > 0.45 * min(min(size), 3 * max(lengths))
    # Long chords are the straight parts, and their fourth powers agree for all four sides.
    chords = (np.roll(points, -max(round(0.25 * min(lengths) / spacing), 2)) - points)[is_free]
    heading = cmath.rect(1, cmath.phase((chords**4).sum()) / 4) if has_edge else 1 + 0j
    facing = np.rint(np.angle(tangents / heading) / (math.pi / 2)) % 4
    tolerance = max(0.012 * min(lengths), 0.4 * contour.cell)

    sides = []
    for index in range(4):
        direction, own = heading * 1j**index, facing == index
        # The step of a broken edge faces the same way as an end does, but it is far from that end.
        depths = (points / direction).imag
        own &= ~is_free | (depths < depths.min() + 0.6 * min(lengths))
        is_seen = bool(np.count_nonzero(own & is_free) >= max(int(np.count_nonzero(own & ~is_free)), 4))
        sides.append(
            _fit_line(points[own & is_free], direction, tolerance, least_share)
            if is_seen
            else unseen_side(points, direction)
        )
    if join_corners(sides):
        return sides
    corners = (cv2.boxPoints((centre, np.maximum(lengths, 1).tolist(), degrees)) @ (1, 1j)).tolist()
    is_whole = bool(is_free.all())
    return [
        Side(start, end, is_whole, is_straight=False)
        for start, end in zip(corners, corners[1:] + corners[:1], strict=True)
    ]


def unseen_side(points: Array, heading: complex) -> Side:
    """A line that leaves all the points inside. It follows the picture's border if that has nearly this heading."""
    axis = 1j ** round(cmath.phase(heading) / (math.pi / 2))
    border = axis if abs(cmath.phase(heading / axis)) < PARALLEL else heading
    outermost = complex(points[(points / border).imag.argmin()])
    return Side(outermost, outermost + border, seen=False)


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


def tangents_of(points: Array, reach: int) -> Array:
    chords = np.roll(points, -reach) - np.roll(points, reach)
    return chords / (np.abs(chords) + 1e-9)


def _fit_line(points: Array, direction: complex, tolerance: float, least_share: float) -> Side:
    """The line that most points lie on. If that has less than `least_share` of them,
    it is the least-squares line through all of them."""
    turned = np.sort(points / direction)
    along, inward = turned.real, turned.imag
    first, second = np.array(list(combinations(np.linspace(0, len(along) - 1, _TRIAL_POINTS).astype(int), 2))).T
    slopes = (inward[second] - inward[first]) / (along[second] - along[first] + 1e-9)
    misses = np.abs(inward - inward[first, None] - slopes[:, None] * (along - along[first, None]))
    on_line = misses[np.minimum(misses, tolerance).sum(axis=1).argmin()] < tolerance
    is_straight = bool(on_line.mean() >= _STRAIGHT_SHARE)
    used = turned[on_line] if on_line.mean() >= least_share else turned
    middle = complex(used.mean())
    slope = float(((used - middle).real * (used - middle).imag).sum() / (np.square((used - middle).real).sum() + 1e-9))
    return Side(middle * direction, (middle + complex(1, slope)) * direction, seen=True, is_straight=is_straight)
