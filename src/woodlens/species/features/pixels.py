"""The photo itself at 32 x 32, for the cross-layer CNN."""

from woodlens.core import Array, Picture, resize
from woodlens.species.features.base import Feature

SIDE = 32


class Pixels(Feature):
    def extract(self, picture: Picture) -> Array:
        return resize(picture, SIDE, SIDE).reshape(1, -1)


FEATURE = Pixels
