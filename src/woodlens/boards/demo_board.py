"""A drawn softwood board, for the demo and the tests. Nothing in it comes from a photograph."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.core import Array, Picture

_EARLYWOOD, _LATEWOOD = np.array([226, 197, 143], np.float32), np.array([186, 141, 88], np.float32)
_LIVE, _DEAD, _BLACK = (158, 108, 62), (104, 66, 38), (38, 27, 19)
_STREAKS = {"crack": (52, 36, 24), "resin": (168, 100, 36), "pith": (104, 64, 38)}
BELT = (18, 22, 22)


class Flaw(NamedTuple):
    """A knot, crack, resin pocket or pith: its middle and its size, in millimetres."""

    kind: str
    along_mm: float
    across_mm: float
    length_mm: float
    width_mm: float


DEMO_PIXEL_MM = 0.4
DEMO_FLAWS = (
    Flaw("crack", 95, 88, 150, 1.0),
    Flaw("live_knot", 330, 44, 19, 22),
    Flaw("dead_knot", 375, 112, 11, 12),
    Flaw("dead_knot", 1345, 100, 20, 22),
    Flaw("resin", 1440, 40, 48, 4),
    Flaw("live_knot", 2120, 76, 16, 18),
    Flaw("live_knot", 2175, 24, 11, 13),
)


def draw_wood(length_mm: float, width_mm: float, flaws: Sequence[Flaw], *, pixel_mm: float, seed: int = 0) -> Picture:
    """A board that fills the picture and runs down it."""
    rng = np.random.default_rng(seed)
    shape = (round(length_mm / pixel_mm), round(width_mm / pixel_mm))

    def noise(along_mm: float, across_mm: float) -> Array:
        coarse = rng.standard_normal((int(length_mm / along_mm) + 3, int(width_mm / across_mm) + 3), np.float32)
        return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)

    along, across = (np.indices(shape, np.float32) + 0.5) * pixel_mm
    # The face cuts the trunk's growth rings, which bulge round every branch.
    depth = 34 + 3.5 * noise(420, 400) + 0.5 * noise(70, 30)
    radius = np.hypot(across - 0.52 * width_mm + 2.5 * noise(500, 400), depth) + 0.07 * noise(14, 2.5)
    knots = [flaw for flaw in flaws if flaw.kind not in _STREAKS]
    for knot in knots:
        near = _near(knot, 9, pixel_mm)
        distance = np.hypot(
            (along[near] - knot.along_mm) / (1.9 * knot.length_mm), (across[near] - knot.across_mm) / knot.width_mm
        )
        radius[near] -= 0.42 * knot.width_mm * np.exp(-1.5 * distance)
    years = radius / 3.1 + 0.5 * np.sin(radius / 4.3)
    season = years % 1
    latewood = np.minimum(season**3.2 * 1.5, (1 - season) * 9).clip(0, 1) * (0.72 + 0.2 * np.sin(np.floor(years) * 2.4))
    picture = _EARLYWOOD + latewood[..., None] * (_LATEWOOD - _EARLYWOOD)

    ragged, mottle = noise(3, 3), noise(1.2, 1.2)
    for flaw in flaws:
        near = _near(flaw, 3, pixel_mm)
        offsets = (along[near] - flaw.along_mm, across[near] - flaw.across_mm)
        paint = _paint_streak if flaw.kind in _STREAKS else _paint_knot
        paint(picture[near], flaw, offsets, ragged[near], mottle[near])
    fibres = 0.016 * noise(9, 0.6) + 0.011 * noise(0.9, 0.7) + 0.006 * noise(1.5, 30) + 0.022 * noise(260, 45)
    return (picture * (1 + fibres[..., None])).clip(0, 255).astype(np.uint8)


def on_belt(wood: Picture, margin_px: int, *, seed: int = 0) -> Picture:
    rows, columns = (side + 2 * margin_px for side in wood.shape[:2])
    picture = np.random.default_rng(seed).integers(0, 5, (rows, columns, 1), np.uint8) + np.array(BELT, np.uint8)
    picture[margin_px:-margin_px, margin_px:-margin_px] = wood
    return picture


def _near(flaw: Flaw, lengths: float, pixel_mm: float) -> slice:
    reach = lengths * flaw.length_mm
    return slice(max(int((flaw.along_mm - reach) / pixel_mm), 0), int((flaw.along_mm + reach) / pixel_mm))


def _blend(picture: Array, colour: Sequence[float] | Array, share: Array) -> None:
    picture += share.clip(0, 1)[..., None] * (np.asarray(colour, np.float32) - picture)


def _paint_knot(picture: Array, knot: Flaw, offsets: tuple[Array, Array], ragged: Array, mottle: Array) -> None:
    radius = np.hypot(2 * offsets[0] / knot.length_mm, 2 * offsets[1] / knot.width_mm) * (1 + 0.025 * ragged)
    is_dead = knot.kind == "dead_knot"
    _blend(picture, _LATEWOOD, 0.65 * np.exp(-((radius / 1.6) ** 2)))
    rings = 1 + 0.07 * np.sin(radius * knot.width_mm * 1.7) + 0.05 * mottle - 0.35 * np.exp(-((radius / 0.16) ** 2))
    _blend(picture, rings[..., None] * (_DEAD if is_dead else _LIVE), (1 - radius) * (14 if is_dead else 5))
    if is_dead:
        _blend(picture, _BLACK, np.exp(-(((radius - 0.9) / 0.09) ** 2)) * (1 + 0.2 * ragged))


def _paint_streak(picture: Array, flaw: Flaw, offsets: tuple[Array, Array], ragged: Array, mottle: Array) -> None:
    half_width = flaw.width_mm / 2 * np.sqrt((1 - (2 * offsets[0] / flaw.length_mm) ** 2).clip(0))
    distance = np.abs(offsets[1] + 0.012 * offsets[0] + 0.12 * ragged)
    _blend(
        picture,
        _STREAKS[flaw.kind],
        ((half_width - distance) * 2 + 0.5).clip(0, 1) * (half_width > 0) * (0.9 + 0.1 * mottle),
    )


def demo_picture() -> Picture:
    """A drawn board of 2,400 x 145 mm on a dark belt, at 0.4 mm a pixel, to try woodlens on.

    >>> demo_picture().shape
    (6080, 442, 3)
    """
    return on_belt(draw_wood(2400, 145, DEMO_FLAWS, pixel_mm=DEMO_PIXEL_MM), 40)
