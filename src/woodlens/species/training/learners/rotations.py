"""Rotations of a loading matrix (features x components) towards a simple structure."""

from itertools import combinations

import numpy as np

from woodlens.core import Array

_MOST_SWEEPS = 50
_SETTLED_RADIANS = 1e-4
_PROMAX_POWER = 4


def varimax(loadings: Array) -> Array:
    """The orthogonal rotation that maximises the variance of the squared loadings (Kaiser, 1958).

    It turns one pair of components at a time. The usual iteration by SVD can swing between two states for ever.
    """
    rotated = loadings.T.astype(float, order="C")
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for first, second in combinations(rotated, 2):
            plane = first + 1j * second
            squares = plane * plane
            angle = np.angle(squares @ squares - squares.sum() ** 2 / len(plane)) / 4
            plane *= np.exp(-1j * angle)
            first[:], second[:] = plane.real, plane.imag
            largest = max(largest, abs(angle))
        if largest < _SETTLED_RADIANS:
            break
    return rotated.T


def promax(loadings: Array) -> Array:
    """The oblique pattern nearest to a power of the varimax loadings (Hendrickson and White, 1964)."""
    orthogonal = varimax(loadings)
    target = orthogonal * abs(orthogonal) ** (_PROMAX_POWER - 1)
    transform = np.linalg.lstsq(orthogonal, target / abs(target).max(axis=0))[0]
    # Scaled so that every component has unit variance.
    return orthogonal @ (transform * np.linalg.norm(np.linalg.pinv(transform), axis=1))
