"""Whether a photo was taken at the magnification of the training photos."""

from dataclasses import dataclass

import numpy as np

from woodlens.core import Array
from woodlens.io import PictureSource, read_photo
from woodlens.species.features import framing

# Pores are sought at this size, in training and in use.
PORE_SIDE = 512
_SCALE_RATIO, _SIDE_RATIO = 1.15, 1.25
# Specimens of one species differ by up to about a third in their pores' diameter.
_PORE_OCTAVES = 0.5


@dataclass(frozen=True)
class Magnification:
    # Millimetres a pixel, if it was given in training.
    scale_mm: float | None
    # The least and the greatest shorter side of the training photos, in pixels.
    sides: tuple[int, int]
    # Classes x 2: the limits of `framing.coarseness`. NaN where a class has no photo.
    coarseness: Array
    # A class's usual `framing.pore_octave`. NaN where it has none.
    pore_octaves: Array

    def doubt(self, photo: PictureSource, label: int, scale_mm: float | None) -> str | None:
        """Why the photo seems to be at another magnification than those of the class, if it does."""
        if scale_mm and self.scale_mm and abs(np.log(scale_mm / self.scale_mm)) > np.log(_SCALE_RATIO):
            return f"it has {scale_mm:g} mm a pixel, and the model was taught at {self.scale_mm:g}"
        read = read_photo(photo, least_side=framing.SIDE)
        if not self.sides[0] / _SIDE_RATIO <= min(read.size) <= self.sides[1] * _SIDE_RATIO:
            taught = " to ".join(map(str, sorted(set(self.sides))))
            return f"its shorter side has {min(read.size)} pixels, and those of the training photos {taught}"
        if not np.isnan(self.pore_octaves[label]):
            excess = framing.pore_octave(read_photo(photo, least_side=PORE_SIDE).pixels) - self.pore_octaves[label]
            if abs(excess) > _PORE_OCTAVES:
                return f"its pores are {2**excess:.1f} times the size of those of the species that it is most like"
        low, high = self.coarseness[label]
        if (own := framing.coarseness(read.pixels)) < low or own > high:
            return f"its grain is {'finer' if own < low else 'coarser'} than that of the species that it is most like"
        return None
