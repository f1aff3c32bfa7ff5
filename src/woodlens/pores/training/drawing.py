"""Drawn end grain with exact pore masks. The shipped pore model was trained on nothing else.

A hardwood is drawn by placing its vessels, painting the tissues round them, and then filling their lumens. A softwood
has no vessels. Lengths are in pixels.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.core import Array, Picture
from woodlens.pores.training.canvas import Canvas, cover, photograph, ramp, wear

SIDE = 192
_SOFTWOOD_SHARE = 0.13
# The range of the vessels' tangential diameters.
_DIAMETERS = (5.5, 33.0)
# The distance given to pixels that have no vessel near them.
_FAR = 99.0
_MOST_GROUPS = 420
_LEAST_RADIUS = 1.6
# How common each kind of lumen is: open, shallow, plugged, with tyloses, and full of dust.
_USUAL_MIX = np.array([1.0, 0.55, 0.35, 0.7, 0.55])
# Sanding fills nearly every vessel of some woods, and others are nearly all choked with dark, glinting tyloses.
_SANDED_MIX = np.array([0.15, 0.15, 0.1, 1.5, 3.0])
_CHOKED_MIX = np.array([0.3, 1.0, 0.1, 3.0, 0.1])


class Vessels(NamedTuple):
    """Maps of the picture that describe each pixel's nearest vessel."""

    # The vessel's number, from 1.
    owner: Array
    # The distance outside its ellipse, which is negative inside.
    outside: Array
    # The distance inside its lumen. The lumen is smaller than the ellipse where it shares a wall with a neighbour.
    depth: Array
    # The pixel's place in it, tangentially and radially, from -1 to 1.
    u: Array
    v: Array
    # Not a map: each vessel's radius, by its number.
    radii: Array


def draw_end_grain(
    species: int, specimen: int = 0, *, side: int = SIDE, porous: bool | None = None
) -> tuple[Picture, Array]:
    """A square picture, and its pores numbered from 1.

    `species` seeds the anatomy, colour and camera; `specimen` seeds where each thing lies.
    """
    canvas = Canvas(side, np.random.default_rng([species, 0]), np.random.default_rng([species, specimen, 1]))
    drawn_porous = not canvas.chance(_SOFTWOOD_SHARE)
    if drawn_porous if porous is None else porous:
        pores = _hardwood(canvas)
    else:
        _softwood(canvas)
        pores = np.zeros((side, side), np.int32)
    wear(canvas)
    pores[cover(canvas)] = 0
    return photograph(canvas), pores


def _hardwood(canvas: Canvas) -> Array:
    """Paint the wood and return its numbered pores."""
    diameter = (canvas.log_between(*_DIAMETERS) * canvas.log_between(*_DIAMETERS) ** 0.3) ** (1 / 1.3)
    red, warmth = canvas.between(0.22, 0.72), canvas.between(0.05, 0.5)
    fibre = np.array([red, red * (1 - warmth), red * (1 - warmth) ** canvas.between(1.1, 2.2)], np.float32)
    pale = canvas.tint(fibre * [1, 1 + warmth * 0.1, 1], 1 + canvas.between(0.2, 0.8) * (0.98 / red - 1) ** 0.85)
    canvas.pixels[:] = fibre
    canvas.tangential += canvas.noise(150, 110) * canvas.between(0, 2.5)
    canvas.radial += canvas.noise(90, 200) * canvas.between(0, 5)

    earlywood = _rings(canvas, diameter, pale) if canvas.chance(0.35) else None
    vessels = _place_vessels(canvas, diameter, earlywood if canvas.chance(0.45) else None)
    _bend_round_vessels(canvas, vessels, diameter)
    canvas.shade(1 + canvas.noise(canvas.between(1.2, 3), canvas.log_between(6, 90)) * canvas.between(0, 0.33) ** 2)
    _bands(canvas, diameter, pale)
    _halos(canvas, vessels, diameter, pale)
    _rays(canvas, diameter, canvas.tint(pale, canvas.between(0.8, 1.08)) if canvas.chance(0.93) else fibre * 0.8)
    canvas.shade(1 + canvas.noise(canvas.between(1, 2.2)) * canvas.log_between(0.02, 0.14))
    if canvas.chance(0.2):
        # Scattered parenchyma cells, or fibres wide enough to see.
        specks = canvas.noise(canvas.between(1.6, 3.2)) + 0.3 * canvas.noise(diameter) - canvas.between(0, 1.3)
        canvas.paint(pale, ramp(specks) * canvas.between(0.4, 1))
    _lumens(canvas, vessels, fibre, pale)
    return np.where(vessels.depth > 0, vessels.owner, 0)


