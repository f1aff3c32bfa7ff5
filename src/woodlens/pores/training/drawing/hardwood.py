"""A hardwood's tissues: fibres, growth rings, parenchyma and rays, with the vessels among them."""

import cv2
import numpy as np

from woodlens.core import Array
from woodlens.pores.training.drawing.canvas import Canvas, ramp
from woodlens.pores.training.drawing.layout import Vessels, place_vessels
from woodlens.pores.training.drawing.lumens import paint_lumens

# Tangential diameters, in pixels, that the network learns.
DIAMETERS = (5.5, 33.0)


def draw(canvas: Canvas) -> Array:
    """Paint the wood and return its numbered pores."""
    diameter = (canvas.log_between(*DIAMETERS) * canvas.log_between(*DIAMETERS) ** 0.3) ** (1 / 1.3)
    red, warmth = canvas.between(0.22, 0.72), canvas.between(0.05, 0.5)
    fibre = np.array([red, red * (1 - warmth), red * (1 - warmth) ** canvas.between(1.1, 2.2)], np.float32)
    pale = canvas.tint(fibre * [1, 1 + warmth * 0.1, 1], 1 + canvas.between(0.2, 0.8) * (0.98 / red - 1) ** 0.85)
    canvas.pixels[:] = fibre
    canvas.tangential += canvas.noise(150, 110) * canvas.between(0, 2.5)
    canvas.radial += canvas.noise(90, 200) * canvas.between(0, 5)

    earlywood = _rings(canvas, diameter, pale) if canvas.chance(0.35) else None
    vessels = place_vessels(canvas, diameter, earlywood if canvas.chance(0.45) else None)
    _part_round(canvas, vessels, diameter)
    canvas.shade(1 + canvas.noise(canvas.between(1.2, 3), canvas.log_between(6, 90)) * canvas.between(0, 0.33) ** 2)
    _bands(canvas, diameter, pale)
    _halos(canvas, vessels, diameter, pale)
    _rays(canvas, diameter, canvas.tint(pale, canvas.between(0.8, 1.08)) if canvas.chance(0.93) else fibre * 0.8)
    canvas.shade(1 + canvas.noise(canvas.between(1, 2.2)) * canvas.log_between(0.02, 0.14))
    if canvas.chance(0.2):
        # Scattered parenchyma cells, or fibres wide enough to see.
        specks = canvas.noise(canvas.between(1.6, 3.2)) + 0.3 * canvas.noise(diameter) - canvas.between(0, 1.3)
        canvas.paint(pale, ramp(specks) * canvas.between(0.4, 1))
    paint_lumens(canvas, vessels, fibre, pale)
    return np.where(vessels.depth > 0, vessels.owner, 0)


def _rings(canvas: Canvas, diameter: float, pale: Array) -> Array:
    """Paint growth rings, and return how early in its ring each pixel grew, from 1 to 0."""
    width = diameter * canvas.between(5, 16)
    phase = (canvas.radial / width + canvas.layout.random()) % 1
    earlywood = ramp(canvas.between(0.2, 0.5) - phase, canvas.between(0.1, 0.7))
    canvas.shade(1 - phase * canvas.between(0, 0.3))
    canvas.paint(pale, earlywood * canvas.between(0, 0.9))
    canvas.paint(pale * (1 if canvas.chance(0.6) else 0.5), ramp(canvas.between(0.5, 2.5) - phase * width))
    return earlywood


def _part_round(canvas: Canvas, vessels: Vessels, diameter: float) -> None:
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
