"""Moving the network's contour onto the edges that the picture shows."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.locate.colours import tones
from woodlens.boards.locate.lines import straight_edge
from woodlens.boards.locate.network import Contour
from woodlens.boards.locate.sides import Side, fit_sides, join_corners, tangents_of
from woodlens.boards.locate.strip import (
    NETWORK_ERROR,
    SAMPLES_A_CELL,
    STEP_KERNEL,
    STRETCHES,
    TONE_WEIGHTS,
    Sampler,
    offsets_within,
)
from woodlens.core import Array, Picture, median

# How many cells to each side of a point of the contour an edge is looked for.
_POINT_REACH = 2
# A side that is this likely to be straight goes onto its line as a whole, and any other point by point.
_SURELY_STRAIGHT = 0.8
# An edge shows wherever the step in colour is this share of its usual size along that side.
_LEAST_STEP = 0.35
# If this share of a side is on one line, it was sawn, and nothing of the board sticks out past that line.
_SAWN_SHARE = 0.75
# In tones, how much a strip beside an edge differs from the ground.
_STRIP_PALER, _STRIP_HUE = 0.35, 0.2
# Where a point has to move this many cells, the network and the picture disagree, and either may be right.
_FAR_MOVE = 3


class Edges(NamedTuple):
    contour: Contour
    # The colours just inside the contour, and just outside it.
    wood: Array
    background: Array
    # The probability that the least certain side was given the right line.
    probability: float
    # The share of the contour that is on no straight edge, and the share that is on no clear step in colour either.
    irregular: float
    unsupported: float
    # Whether something other than the ground or a shadow lies along one edge. It may be bark that the network left out.
    has_strip_beside: bool


class Traced(NamedTuple):
    """A contour whose points have each been moved to the nearest step in colour."""

    contour: Contour
    steps: Array
    # The colours just inside the contour, and just outside it.
    wood: Array
    background: Array

    def seen_sides(self, size: tuple[int, int]) -> Iterator[tuple[Array, list[Side]]]:
        """For each side in view, which points are its own, and the four sides starting with it."""
        sides = fit_sides(self.contour, size, least_share=0)
        nearest = np.argmin([_distances(self.contour.points, side) for side in sides], axis=0)
        for index, side in enumerate(sides):
            own = ~self.contour.on_border & (nearest == index)
            if side.seen and np.count_nonzero(own) >= 4:
                yield own, sides[index:] + sides[:index]


def trace(contour: Contour, sampler: Sampler) -> Traced:
    is_free, inward = ~contour.on_border, 1j * tangents_of(contour.points, 4)
    colours = sampler.colours(contour.points, inward, _POINT_REACH)
    wood, background = (median(colours[is_free, end]).astype(np.float32) for end in (-1, 0))
    # Averaging along the contour keeps the edge, and evens out the texture on both sides of it.
    steps = cv2.filter2D(cv2.blur(tones(colours) * TONE_WEIGHTS, (1, 13)), -1, STEP_KERNEL)
    offsets = offsets_within(_POINT_REACH)
    best = ((np.linalg.norm(steps, axis=2) + 0.01) * np.exp(-0.5 * (offsets / NETWORK_ERROR) ** 2)).argmax(axis=1)
    moves = cv2.blur(cv2.medianBlur(offsets[best, None].astype(np.float32), 5), (1, 5))[:, 0]
    points = contour.points + is_free * moves * contour.cell * inward
    return Traced(contour._replace(points=points), steps[np.arange(len(best)), best], wood, background)


def find_edges(contour: Contour, pixels: Picture, size: tuple[int, int]) -> Edges:
    """Move each point to the nearest step in colour, and then onto a straight line wherever the picture shows one."""
    sampler = Sampler(np.ascontiguousarray(pixels), size, contour.cell)
    traced = trace(contour, sampler)
    points, is_free, probability = traced.contour.points.copy(), ~contour.on_border, 1.0
    is_supported, is_irregular = np.ones(len(points), bool), np.zeros(len(points), bool)
    sawn, straight = [], []
    for own, sides in traced.seen_sides(size):
        line, line_steps, its_probability, straightness = straight_edge(points[own], sides, sampler)
        probability = min(probability, its_probability)
        is_on_line, is_on_step = _judge_points(points[own], traced.steps[own], line, line_steps, contour.cell)
        if straightness > _SURELY_STRAIGHT and not _has_notch(
            _depths(points[own], line) / contour.cell, is_on_step & ~is_on_line
        ):
            points[own] -= _depths(points[own], line) * 1j * line.direction
            sawn.append(line)
            straight.append(line)
            continue
        depths = is_on_line * _depths(points[own], line)
        points[own] -= depths * 1j * line.direction
        is_supported[own] = (is_on_line | is_on_step) & (np.abs(depths) < _FAR_MOVE * contour.cell)
        is_irregular[own] = ~is_on_line
        sawn += [line] if is_on_line.mean() > _SAWN_SHARE else []
    for line in sawn:
        points -= is_free * np.minimum(_depths(points, line), 0) * 1j * line.direction
    if len(straight) == 4 and is_free.all() and join_corners(straight):
        # The U-Net rounds corners, and may lose one altogether.
        corners = [line.start for line in straight + straight[:1]]
        points = np.interp(np.linspace(0, 4, len(points), endpoint=False), range(5), corners)
    return Edges(
        _evenly_spaced(contour._replace(points=points)),
        traced.wood,
        traced.background,
        probability,
        float(is_irregular.mean()),
        1 - float(is_supported.mean()),
        _has_strip_beside(sawn, sampler),
    )


def _has_notch(depths: Array, is_on_own_step: Array) -> bool:
    """Whether a side leaves its line for a short stretch, which the ranker may overlook. Depths are in cells."""
    return bool(np.count_nonzero(is_on_own_step & (depths > 1)) >= 3 and (np.abs(depths) < 0.3).mean() > _SAWN_SHARE)


def _has_strip_beside(lines: list[Side], sampler: Sampler) -> bool:
    if len(lines) < 3:
        return False
    places = np.linspace(0.1, 0.9, 60)
    beside = []
    for line in lines:
        colours = sampler.colours(line.start + places * (line.end - line.start), 1j * line.direction, 3)
        beside.append(tones(colours[:, : 2 * SAMPLES_A_CELL].mean(axis=(0, 1))))
    for index, own in enumerate(beside):
        # A shadow is only darker, so a strip must be paler than the ground on every other side, or of another hue.
        differences = own - np.delete(beside, index, axis=0)
        is_unlike = (differences[:, 0] > _STRIP_PALER) | (np.linalg.norm(differences[:, 1:], axis=1) > _STRIP_HUE)
        if is_unlike.all() and lines[index].length > 0.7 * max(line.length for line in lines):
            return True
    return False


def _evenly_spaced(contour: Contour) -> Contour:
    ring = np.append(contour.points, contour.points[0])
    travelled = np.append(0, np.abs(np.diff(ring)).cumsum())
    places = np.linspace(0, travelled[-1], len(contour.points), endpoint=False)
    on_border = np.interp(places, travelled[:-1], contour.on_border) > 0.5
    return contour._replace(points=np.interp(places, travelled, ring), on_border=on_border)


def _distances(points: Array, side: Side) -> Array:
    local = (points - side.start) / side.direction
    return np.abs(local - local.real.clip(0, side.length))


def _depths(points: Array, side: Side) -> Array:
    """How far each point lies inside a side's line."""
    return ((points - side.start) / side.direction).imag