def _place_vessels(canvas: Canvas, diameter: float, earlywood: Array | None) -> Vessels:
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


def _rings(canvas: Canvas, diameter: float, pale: Array) -> Array:
    """Paint growth rings, and return how early in its ring each pixel grew, from 1 to 0."""
    width = diameter * canvas.between(5, 16)
    phase = (canvas.radial / width + canvas.layout.random()) % 1
    earlywood = ramp(canvas.between(0.2, 0.5) - phase, canvas.between(0.1, 0.7))
    canvas.shade(1 - phase * canvas.between(0, 0.3))
    canvas.paint(pale, earlywood * canvas.between(0, 0.9))
    canvas.paint(pale * (1 if canvas.chance(0.6) else 0.5), ramp(canvas.between(0.5, 2.5) - phase * width))
    return earlywood


def _bend_round_vessels(canvas: Canvas, vessels: Vessels, diameter: float) -> None:
    """Rays and fibres bend round the vessels."""
    bulk = cv2.GaussianBlur((vessels.outside < 0).astype(np.float32), (0, 0), diameter * 0.42)
    slope_y, slope_x = np.gradient(bulk)
    slope = slope_x * np.float32(np.cos(canvas.angle)) + slope_y * np.float32(np.sin(canvas.angle))
    canvas.tangential += slope * diameter**2 * canvas.between(0, 0.45)


def _bands(canvas: Canvas, diameter: float, pale: Array) -> None:
    """Parenchyma away from the vessels. Its nets and patches leave dark islands that are not pores."""
    if canvas.chance(0.4):
        spacing = max(diameter * canvas.log_between(0.4, 4.5), 3.5)
        wavy = canvas.radial + canvas.noise(spacing * canvas.between(1, 4), spacing * 1.5) * spacing * 0.13
        distance, _ = canvas.lines(wavy, spacing, 0.25)
        half_width = spacing * canvas.log_between(0.06, 0.28) * (1 + 0.3 * canvas.noise(spacing * 1.5, spacing))
        unbroken = ramp(canvas.noise(spacing * 2, spacing * 0.7) + canvas.between(0, 2.5))
        canvas.paint(pale, ramp(half_width - abs(distance), 1.3) * unbroken * canvas.between(0.5, 1))
    if canvas.chance(0.18):
        size = canvas.between(3, 9)
        net = ramp(0.9 / size**0.7 - abs(canvas.noise(size * 1.5, size)), 0.4)
        canvas.paint(pale, net * ramp(canvas.noise(size * 3) + canvas.between(-1, 1.5)) * canvas.between(0.4, 1))
    if canvas.chance(0.2):
        size = diameter * canvas.between(1.5, 4)
        patches = canvas.noise(size, size * canvas.between(0.7, 2.5)) + canvas.noise(3) * canvas.between(0.1, 0.5)
        mottle = np.clip(0.85 + canvas.noise(canvas.between(1.5, 3)) * canvas.between(0.05, 0.3), 0, 1.1)
        canvas.paint(pale, ramp(patches - canvas.between(0, 1), canvas.between(0.3, 1.2)) * mottle)


