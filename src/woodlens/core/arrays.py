"""Names for the array types in signatures."""

from typing import Any

from numpy.typing import NDArray

# Height x width x 3, uint8, in RGB order.
Picture = NDArray[Any]
Array = NDArray[Any]
