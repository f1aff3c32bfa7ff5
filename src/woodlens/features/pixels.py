"""The photo itself at 32 x 32, for the cross-layer CNN."""

from woodlens.core.arrays import Array, Picture
from woodlens.core.resample import resize
from woodlens.features.base import Feature

SIDE = 32


class Pixels(Feature):
    def extract(self, picture: Picture) -> Array:
        return resize(picture, SIDE, SIDE).reshape(1, -1)


FEATURE = Pixels