def _halos(canvas: Canvas, vessels: Vessels, diameter: float, pale: Array) -> None:
    """Parenchyma round the vessels: a sheath, or wings that may run together."""
    if canvas.chance(0.25):
        return
    wings = canvas.between(0.3, 1.3) if canvas.chance(0.35) else 0
    sideways = abs(vessels.u) / (np.hypot(vessels.u, vessels.v) + 1e-3)
    width = vessels.radii[vessels.owner] * (canvas.log_between(0.12, 0.9) + wings * sideways**6)
    ragged = 1 + canvas.noise(diameter * 0.7) * canvas.between(0.05, 0.3) + canvas.noise(2) * canvas.between(0, 0.3)
    softness = 1 + diameter * canvas.between(0, 0.6) ** 2
    grain = np.clip(canvas.between(0.6, 1) + canvas.noise(1.8) * canvas.between(0, 0.17), 0, 1.1)
    halo = ramp(width * ragged - vessels.outside, softness)
    canvas.paint(pale, halo * grain)
    if canvas.chance(0.35):
        canvas.shade(1 + halo * canvas.noise(diameter * canvas.between(0.15, 0.4)) * canvas.between(0.04, 0.14))


def _rays(canvas: Canvas, diameter: float, colour: Array) -> None:
    for spacing, share in ((diameter * canvas.log_between(0.35, 2), 0.92), (diameter * canvas.log_between(2, 9), 0.2)):
        if not canvas.chance(share):
            continue
        spacing = max(spacing, 3)
        distance, ray = canvas.lines(canvas.tangential, spacing, canvas.between(0.15, 0.6))
        # Each ray swells and fades along its length.
        swell = canvas.noise_at(ray.astype(np.float32) * 3, canvas.radial / canvas.between(50, 200))
        half_width = max(spacing * canvas.log_between(0.045, 0.27), 0.35) * (1 + swell * canvas.between(0.1, 0.5))
        half_width += canvas.noise(2.2) * canvas.between(0, 0.7) ** 2
        canvas.paint(colour, ramp(half_width - abs(distance), 1.2) * canvas.between(0.25, 1) ** 0.5)


