"""A picture being drawn, with the wood's own coordinates and the noise that every tissue is made from."""

import math
from functools import cache

import cv2
import numpy as np

from woodlens.core import Array

_TILE = 512
# Pixels of the noise tile to one grain.
_GRAIN = 3.0


@cache
def _noise_tile() -> Array:
    white = np.random.default_rng(0).standard_normal((_TILE, _TILE), np.float32)
    smooth = cv2.GaussianBlur(white, (0, 0), _GRAIN / 2.5)
    return smooth / smooth.std()


def ramp(values: Array, softness: float | Array = 1.0) -> Array:
    """0 well below zero and 1 well above it, with an edge `softness` wide."""
    return np.clip(values / softness + 0.5, 0, 1)


class Canvas:
    """`style` makes the choices that a species shares, and `layout` those of one specimen."""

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
        """A lighter or darker relative of a colour."""
        return (colour * gain * np.exp(self.style.normal(0, spread, 3))).astype(np.float32)

    def paint(self, colour: Array, opacity: Array) -> None:
        self.pixels += (colour - self.pixels) * opacity[..., None]

    def shade(self, gain: Array) -> None:
        self.pixels *= np.maximum(gain, 0.05)[..., None]
