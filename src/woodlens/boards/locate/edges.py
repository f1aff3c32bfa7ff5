"""Moving the network's contour onto the edges that the picture shows."""

from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.locate.colours import tones
from woodlens.boards.locate.network import Contour
from woodlens.boards.locate.sides import Side, fit_sides, tangents_of
from woodlens.core import Array, Picture, median

# The picture is sampled this many times in each cell of the network's maps.
_SAMPLES_A_CELL = 6
# How many cells to each side an edge is looked for: from a point of the contour, and from a whole side.
_POINT_REACH, _SIDE_REACH = 2, 6
# The network's own error, in cells: a step in colour counts for less the further it is from the contour.
_NETWORK_ERROR = 0.7
# A side is looked at in this many stretches, and in each of them at this many points.
_STRETCHES, _POINTS_A_STRETCH = 48, 8
# An edge shows wherever the step in colour is this share of its usual size along that side.
_LEAST_STEP = 0.35
# If this share of a side is on one line, it was sawn, and nothing of the board sticks out past that line.
_SAWN_SHARE = 0.75
# Bare ground differs from the ground's usual colour by at most this share of what the board does.
_BARE = 0.3
# In tones, how much a strip beside an edge differs from the ground.
_STRIP_PALER, _STRIP_HUE = 0.35, 0.2
# The share of the change in colour over two cells that lies in their middle third: a third for an even slope.
_SOFT, _SHARP = 0.5, 0.75
# Where a point has to move this many cells, the network and the picture disagree, and either may be right.
_FAR_MOVE = 3
_STEP_KERNEL = np.array([[-0.3, -0.3, -0.4, 0, 0.4, 0.3, 0.3]], np.float32)
# Brightness says less about an edge than the other two tones, since grain, joints and shadows all change it.
_TONE_WEIGHTS = np.array([0.6, 1, 1], np.float32)


class Edges(NamedTuple):
    contour: Contour
    # The colours just inside the contour, and just outside it.
    wood: Array
    background: Array
    # The share of the contour that is on no straight edge, and the share that is on no clear step in colour either.
    irregular: float
    unsupported: float
    # Whether something other than the ground or a shadow lies along one edge. It may be bark that the network left out.
    has_strip_beside: bool
    # Whether one edge is much softer than the others, as the rim of the board's shadow would be.
    has_soft_edge: bool


class _Sampler(NamedTuple):
    pixels: Picture
    # The thumbnail's width and height, and the size of the network's cells in it.
    size: tuple[int, int]
    cell: float

    def colours(self, points: Array, inward: Array | complex, reach: int) -> Array:
        """For each point, the colours from `reach` cells outside it to as far inside."""
        height, width = self.pixels.shape[:2]
        across = points[:, None] + np.reshape(inward, (-1, 1)) * _offsets(reach) * self.cell
        rows = (across.imag * (height / self.size[1])).clip(0, height - 1).astype(np.intp)
        columns = (across.real * (width / self.size[0])).clip(0, width - 1).astype(np.intp)
        return self.pixels[rows, columns]