def _lumens(canvas: Canvas, vessels: Vessels, fibre: Array, pale: Array) -> None:
    """Paint what is seen inside each vessel: darkness, its far wall, tyloses, gum or sanding dust."""
    rng, count = canvas.layout, len(vessels.radii)
    sanded, choked = canvas.chance(0.27), canvas.chance(0.18)
    mix = _SANDED_MIX if sanded else _CHOKED_MIX if choked else _USUAL_MIX
    kinds = rng.choice(len(mix), count, p=canvas.style.dirichlet(mix))
    diameter = 2 * float(vessels.radii[0])

    def each(*ranges: tuple[float, float]) -> Array:
        """A map of one random value a vessel, from the range for its kind. The kinds are in the mixes' order."""
        low, high = np.array(ranges * (len(_USUAL_MIX) // len(ranges)), np.float32)[kinds].T
        return (low + (high - low) * rng.random(count, np.float32))[vessels.owner]

    wall = max(diameter * canvas.between(0.03, 0.12), 0.7)
    wall_colour = canvas.tint(pale, canvas.between(0.9, 1.2))
    canvas.paint(wall_colour, ramp(wall + vessels.depth) * canvas.between(0, 1) ** 0.5)
    # The wall between two members of a multiple is double, and catches the light.
    shared = ramp(-vessels.outside) * ramp(-vessels.depth - vessels.outside - 0.6)
    canvas.paint(wall_colour * canvas.between(0.9, 1.3), shared * canvas.between(0.3, 1))

    # The lamp is on one side, so the far wall is lit and the near one casts a crescent of shadow.
    lamp = (rng.uniform(0, 2 * math.pi) + rng.normal(0, canvas.between(0.1, 1.5), count)).astype(np.float32)
    towards = vessels.u * np.cos(lamp)[vessels.owner] + vessels.v * np.sin(lamp)[vessels.owner]
    black = canvas.tint(fibre * [1, 0.85, 0.85], canvas.between(0.08, 0.42))
    brown = canvas.tint(fibre * [1, canvas.between(0.75, 1), canvas.between(0.6, 1)], canvas.between(0.6, 1.05))
    bright = canvas.tint(pale, canvas.between(0.95, 1.3), 0.05) + canvas.between(0, 0.08)
    if sanded:
        bright = canvas.tint(pale, canvas.between(0.92, 1.12), 0.02)
        brown = canvas.tint(fibre + (pale - fibre) * canvas.between(0, 0.5), canvas.between(0.8, 1), 0.02)
    coarse, fine = canvas.noise(max(diameter * 0.36, 2.2)), canvas.noise(max(diameter * canvas.between(0.1, 0.2), 1.5))

    # Tone runs from black (0) through brown (1) to bright (2).
    tone = each((0, 0.2), (0.35, 1.1), (1.3, 2.1), (0.5, 1.3) if choked and not sanded else (0.9, 1.9), (1.45, 2.1))
    tone += towards * each((0, 0.25), (0.1, 0.6), (0, 0.3), (0, 0.3), (0, 0.1))
    tone += coarse * each((0, 0.08), (0, 0.22), (0, 0.15), (0.1, 0.45), (0, 0.15))
    tone += fine * each((0, 0.04), (0, 0.12), (0, 0.1), (0.15, 0.5), (0.02, 0.22))
    shift = each((0, 0), (0, 0.5), (0.1, 0.7), (0, 0.3), (0, 0.15))
    from_plug = np.sqrt(np.maximum(vessels.u**2 + vessels.v**2 - 2 * shift * towards + shift**2, 0))
    shadow = each((0, 0), (0, 0.8), (0.5, 1), (0.1, 0.8), (0, 0.5)) * canvas.between(0, 1) ** 0.5
    tone *= 1 - ramp(from_plug + 0.1 * coarse - 0.97, 0.22) * shadow
    holes = ramp(canvas.noise(max(diameter * 0.3, 2)) - each((9, 9), (1, 4), (1.5, 4), (0.5, 2.5), (1, 3.5)), 0.5)
    tone *= 1 - holes * canvas.between(0.3, 0.95)
    # Torn fibres overhang the edge of an open vessel.
    overhang = ramp(coarse * 0.3 + np.hypot(vessels.u, vessels.v) - each((0.85, 2.2)), 0.15)
    tone += (1.7 - tone) * overhang * canvas.between(0.5, 1)
    glints = ramp(canvas.noise(1.8) - each((2.3, 5), (2, 4), (2.5, 5), (1.2, 3.2), (3, 5)), 0.6)
    tone = np.clip(tone + glints * canvas.between(0.5, 3), 0, 3)[..., None]
    lumen = black + (brown - black) * np.minimum(tone, 1) + (bright - brown) * np.maximum(tone - 1, 0)
    canvas.paint(lumen, ramp(vessels.depth, 1 + canvas.between(0, 1.4) ** 2))


def _softwood(canvas: Canvas) -> None:
    """Paint rows of tracheids as a lens shows them, or rings and saw marks as they look from afar."""
    red, warmth = canvas.between(0.55, 0.95), canvas.between(0.08, 0.35)
    early = np.array([red, red * (1 - warmth), red * (1 - warmth) ** canvas.between(1.3, 2.4)], np.float32)
    late = canvas.tint(early * [1, 0.85, 0.78], canvas.between(0.5, 0.9))
    canvas.pixels[:] = early
    from_afar = canvas.chance(0.55)
    width = canvas.log_between(7, 50) if from_afar else canvas.log_between(35, 220)
    if from_afar:
        _curve_round_pith(canvas, late)
    rings = canvas.radial + canvas.noise(70, 120) * canvas.between(0, 2.5) + canvas.noise(5) * canvas.between(0, 0.7)
    phase = (rings / width + 0.25 * canvas.noise_at(rings * 0, rings / width / 3) + canvas.layout.random()) % 1
    latewood = ramp(phase - canvas.between(0.5, 0.85), canvas.between(0.1, 0.6)) * ramp((1 - phase) * width - 1, 2)
    canvas.paint(late, latewood)
    canvas.shade(1 + canvas.noise(canvas.between(1.2, 3), canvas.log_between(15, 150)) * canvas.between(0.01, 0.07))
    if from_afar:
        _torn_earlywood(canvas, early, 1 - latewood * canvas.between(0.5, 1))
    else:
        _tracheids(canvas, latewood)
        _resin_canals(canvas, early, phase)


def _curve_round_pith(canvas: Canvas, colour: Array) -> None:
    x, y = (canvas.side * (0.5 + canvas.layout.normal(0, 1.1, 2))).tolist()
    canvas.radial = np.hypot(canvas.x - x, canvas.y - y)
    canvas.paint(colour * 0.6, ramp(canvas.between(2, 7) + canvas.noise(3) - canvas.radial, 4))


def _torn_earlywood(canvas: Canvas, colour: Array, soft: Array) -> None:
    # A chain saw leaves furrows, which chop the rings into beads.
    furrows = canvas.noise(canvas.log_between(2.5, 10), canvas.between(40, 200)) + canvas.noise(60) * 0.6
    canvas.paint(colour * 1.05, ramp(furrows - canvas.between(0.2, 2), 0.8) * canvas.between(0.5, 1))
    canvas.shade(1 + canvas.noise(canvas.log_between(2, 12), 200) * canvas.between(0, 0.09))
    size = canvas.log_between(1.8, 8)
    canvas.shade(1 + soft * canvas.noise(size, size * canvas.between(0.7, 1.6)) * canvas.between(0.02, 0.11))
    canvas.paint(colour * 0.55, soft * ramp(canvas.noise(size) - canvas.between(1.4, 2.6)) * canvas.between(0.3, 1))
    canvas.paint(colour * 0.6 + 0.45, soft * ramp(canvas.noise(size * 1.2) - canvas.between(1.1, 2.4)))


def _tracheids(canvas: Canvas, latewood: Array) -> None:
    cell = canvas.log_between(2.2, 11)
    across, row = canvas.lines(canvas.tangential + canvas.noise(40, 60) * cell * 0.15, cell, 0.12)
    along = canvas.radial / cell + canvas.noise_at(row.astype(np.float32) * 3, canvas.radial / cell / 6) * 0.5
    lumen = np.cos(across / cell * math.pi).clip(0) * abs(np.sin(along * math.pi))
    canvas.shade(1 - ramp(lumen - 0.45 - 0.45 * latewood, 0.5) * canvas.between(0.05, 0.6))
    distance, _ = canvas.lines(canvas.tangential, cell * canvas.between(4, 9), 0.5)
    canvas.shade(1 + ramp(cell * 0.2 - abs(distance)) * canvas.between(-0.15, 0.25))
    canvas.shade(1 + canvas.noise(1.5) * canvas.between(0.01, 0.06))


def _resin_canals(canvas: Canvas, colour: Array, phase: Array) -> None:
    """Resin canals look much like pores, but are few and keep to the later part of a ring."""
    if not canvas.chance(0.6):
        return
    radius, core = canvas.between(2.5, 8), canvas.tint(colour, canvas.between(0.35, 1.1))
    for x, y in canvas.layout.integers(0, canvas.side, (canvas.side**2 // 6000, 2)).tolist():
        if phase[y, x] > 0.5:
            distance = np.hypot(canvas.x - x, canvas.y - y) + canvas.noise(3) * 0.5
            canvas.paint(colour * 1.1, ramp(radius * 1.4 - distance, 3) * 0.8)
            canvas.paint(core, ramp(radius * 0.8 - distance, 1.5))
