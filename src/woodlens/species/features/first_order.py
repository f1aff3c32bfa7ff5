"""Statistics of a window's histogram (Gonzalez and Woods, Digital Image Processing)."""

import cv2
import numpy as np

from woodlens.core import Array, Picture
from woodlens.species.features.windows import WindowFeature

NAMES = ("mean", "deviation", "smoothness", "third_moment", "uniformity", "entropy")


def first_order(window: Array) -> Array:
    """The six statistics in `NAMES`, of 8-bit grey levels. Entropy is in bits.

    >>> first_order(np.array([[0, 255]], np.uint8)).tolist()
    [127.5, 127.5, 0.2, 0.0, 0.5, 1.0]
    """
    shares = cv2.calcHist([window], [0], None, [256], [0, 256]).ravel().astype(float) / window.size
    levels = np.arange(256)
    mean = shares @ levels
    variance, third_moment = (shares @ (levels - mean) ** power for power in (2, 3))
    present = shares[shares > 0]
    # Without the division by 255², smoothness would be nearly 1 for every texture.
    smoothness = variance / (variance + 255**2)
    return np.array(
        [mean, variance**0.5, smoothness, third_moment / 255**2, shares @ shares, present @ -np.log2(present)]
    )


class FirstOrder(WindowFeature):
    def extract(self, picture: Picture) -> Array:
        return np.array([first_order(window) for window in self.windows(self.brightness(picture))])

    def column_names(self, count: int) -> list[str]:
        return list(NAMES)


FEATURE = FirstOrder
