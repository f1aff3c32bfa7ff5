"""The array types in signatures, and the small operations on pictures that every job uses."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

# Height x width x 3, uint8, in RGB order.
Picture = NDArray[Any]
Array = NDArray[Any]


def median(values: Array) -> Array:
    """The upper median along the first axis. On a few hundred values, `numpy.median` spends ten times as long."""
    return np.sort(values, axis=0)[len(values) // 2]


def resize(picture: Picture, width: int, height: int) -> Picture:
    """Resize to any size. OpenCV's area filter is ten times quicker for halving than for other ratios."""
    across, down = picture.shape[1] / width, len(picture) / height
    if min(across, down) >= 3:
        # Every other row is enough when four or more make one of the result's.
        half = _halved(picture[::2] if down >= 4 else picture)
        is_near = half.shape[1] <= 3 * width and len(half) <= 2 * height
        return cv2.resize(half, (width, height)) if is_near else resize(half, width, height)
    if max(across, down) <= 1.5:
        return cv2.resize(picture, (width, height))
    if max(across, down) > 5:
        return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
    return _halved(cv2.resize(picture, (2 * width, 2 * height)))


def _halved(picture: Picture) -> Picture:
    rows, columns = len(picture) // 2, picture.shape[1] // 2
    return cv2.resize(picture[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)


def sharpness(grey: Picture, mask: Array | None = None) -> float:
    """The strength of the finest detail over that of detail three times coarser, so that contrast does not count."""
    values, counted = grey.astype(np.float32), None if mask is None else mask.astype(np.uint8)
    fine, coarse = cv2.GaussianBlur(values, (5, 5), 1), cv2.GaussianBlur(values, (13, 13), 3)
    floor = 1e-3 * (values.size if counted is None else cv2.countNonZero(counted)) ** 0.5
    return cv2.norm(values, fine, mask=counted) / (cv2.norm(fine, coarse, mask=counted) + floor)