def find_edges(contour: Contour, pixels: Picture, size: tuple[int, int]) -> Edges:
    """Move each point to the nearest step in colour, and then onto a straight line wherever the picture shows one."""
    sampler = _Sampler(pixels, size, contour.cell)
    is_free, inward = ~contour.on_border, 1j * tangents_of(contour.points, 4)
    colours = sampler.colours(contour.points, inward, _POINT_REACH)
    wood, background = (median(colours[is_free, end]).astype(np.float32) for end in (-1, 0))
    # Averaging along the contour keeps the edge, and evens out the texture on both sides of it.
    steps = cv2.filter2D(cv2.blur(tones(colours) * _TONE_WEIGHTS, (1, 13)), -1, _STEP_KERNEL)
    offsets = _offsets(_POINT_REACH)
    best = ((np.linalg.norm(steps, axis=2) + 0.01) * np.exp(-0.5 * (offsets / _NETWORK_ERROR) ** 2)).argmax(axis=1)
    moves = cv2.blur(cv2.medianBlur(offsets[best, None].astype(np.float32), 5), (1, 5))[:, 0]
    points = contour.points + is_free * moves * contour.cell * inward
    own_steps = steps[np.arange(len(best)), best]

    sides = fit_sides(contour._replace(points=points), size, least_share=0)
    nearest = np.argmin([_distances(points, side) for side in sides], axis=0)
    is_supported, is_irregular = np.ones(len(points), bool), np.zeros(len(points), bool)
    sawn = []
    for index, side in enumerate(sides):
        own = is_free & (nearest == index)
        if not side.seen or np.count_nonzero(own) < 4:
            continue
        line, line_steps = _straight_edge(points[own], side, sides[index - 2], sampler, background)
        is_on_line, is_on_step = _judge_points(points[own], own_steps[own], line, line_steps, contour.cell)
        depths = is_on_line * _depths(points[own], line)
        points[own] -= depths * 1j * line.direction
        is_supported[own] = (is_on_line | is_on_step) & (np.abs(depths) < _FAR_MOVE * contour.cell)
        is_irregular[own] = ~is_on_line
        sawn += [line] if is_on_line.mean() > _SAWN_SHARE else []
    for line in sawn:
        points -= is_free * np.minimum(_depths(points, line), 0) * 1j * line.direction
    return Edges(
        _evenly_spaced(contour._replace(points=points)),
        wood,
        background,
        float(is_irregular.mean()),
        1 - float(is_supported.mean()),
        _has_strip_beside(sawn, sampler),
        _has_soft_edge(sawn, sampler),
    )


def _has_strip_beside(lines: list[Side], sampler: _Sampler) -> bool:
    if len(lines) < 3:
        return False
    places = np.linspace(0.1, 0.9, 60)
    beside = []
    for line in lines:
        colours = sampler.colours(line.start + places * (line.end - line.start), 1j * line.direction, 3)
        beside.append(tones(colours[:, : 2 * _SAMPLES_A_CELL].mean(axis=(0, 1))))
    for index, own in enumerate(beside):
        # A shadow is only darker, so a strip must be paler than the ground on every other side, or of another hue.
        differences = own - np.delete(beside, index, axis=0)
        is_unlike = (differences[:, 0] > _STRIP_PALER) | (np.linalg.norm(differences[:, 1:], axis=1) > _STRIP_HUE)
        if is_unlike.all() and lines[index].length > 0.7 * max(line.length for line in lines):
            return True
    return False


def _has_soft_edge(lines: list[Side], sampler: _Sampler) -> bool:
    longest, sharpness = max((line.length for line in lines), default=0), {}
    for line in lines:
        points = line.start + np.linspace(0.1, 0.9, 100) * (line.end - line.start)
        profile = tones(sampler.colours(points, 1j * line.direction, 1)).mean(axis=0)
        near, far = profile[_SAMPLES_A_CELL + 2] - profile[_SAMPLES_A_CELL - 2], profile[-1] - profile[0]
        sharpness[line] = float(np.linalg.norm(near) / (np.linalg.norm(far) + 1e-3))
    is_in_focus = any(share > _SHARP for share in sharpness.values())
    return is_in_focus and any(share < _SOFT and line.length > 0.7 * longest for line, share in sharpness.items())


def _evenly_spaced(contour: Contour) -> Contour:
    ring = np.append(contour.points, contour.points[0])
    travelled = np.append(0, np.abs(np.diff(ring)).cumsum())
    places = np.linspace(0, travelled[-1], len(contour.points), endpoint=False)
    on_border = np.interp(places, travelled[:-1], contour.on_border) > 0.5
    return contour._replace(points=np.interp(places, travelled, ring), on_border=on_border)


