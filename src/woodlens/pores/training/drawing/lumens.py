"""What is seen inside a vessel: darkness, its far wall, tyloses, gum, or sanding dust."""

import math

import numpy as np

from woodlens.core import Array
from woodlens.pores.training.drawing.canvas import Canvas, ramp
from woodlens.pores.training.drawing.layout import Vessels

# The kinds, in the order that their ranges are given below: open, shallow, plugged, with tyloses, and full of dust.
_USUAL_MIX = np.array([1.0, 0.55, 0.35, 0.7, 0.55])
# Sanding fills nearly every vessel of some woods, and others are nearly all choked with dark, glinting tyloses.
_SANDED_MIX = np.array([0.15, 0.15, 0.1, 1.5, 3.0])
_CHOKED_MIX = np.array([0.3, 1.0, 0.1, 3.0, 0.1])


def paint_lumens(canvas: Canvas, vessels: Vessels, fibre: Array, pale: Array) -> None:
    rng, count = canvas.layout, len(vessels.radii)
    sanded, choked = canvas.chance(0.27), canvas.chance(0.18)
    mix = _SANDED_MIX if sanded else _CHOKED_MIX if choked else _USUAL_MIX
    kinds = rng.choice(len(mix), count, p=canvas.style.dirichlet(mix))
    diameter = 2 * float(vessels.radii[0])

    def each(*ranges: tuple[float, float]) -> Array:
        """A map of one random value a vessel, from the range given for its kind."""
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
