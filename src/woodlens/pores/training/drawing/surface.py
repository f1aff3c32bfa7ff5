"""What preparing and photographing a specimen adds: scratches, dust, a scale bar, blur, colour casts and JPEG."""

import math

import cv2
import numpy as np

from woodlens.core import Array, Picture
from woodlens.pores.training.drawing.canvas import Canvas, ramp


def wear(canvas: Canvas) -> None:
    rng, mean = canvas.layout, canvas.pixels.mean(axis=(0, 1))
    if canvas.chance(0.4):
        # A dull blade or coarse paper frays every edge.
        size, reach = canvas.between(1.8, 4), canvas.between(0.2, 0.8)
        x, y = (place + canvas.noise(size) * reach for place in (canvas.x, canvas.y))
        canvas.pixels = cv2.remap(canvas.pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    if canvas.chance(0.3):
        angle = rng.uniform(0, math.pi)
        across = canvas.x * math.cos(angle) + canvas.y * math.sin(angle)
        along = canvas.y * math.cos(angle) - canvas.x * math.sin(angle)
        sanding = canvas.noise_at(across / canvas.log_between(1.3, 7), along / canvas.between(20, 120))
        canvas.shade(1 + sanding * canvas.between(0.015, 0.08))
    for gain in (1.6, 0.4):
        if canvas.chance(0.18):
            canvas.paint(mean * gain, _strokes(canvas, int(rng.integers(1, 4))) * canvas.between(0.3, 0.9))
    if canvas.chance(0.4):
        dust = ramp(canvas.noise(canvas.between(1, 2.2)) + 0.4 * canvas.noise(30) - canvas.between(1.8, 3.3))
        canvas.paint(mean * 0.9 + 0.35, dust * canvas.between(0.3, 1))
    if canvas.chance(0.25):
        # Crystals and cut cells glitter in clumps, which are not the glints of tyloses.
        clumps = ramp(canvas.noise(canvas.between(4, 10)) - canvas.between(0.8, 2), 1.5)
        canvas.shade(1 + clumps * (0.25 + ramp(canvas.noise(1.6) - 0.8)) * canvas.between(0.2, 0.7))
    if canvas.chance(0.45):
        canvas.shade(1 + canvas.noise(canvas.log_between(3, 25)) * canvas.between(0.02, 0.09))
    canvas.shade(np.exp(canvas.noise(canvas.log_between(45, 250)) * canvas.between(0.01, 0.15)))


def _strokes(canvas: Canvas, count: int) -> Array:
    strokes = np.zeros((canvas.side, canvas.side), np.uint8)
    for _ in range(count):
        steps = canvas.layout.normal(0, 12, 2) + canvas.layout.normal(0, 3, (canvas.layout.integers(2, 14), 2))
        path = canvas.layout.uniform(0, canvas.side, 2) + steps.cumsum(axis=0)
        cv2.polylines(strokes, [path.astype(np.int32)], False, 255, int(canvas.layout.integers(1, 4)), cv2.LINE_AA)
    return strokes.astype(np.float32) / 255


def cover(canvas: Canvas) -> Array:
    """Now and then hide some of the wood behind a scale bar or the specimen's edge. Returns what is hidden."""
    rng, hidden = canvas.layout, np.zeros((canvas.side, canvas.side), bool)
    if canvas.chance(0.1):
        x, y = rng.integers(0, canvas.side - 40, 2).tolist()
        ink = np.zeros(hidden.shape, np.uint8)
        cv2.line(ink, (x, y + 22), (x + 90, y + 22), 255, int(rng.integers(1, 4)))
        text = f"{rng.choice([1, 2, 100, 500, 0.8, 600])} mm"
        cv2.putText(ink, text, (x, y + 16), cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.3, 0.8), 255, 1, cv2.LINE_AA)
        canvas.paint(np.full(3, rng.random() < 0.7, np.float32), ink.astype(np.float32) / 255)
    if canvas.chance(0.04):
        beyond = np.hypot(*(np.stack([canvas.x, canvas.y]) - rng.uniform(-60, 60, (2, 1, 1)))) - canvas.side
        canvas.paint(np.full(3, rng.choice([0.02, 0.1, 0.5, 0.95]), np.float32), ramp(beyond, rng.uniform(1, 12)))
        hidden = beyond > 0
    return hidden


def photograph(canvas: Canvas) -> Picture:
    pixels: Array = cv2.GaussianBlur(canvas.pixels, (0, 0), canvas.log_between(0.35, 0.9))
    if canvas.chance(0.15):
        out_of_focus = ramp(canvas.noise(200))[..., None]
        pixels += (cv2.GaussianBlur(pixels, (0, 0), canvas.between(1, 2.2)) - pixels) * out_of_focus
    pixels += (canvas.noise(1) * canvas.log_between(0.002, 0.02))[..., None]
    if canvas.chance(0.5):
        # Phones sharpen, which rings every edge.
        pixels += (pixels - cv2.GaussianBlur(pixels, (0, 0), canvas.between(0.8, 2))) * canvas.between(0.3, 1.6)
    pixels *= canvas.tint(np.ones(3), canvas.between(0.8, 1.15), 0.035)
    picture = (pixels.clip(0, 1) * 255).astype(np.uint8)
    jpeg = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(canvas.between(55, 98))])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))