def _offsets(reach: int) -> Array:
    return np.arange(-reach * _SAMPLES_A_CELL, reach * _SAMPLES_A_CELL + 1) / _SAMPLES_A_CELL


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
    stretch = (along * _STRETCHES).astype(int).clip(0, _STRETCHES - 1)
    # A window of about three cells evens out the ground's texture.
    window = min(max(round(3 * cell / line.length * _STRETCHES), 2), _STRETCHES // 2) | 1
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
    votes = np.bincount(stretch, 2.0 * is_on_line - 1, _STRETCHES)
    return np.convolve(votes, np.ones(window), "same")[stretch] > 0, is_on_step


def _straight_edge(points: Array, side: Side, opposite: Side, sampler: _Sampler, ground: Array) -> tuple[Side, Array]:
    """The likeliest straight edge near a side and its points, and the step in colour across each stretch of it."""
    count = _STRETCHES * _POINTS_A_STRETCH
    on_side = side.start + (np.arange(count) + 0.5) / count * (side.end - side.start)
    samples: Array = tones(sampler.colours(on_side, 1j * side.direction, _SIDE_REACH)) * _TONE_WEIGHTS
    offsets = _offsets(_SIDE_REACH)
    samples = cv2.resize(samples, (len(offsets), _STRETCHES), interpolation=cv2.INTER_AREA)
    # Each line goes from one of the offsets at the side's start to one at its end.
    first, last = np.indices((len(offsets),) * 2).reshape(2, -1, 1)

    # The line must be the one that the network means, and not the inner border of a strip of bark.
    local = (points[:: len(points) // 32 + 1] - side.start) / side.direction
    misses = local.imag / sampler.cell - (offsets[first] + (offsets[last] - offsets[first]) * local.real / side.length)
    agreement = np.exp(-0.5 * (misses / _NETWORK_ERROR) ** 2).mean(axis=1)
    agreement[_has_bare_ground_outside(first, last, samples, tones(ground) * _TONE_WEIGHTS)] = agreement.max()
    likely = agreement >= 0.3 * agreement.max()
    first, last, odds = first[likely], last[likely], agreement[likely] ** 0.25

    stretches = np.arange(_STRETCHES)
    on_lines = stretches, np.rint(first + (last - first) * (stretches + 0.5) / _STRETCHES).astype(int)
    steps = cv2.filter2D(samples, -1, _STEP_KERNEL)[on_lines]
    # Against a wooden ground, the board may be the paler of the two in one part and the darker in another.
    odds *= np.sqrt(np.linalg.norm(steps.reshape(-1, 6, _STRETCHES // 6, 3).mean(axis=2), axis=2)).mean(axis=1)
    # An edge leads to the colour further inside. A neighbour's edge, or a joint in the floor, leads away from it.
    towards_board = cv2.filter2D(np.linalg.norm(samples - samples[:, -1:], axis=2), -1, -_STEP_KERNEL)
    odds *= np.where(towards_board[on_lines].mean(axis=1) > 0, 1, 0.5)
    # Most boards have parallel sides, and a line of the grain seldom runs as they do.
    parallel = (-opposite.direction / side.direction).imag * side.length / sampler.cell
    odds *= 1 + 0.25 * np.exp(-0.5 * ((offsets[last] - offsets[first] - parallel)[:, 0] / _NETWORK_ERROR) ** 2)

    best, a_cell_inward = odds.argmax(), sampler.cell * 1j * side.direction
    start, end = (complex(offsets[index[best, 0]] * a_cell_inward) for index in (first, last))
    return Side(side.start + start, side.end + end, seen=True), steps[best]


def _has_bare_ground_outside(first: Array, last: Array, samples: Array, ground: Array) -> Array:
    """Which lines lie inside the side, with the ground's usual or nearest colour just outside them."""
    few = np.arange(3, _STRETCHES, 6)
    outside = np.rint(first + (last - first) * few / _STRETCHES - _SAMPLES_A_CELL / 2).astype(int).clip(0)
    is_bare = np.zeros(len(first), bool)
    for colour in (ground, np.median(samples[:, :_SAMPLES_A_CELL], axis=(0, 1))):
        unlike = np.linalg.norm(samples - colour, axis=2)
        is_bare |= np.median(unlike[few, outside], axis=1) < _BARE * np.median(unlike[:, -1])
    return is_bare & (first + last >= samples.shape[1] - 1)[:, 0]
