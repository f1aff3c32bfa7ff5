"""Scoring found pores against marked centres."""

from dataclasses import dataclass

import numpy as np

from woodlens.core import Array


@dataclass(frozen=True)
class Hits:
    hits: int = 0
    missed: int = 0
    false: int = 0

    def __add__(self, other: Hits) -> Hits:
        return Hits(self.hits + other.hits, self.missed + other.missed, self.false + other.false)

    @property
    def precision(self) -> float:
        return self.hits / max(self.hits + self.false, 1)

    @property
    def recall(self) -> float:
        return self.hits / max(self.hits + self.missed, 1)

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(2 * self.hits + self.missed + self.false, 1)


def centres_of(pores: Array) -> Array:
    """Each numbered pore's x and y, as shares of the picture's width and height."""
    rows, columns = np.nonzero(pores)
    owner = pores[rows, columns] - 1
    sums = np.column_stack([np.bincount(owner, places + 0.5) for places in (columns, rows)])
    return sums / np.bincount(owner)[:, None] / pores.shape[::-1]


def count_hits(pores: Array, marks: Array, within: tuple[float, float, float, float] = (0, 0, 1, 1)) -> Hits:
    """A hit is a mark inside a found pore, one to one. `marks` and the box `within` are as `centres_of` gives them.

    Marks outside the box can excuse a pore, but count as neither hit nor miss.
    """

    def inside(points: Array) -> Array:
        return np.asarray(((points >= within[:2]) & (points <= within[2:])).all(axis=1))

    columns, rows = (marks * pores.shape[::-1]).astype(int).T
    under = pores[rows, columns]
    hits = len(set(under[inside(marks)].tolist()) - {0})
    found = np.flatnonzero(inside(centres_of(pores))) + 1
    return Hits(hits, int(inside(marks).sum()) - hits, len(set(found.tolist()) - set(under.tolist())))
