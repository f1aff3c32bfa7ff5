"""The canvas that end grain is drawn on, and the flaws that preparing and photographing a specimen add to it."""

import math
from functools import cache

import cv2
import numpy as np

from woodlens.core import Array, Picture

_TILE = 512
# The width of one grain of noise, in pixels of the noise tile.
_GRAIN = 3.0


class Canvas:
    """A picture being drawn, with the wood's own coordinates and the noise that every tissue is made from.

    `style` makes the random choices that a species shares, and `layout` those of one specimen.
    """

    def __init__(self, side: int, style: np.random.Generator, layout: np.random.Generator) -> None:
        self.side, self.style, self.layout = side, style, layout
        self.y, self.x = np.mgrid[:side, :side].astype(np.float32)
        # Labs mostly line the rays up with an edge of the picture.
        self.angle = layout.normal(0, 0.1) if self.chance(0.3) else layout.uniform(0, 2 * math.pi)
        self.tangential = self.x * math.cos(self.angle) + self.y * math.sin(self.angle)
        self.radial = self.y * math.cos(self.angle) - self.x * math.sin(self.angle)
        self.pixels: Array = np.zeros((side, side, 3), np.float32)

    def chance(self, probability: float) -> bool:
        return self.style.random() < probability

    def between(self, low: float, high: float) -> float:
        return self.style.uniform(low, high)

    def log_between(self, low: float, high: float) -> float:
        return math.exp(self.between(math.log(low), math.log(high)))

    def noise(self, across: float, along: float | None = None) -> Array:
        """Unit noise whose grains are `across` pixels wide and `along` pixels long in the rays' direction."""
        if along is None:
            return self.noise_at(self.x / across, self.y / across)
        return self.noise_at(self.tangential / across, self.radial / along)

    def noise_at(self, u: Array, v: Array) -> Array:
        u0, v0 = self.layout.uniform(0, _TILE, 2).tolist()
        return cv2.remap(_noise_tile(), u * _GRAIN + u0, v * _GRAIN + v0, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    def lines(self, coordinate: Array, spacing: float, irregularity: float) -> tuple[Array, Array]:
        """Lines about `spacing` apart: each pixel's signed distance from the nearest, and that line's number."""
        low = float(coordinate.min()) - 3 * spacing
        count = int((float(coordinate.max()) - low) / spacing) + 5
        places = np.arange(count) + self.layout.random() + self.layout.uniform(-1, 1, count) * irregularity
        places = (low + spacing * np.sort(places)).astype(np.float32)
        nearest = np.searchsorted((places[1:] + places[:-1]) / 2, coordinate)
        return coordinate - places[nearest], nearest

    def tint(self, colour: Array, gain: float, spread: float = 0.04) -> Array:
        """A lighter or darker shade of a colour, with a slightly different hue."""
        return (colour * gain * np.exp(self.style.normal(0, spread, 3))).astype(np.float32)

    def paint(self, colour: Array, opacity: Array) -> None:
        self.pixels += (colour - self.pixels) * opacity[..., None]

    def shade(self, gain: Array) -> None:
        self.pixels *= np.maximum(gain, 0.05)[..., None]


def ramp(values: Array, softness: float | Array = 1.0) -> Array:
    """0 well below zero and 1 well above it, with an edge `softness` wide."""
    return np.clip(values / softness + 0.5, 0, 1)


def wear(canvas: Canvas) -> None:
    """Add frayed edges, sanding marks, scratches, dust and uneven light."""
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
        # Crystals and cut cells glitter in clumps. The network must not take them for pores with tyloses.
        clumps = ramp(canvas.noise(canvas.between(4, 10)) - canvas.between(0.8, 2), 1.5)
        canvas.shade(1 + clumps * (0.25 + ramp(canvas.noise(1.6) - 0.8)) * canvas.between(0.2, 0.7))
    if canvas.chance(0.45):
        canvas.shade(1 + canvas.noise(canvas.log_between(3, 25)) * canvas.between(0.02, 0.09))
    canvas.shade(np.exp(canvas.noise(canvas.log_between(45, 250)) * canvas.between(0.01, 0.15)))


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
    """Add a camera's blur, noise, sharpening, colour cast and JPEG compression."""
    pixels: Array = cv2.GaussianBlur(canvas.pixels, (0, 0), canvas.log_between(0.35, 0.9))
    if canvas.chance(0.15):
        out_of_focus = ramp(canvas.noise(200))[..., None]
        pixels += (cv2.GaussianBlur(pixels, (0, 0), canvas.between(1, 2.2)) - pixels) * out_of_focus
    pixels += (canvas.noise(1) * canvas.log_between(0.002, 0.02))[..., None]
    if canvas.chance(0.5):
        # Phones sharpen their pictures, which leaves a halo along every edge.
        pixels += (pixels - cv2.GaussianBlur(pixels, (0, 0), canvas.between(0.8, 2))) * canvas.between(0.3, 1.6)
    pixels *= canvas.tint(np.ones(3), canvas.between(0.8, 1.15), 0.035)
    picture = (pixels.clip(0, 1) * 255).astype(np.uint8)
    jpeg = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(canvas.between(55, 98))])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))


def _strokes(canvas: Canvas, count: int) -> Array:
    strokes = np.zeros((canvas.side, canvas.side), np.uint8)
    for _ in range(count):
        steps = canvas.layout.normal(0, 12, 2) + canvas.layout.normal(0, 3, (canvas.layout.integers(2, 14), 2))
        path = canvas.layout.uniform(0, canvas.side, 2) + steps.cumsum(axis=0)
        cv2.polylines(strokes, [path.astype(np.int32)], False, 255, int(canvas.layout.integers(1, 4)), cv2.LINE_AA)
    return strokes.astype(np.float32) / 255


@cache
def _noise_tile() -> Array:
    white = np.random.default_rng(0).standard_normal((_TILE, _TILE), np.float32)
    smooth = cv2.GaussianBlur(white, (0, 0), _GRAIN / 2.5)
    return smooth / smooth.std()