def _judge_points(points: Array, own_steps: Array, line: Side, steps: Array, cell: float) -> tuple[Array, Array]:
    """Which of a side's points belong on its straight edge, and which are on a clear step in colour of their own.

    A sawn edge is straight, so a bulge or a dent in the contour is the network's mistake if the edge runs on past it.
    """
    along = ((points - line.start) / line.direction).real / line.length
    stretch = (along * STRETCHES).astype(int).clip(0, STRETCHES - 1)
    # A window of about three cells evens out the ground's texture.
    window = min(max(round(3 * cell / line.length * STRETCHES), 2), STRETCHES // 2) | 1
    steps = cv2.blur(steps, (1, window))
    usual = max(np.median(steps, axis=0), np.median(own_steps, axis=0), key=np.linalg.norm)
    to_share = usual / (usual @ usual + 1e-6)
    shows = cv2.erode((steps @ to_share > _LEAST_STEP).view(np.uint8)[:, None], np.ones((window, 1)))[:, 0] > 0
    is_stronger = np.linalg.norm(steps, axis=1)[stretch] > 0.8 * np.linalg.norm(own_steps, axis=1)
    depths = _depths(points, line) / cell
    is_on_line = shows[stretch] | is_stronger | (np.abs(depths) < 0.3)
    is_on_step = own_steps @ to_share > 1.5 * _LEAST_STEP
    if is_on_line.mean() > 0.5:
        # A bulge that ends at no step in colour is a piece of the ground.
        is_on_line |= ~is_on_step & (depths < 0)
    # Each stretch goes by most of its points, or the contour would zigzag between the line and a step beside it.
    votes = np.bincount(stretch, 2.0 * is_on_line - 1, STRETCHES)
    return np.convolve(votes, np.ones(window), "same")[stretch] > 0, is_on_step
