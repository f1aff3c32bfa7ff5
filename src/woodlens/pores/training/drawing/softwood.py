"""Softwood, which has no pores: under a lens its rows of tracheids, and from afar its rings and saw marks."""

import math

import numpy as np

from woodlens.core import Array
from woodlens.pores.training.drawing.canvas import Canvas, ramp


def draw(canvas: Canvas) -> None:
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
    """They look much like pores, but are few and keep to the later part of a ring."""
    if not canvas.chance(0.6):
        return
    radius, core = canvas.between(2.5, 8), canvas.tint(colour, canvas.between(0.35, 1.1))
    for x, y in canvas.layout.integers(0, canvas.side, (canvas.side**2 // 6000, 2)).tolist():
        if phase[y, x] > 0.5:
            distance = np.hypot(canvas.x - x, canvas.y - y) + canvas.noise(3) * 0.5
            canvas.paint(colour * 1.1, ramp(radius * 1.4 - distance, 3) * 0.8)
            canvas.paint(core, ramp(radius * 0.8 - distance, 1.5))
