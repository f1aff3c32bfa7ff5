"""Drawn end grain with exact pore masks. The shipped pore model has seen nothing else."""

import numpy as np

from woodlens.core import Array, Picture
from woodlens.pores.training.drawing import hardwood, softwood, surface
from woodlens.pores.training.drawing.canvas import Canvas

SIDE = 192
SOFTWOOD_SHARE = 0.13


def draw_end_grain(
    species: int, specimen: int = 0, *, side: int = SIDE, porous: bool | None = None
) -> tuple[Picture, Array]:
    """A square picture, and its pores numbered from 1.

    `species` seeds the anatomy, colour and camera; `specimen` seeds where each thing lies.
    """
    canvas = Canvas(side, np.random.default_rng([species, 0]), np.random.default_rng([species, specimen, 1]))
    drawn_porous = not canvas.chance(SOFTWOOD_SHARE)
    if drawn_porous if porous is None else porous:
        pores = hardwood.draw(canvas)
    else:
        softwood.draw(canvas)
        pores = np.zeros((side, side), np.int32)
    surface.wear(canvas)
    pores[surface.cover(canvas)] = 0
    return surface.photograph(canvas), pores
