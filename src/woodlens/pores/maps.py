"""What goes into a pore network and what comes out, shared by training and measuring."""

import cv2
import numpy as np

from woodlens.core import Array, Picture

# The output's channels, as logits. Cores keep touching pores apart; SegNet has only the first channel.
PORE, CORE = 0, 1
# A picture's sides must be multiples of this.
STRIDE = 32
# The diameter, in pixels, that pictures are resampled to give their pores.
WORKING_DIAMETER = 18.0
# Keeps the noise of a blank picture from being raised to the contrast of wood.
_LEAST_CONTRAST = 0.04


def levelled(picture: Picture, wood: Array | None = None) -> Array:
    """Floats without the lamp's colour and brightness, and of like contrast. `wood` masks what sets the levels."""
    mean, spread = cv2.meanStdDev(picture, mask=None if wood is None else wood.view(np.uint8))
    level = mean.ravel() + 8
    contrast = float((spread.ravel() / level).mean()) + _LEAST_CONTRAST
    gain = 1 / (level * contrast)
    return cv2.transform(picture.astype(np.float32), np.column_stack([np.diag(gain), -mean.ravel() * gain]))


def resized(picture: Array, zoom: float) -> Array:
    size = (max(round(picture.shape[1] * zoom), 1), max(round(picture.shape[0] * zoom), 1))
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
