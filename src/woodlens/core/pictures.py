"""The array types in signatures, the size of a pixel, and the small operations on pictures that every job uses."""

import math
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from woodlens.core.errors import UsageError

# A picture is height x width x 3 values of uint8, in RGB order.
Picture = NDArray[Any]
Array = NDArray[Any]
Axis = Literal["x", "y"]
ScaleLike = float | tuple[float, float] | str


class Scale(NamedTuple):
    """The millimetres a pixel along a picture's x and y axes. They need not be equal."""

    x_mm: float
    y_mm: float


def parse_scale(value: ScaleLike) -> Scale:
    """Read one number for square pixels, or two for x and y.

    >>> parse_scale("0.275,0.686")
    Scale(x_mm=0.275, y_mm=0.686)
    >>> parse_scale(0.41)
    Scale(x_mm=0.41, y_mm=0.41)
    """
    parts = value.split(",") if isinstance(value, str) else value if isinstance(value, tuple | list) else [value]
    try:
        sizes = [float(part) for part in parts]
    except TypeError, ValueError:
        sizes = []
    if len(sizes) not in (1, 2) or not all(math.isfinite(size) and size > 0 for size in sizes):
        raise UsageError(
            f'the scale is "{value}": give millimetres a pixel above zero, with a decimal point, '
            "as 0.41 or as x,y like 0.06,0.15"
        )
    return Scale(sizes[0], sizes[-1])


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


def sharpness(grey: Picture, mask: Array | None = None) -> float:
    """The strength of the finest detail, divided by that of detail three times coarser so that contrast cancels out."""
    values, counted = grey.astype(np.float32), None if mask is None else mask.astype(np.uint8)
    fine, coarse = cv2.GaussianBlur(values, (5, 5), 1), cv2.GaussianBlur(values, (13, 13), 3)
    floor = 1e-3 * (values.size if counted is None else cv2.countNonZero(counted)) ** 0.5
    return cv2.norm(values, fine, mask=counted) / (cv2.norm(fine, coarse, mask=counted) + floor)


def _halved(picture: Picture) -> Picture:
    rows, columns = len(picture) // 2, picture.shape[1] // 2
    return cv2.resize(picture[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
