"""Overlapping windows from the middle of a photo's brightness, as in Bressane's thesis."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from pydantic import PositiveInt

from woodlens.core import Array, Picture
from woodlens.species.features.base import Feature


def central_square(values: Array, side: int) -> Array:
    """Where the picture is smaller than `side`, all of it is kept."""
    top, left = (max(length - side, 0) // 2 for length in values.shape[:2])
    return values[top : top + side, left : left + side]


@dataclass(frozen=True, kw_only=True, eq=False)
class WindowFeature(Feature):
    centre_px: PositiveInt = 1024
    window_px: PositiveInt = 512
    step_px: PositiveInt = 128

    def brightness(self, picture: Picture) -> Array:
        """The V channel of HSV, within the central square."""
        return reduce(np.maximum, np.moveaxis(central_square(picture, self.centre_px), 2, 0))

    def windows(self, values: Array) -> list[Array]:
        """Windows over the last two axes, centred as a set. One that doesn't fit is cut down to the picture."""
        spare = (max(length - self.window_px, 0) for length in values.shape[-2:])
        tops, lefts = (range(room % self.step_px // 2, room + 1, self.step_px) for room in spare)
        return [values[..., top : top + self.window_px, left : left + self.window_px] for top in tops for left in lefts]
