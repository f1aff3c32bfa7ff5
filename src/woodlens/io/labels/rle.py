"""COCO's run-length masks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from woodlens.core import Array
from woodlens.io.images import MAX_PIXELS


def decode_rle(rle: dict[str, Any]) -> Array:
    """Runs go down the columns and start with background.

    >>> decode_rle({"size": [2, 2], "counts": [1, 2, 1]}).tolist()
    [[0, 1], [1, 0]]
    """
    height, width = map(int, rle["size"])
    runs = list(_unpacked(rle["counts"])) if isinstance(rle["counts"], str) else rle["counts"]
    if sum(runs) != height * width or height * width > MAX_PIXELS:
        raise ValueError("a run-length mask does not add up to its size")
    return np.repeat((np.arange(len(runs)) % 2).astype(np.uint8), runs).reshape(width, height).T


def _unpacked(text: str) -> Iterator[int]:
    """Five bits a character, lowest first. From the fourth on, a run is a difference from the last but one."""
    runs: list[int] = []
    value = shift = 0
    for code in (ord(character) - 48 for character in text):
        value |= (code & 31) << shift
        shift += 5
        if not code & 32:
            value -= (1 << shift) if code & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            yield runs[-1]
            value = shift = 0
