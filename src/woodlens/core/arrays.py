"""The array types in signatures, and a median for the small arrays of the per-frame path."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Height x width x 3, uint8, in RGB order.
Picture = NDArray[Any]
Array = NDArray[Any]


def median(values: Array) -> Array:
    """The upper median along the first axis. On a few hundred values, `numpy.median` spends ten times as long."""
    return np.sort(values, axis=0)[len(values) // 2]
