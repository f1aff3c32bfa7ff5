"""Where a hardwood's vessels lie: alone, in radial multiples or clusters, diffuse or in rings."""

import math
from typing import NamedTuple

import numpy as np

from woodlens.core import Array
from woodlens.pores.training.drawing.canvas import Canvas

_FAR = 99.0
_MOST_GROUPS = 420
_LEAST_RADIUS = 1.6


class Vessels(NamedTuple):
    """Maps of the picture that describe each pixel's nearest vessel."""

    # Its number, from 1.
    owner: Array
    # Pixels outside its ellipse; negative inside.
    outside: Array
    # Pixels inside its lumen, which the walls shared with neighbours cut short.
    depth: Array
    # The pixel's place in it, tangentially and radially, from -1 to 1.
    u: Array
    v: Array
    # By vessel number.
    radii: Array


def place_vessels(canvas: Canvas, diameter: float, earlywood: Array | None) -> Vessels:
    """Scatter vessels about `diameter` pixels wide. They shrink where `earlywood`, from 1 to 0, falls."""
    wall = max(canvas.between(0.04, 0.19) * diameter, 1.0)
    wobble = 1 + canvas.between(0.0, 0.09) * canvas.noise(diameter * canvas.between(0.25, 0.6))
    shape = (canvas.side, canvas.side)
    nearest, second = np.full(shape, _FAR, np.float32), np.full(shape, _FAR, np.float32)
    owner, u, v = np.zeros(shape, np.int32), np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    ellipses = _ellipses(canvas, diameter, earlywood)
    for number, (x, y, radius, stretch) in enumerate(ellipses, 1):
        reach = radius * (stretch + 2.2) + 2
        near = np.s_[max(int(y - reach), 0) : max(int(y + reach), 0), max(int(x - reach), 0) : max(int(x + reach), 0)]
        dx, dy = canvas.x[near] - x, canvas.y[near] - y
        angle = canvas.angle + canvas.layout.normal(0, 0.15)
        across = (dx * math.cos(angle) + dy * math.sin(angle)) / radius
        along = (dy * math.cos(angle) - dx * math.sin(angle)) / (radius * stretch)
        outside = (np.sqrt(across * across + along * along) * wobble[near] - 1) * radius
        closer = outside < nearest[near]
        second[near] = np.minimum(second[near], np.maximum(outside, nearest[near]))
        for field, value in ((nearest, outside), (owner, number), (u, across), (v, along)):
            np.copyto(field[near], value, where=closer)
    radii = np.array([diameter / 2, *(radius for _, _, radius, _ in ellipses)], np.float32)
    return Vessels(owner, nearest, np.minimum(-nearest, (second - nearest - wall) / 2), u, v, radii)


def _ellipses(canvas: Canvas, diameter: float, earlywood: Array | None) -> list[tuple[float, float, float, float]]:
    """Each vessel's x, y, tangential radius and radial stretch."""
    rng, side = canvas.layout, canvas.side
    area_share = canvas.log_between(0.05, 0.55) * min(diameter / 11, 1)
    grouped, clustered = canvas.between(0, 0.75) ** 1.5, canvas.between(0, 1) ** 3
    spread, mean_stretch = canvas.between(0.08, 0.3), 1 + canvas.between(0, 0.85) ** 2 + canvas.between(0, 0.15)
    late_size = canvas.between(0.2, 0.55)
    attempts = area_share * (side + diameter) ** 2 / diameter**2 * (1 if earlywood is None else 2.5)
    ellipses: list[tuple[float, float, float, float]] = []
    taken = np.empty((0, 3))
    for x, y in rng.uniform(-diameter / 2, side + diameter / 2, (min(int(attempts) + 2, _MOST_GROUPS), 2)).tolist():
        radius = diameter / 2 * math.exp(min(rng.normal(0, spread), 0.35))
        if earlywood is not None:
            early = float(earlywood[min(max(int(y), 0), side - 1), min(max(int(x), 0), side - 1)])
            if rng.random() > 0.45 + early:
                continue
            radius *= late_size + (1 - late_size) * early
        count = min(1 + int(rng.geometric(0.6)), 6) if rng.random() < grouped else 1
        group = _group(canvas, x, y, radius, count, mean_stretch, is_cluster=rng.random() < clustered)
        new = np.array([(x, y, radius * (1 + stretch) / 2) for x, y, radius, stretch in group])
        gaps = np.hypot(new[:, :1] - taken[:, 0], new[:, 1:2] - taken[:, 1]) - new[:, 2:] - taken[:, 2]
        if (gaps > 0.5).all():
            taken = np.vstack([taken, new])
            ellipses += group
    return ellipses


def _group(
    canvas: Canvas, x: float, y: float, radius: float, count: int, stretch: float, *, is_cluster: bool
) -> list[tuple[float, float, float, float]]:
    rng = canvas.layout
    group: list[tuple[float, float, float, float]] = []
    for index in range(count):
        size = max(radius * (rng.uniform(0.65, 1.05) if index else 1), _LEAST_RADIUS)
        own_stretch = (stretch if count == 1 else 1 + (stretch - 1) / 3) * rng.uniform(0.9, 1.1)
        if group:
            # The members of a multiple press each other flat, the middle ones most.
            step = max((size + group[-1][2]) * rng.uniform(0.4 if count > 2 else 0.62, 1.0), 4.0)
            heading = canvas.angle + rng.normal(0, 0.9 if is_cluster else 0.13)
            x, y = x - step * math.sin(heading), y + step * math.cos(heading)
        group.append((x, y, size, own_stretch))
    return group
