"""The size of a pixel."""

import math
from typing import Literal, NamedTuple

from woodlens.core.errors import UsageError

Axis = Literal["x", "y"]


class Scale(NamedTuple):
    """Millimetres a pixel along a picture's x and y axes. They need not be equal."""

    x_mm: float
    y_mm: float


ScaleLike = float | tuple[float, float] | str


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
