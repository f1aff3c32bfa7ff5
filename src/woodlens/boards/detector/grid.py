"""What the detector's network takes and gives. Training and inspection both follow this file.

The input is a board running down the picture, levelled so that its wood is mid grey. The output is a grid of cells,
each with the channels below.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from woodlens.core import Picture, Scale

ARCHITECTURE = "woodlens-resnet-3"
# The same without area kinds, as model files of the first release have it.
ARCHITECTURES = (ARCHITECTURE, "woodlens-resnet-2")
# Finer across the board (x) than along it (y), because cracks are thin that way.
WORKING_SCALE = Scale(0.343, 0.686)
CELL_COLUMNS, CELL_ROWS = 8, 4
# The input's sides are multiples of the coarsest level's stride.
COLUMN_STEP, ROW_STEP = 32, 16
PACKED_COLUMNS = 4
NEUTRAL = 128

# The logit that a defect is centred here.
HEAT = 0
# log(1 + distance in cells) from the cell's centre to the box's left, top, right and bottom.
BOX = slice(1, 5)
# Logits that each of the cell's 2 x 2 quarters lies on a defect, row by row.
MASK = slice(5, 9)
MASK_SPLIT = 2
# The logit that the cell lies in a defect that is found by its area, such as wane, rot or an unknown mark.
ANOMALY = 9
# The channels from here on depend on the model's kinds: see `Channels`.
FIRST_KIND = 10

_SAMPLES_A_SIDE = 32

WoodColour = tuple[float, float, float]


class Channels(NamedTuple):
    """A model's kinds, and where their logits lie.

    Objects, such as knots and holes, are found by their centres and boxes. Areas, such as wane and rot, have no
    useful centre, and are found cell by cell. A model without area kinds calls every area `unknown`.
    """

    object_kinds: tuple[str, ...]
    area_kinds: tuple[str, ...] = ()

    @classmethod
    def of(cls, kinds: Sequence[str], settings: Mapping[str, Any]) -> Self:
        area_kinds = tuple(settings.get("area_kinds", ()))
        return cls(tuple(kind for kind in kinds if kind not in area_kinds), area_kinds)

    @property
    def objects(self) -> slice:
        return slice(FIRST_KIND, FIRST_KIND + len(self.object_kinds))

    @property
    def crack(self) -> int:
        """The logit that a crack runs through the cell. Only a model with area kinds has it."""
        return self.objects.stop

    @property
    def areas(self) -> slice:
        return slice(self.crack + 1, self.crack + 1 + len(self.area_kinds))

    @property
    def total(self) -> int:
        return self.areas.stop if self.area_kinds else self.objects.stop


def wood_colour(picture: Picture) -> WoodColour:
    """The median colour of a straightened board, leaving out the black around it."""
    rows, columns = picture.shape[:2]
    samples = picture[:: max(rows // _SAMPLES_A_SIDE, 1), :: max(columns // _SAMPLES_A_SIDE, 1)].reshape(-1, 3)
    brightness = samples @ np.ones(3, np.float32)
    wood = samples[brightness >= brightness.mean() / 2]
    red, green, blue = np.sort(wood, axis=0, kind="stable")[len(wood) // 2].tolist()
    return red, green, blue


def level(picture: Picture, colour: WoodColour) -> Picture:
    """Divide by the wood's colour, which takes out the lamp's strength and tint."""
    gains = [NEUTRAL / max(channel, 8.0) for channel in colour]
    return cv2.transform(picture, np.diag(gains).astype(np.float32))
