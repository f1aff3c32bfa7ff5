"""Class masks: `images/NAME.jpg` beside `masks/NAME.png`, whose pixel values number the kinds."""

from collections.abc import Sequence

import cv2
import numpy as np

from woodlens.core.arrays import Array
from woodlens.core.labels import Region

# Smaller regions are specks left by the labelling tool.
MIN_PIXELS = 10


def mask_regions(mask: Array, kinds: Sequence[str]) -> tuple[Region, ...]:
    """One region for each 8-connected patch of one value. Value 1 is `kinds[0]`, and 0 is clear wood."""
    regions = []
    for value in np.flatnonzero(np.bincount(mask.ravel())[1:]) + 1:
        count, patches, stats, _ = cv2.connectedComponentsWithStats((mask == value).astype(np.uint8))
        for patch in range(1, count):
            x, y, width, height, area = stats[patch].tolist()
            if area >= MIN_PIXELS:
                outline = _outline(patches[y : y + height, x : x + width] == patch)
                regions.append(Region(kinds[value - 1], outline + np.array([x, y], np.float32)))
    return tuple(regions)


def _outline(patch: Array) -> Array:
    """Trace the pixels' outer corners, so that the outline's box is the patch's."""
    corners = cv2.dilate(np.pad(patch, (0, 1)).astype(np.uint8), np.ones((2, 2), np.uint8))
    contours, _ = cv2.findContours(corners, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return contours[0].reshape(-1, 2).astype(np.float32)
