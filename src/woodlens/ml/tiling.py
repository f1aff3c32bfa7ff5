"""Cutting a large picture into overlapping tiles, so that a network's memory does not grow with the picture."""

import math
from itertools import pairwise
from typing import NamedTuple


class Tile(NamedTuple):
    """Pixels along one axis: those that the network is shown, and those among them whose output is kept."""

    shown: slice
    kept: slice

    @property
    def kept_in_tile(self) -> slice:
        return slice(self.kept.start - self.shown.start, self.kept.stop - self.shown.start)


def tiles(length: int, *, size: int, context: int, step: int = 1) -> list[Tile]:
    """The fewest tiles of at most `size` pixels whose kept parts cover `length` once.

    Each tile is shown `context` more pixels where it meets another. `size`, `context` and every tile's start are
    multiples of `step`, so that all tiles share the network's grid.

    >>> [(tile.shown.start, tile.shown.stop) for tile in tiles(400, size=320, context=48)]
    [(0, 248), (152, 400)]
    """
    inner_steps = math.ceil((length - 2 * context) / step)
    count = max(math.ceil(inner_steps * step / (size - 2 * context)), 1)
    bounds = [0, *(context + inner_steps * index // count * step for index in range(1, count)), length]
    return [
        Tile(slice(max(start - context, 0), min(stop + context, length)), slice(start, stop))
        for start, stop in pairwise(bounds)
    ]
