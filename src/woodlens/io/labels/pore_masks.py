"""Photos of end grain with their pores masked: `images/NAME.jpg` beside `masks/NAME.png`."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.core import Array, InputError, Picture
from woodlens.io.images import read_picture
from woodlens.io.labels.masks import read_mask

# No wood has more of its area in pores.
_MOST_SHARE = 0.65


class MaskedPhoto(NamedTuple):
    path: Path
    picture: Picture
    # Each pore's pixels hold its number, from 1.
    pores: Array


def read_masked_photo(path: Path, mask_path: Path | None) -> MaskedPhoto:
    """A mask is 0 on wood. Pores that touch stay apart if their values differ."""
    if mask_path is None:
        raise InputError(path, "it has no mask: add one of the same name, all black for a wood without pores")
    picture, mask = read_picture(path), read_mask(mask_path).astype(np.int64)
    if mask.shape != picture.shape[:2]:
        sizes = ["{1} x {0}".format(*shape) for shape in (mask.shape, picture.shape)]
        raise InputError(mask_path, f"the mask is {sizes[0]} and its photo {sizes[1]}: save both at one size")
    # White on black, whose other greys are a soft brush's or a JPEG's.
    if mask.max() == 255 and 2 * np.count_nonzero(mask > 230) > np.count_nonzero(mask > 25):
        mask = (mask > 127).astype(np.int64)
    if (share := np.count_nonzero(mask) / mask.size) > _MOST_SHARE:
        raise InputError(mask_path, f"it marks {share:.0%} of the photo as pores: make the wood black (0)")
    regions = cv2.connectedComponents((mask > 0).view(np.uint8), connectivity=4)[1]
    pores = np.zeros(mask.shape, np.int32)
    pores[mask > 0] = np.unique((regions * (mask.max() + 1) + mask)[mask > 0], return_inverse=True)[1] + 1
    return MaskedPhoto(path, picture, pores)
