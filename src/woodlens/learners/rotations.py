"""Rotations of a loading matrix (features x components) towards a simple structure."""

import numpy as np

from woodlens.core.arrays import Array

_MOST_ITERATIONS = 500
_PROMAX_POWER = 4


def varimax(loadings: Array) -> Array:
    """The orthogonal rotation that maximises the variance of the squared loadings (Kaiser, 1958)."""
    rotated, reached = loadings.astype(float), 0.0
    for _ in range(_MOST_ITERATIONS):
        left, singular, right = np.linalg.svd(loadings.T @ (rotated**3 - rotated * (rotated**2).mean(axis=0)))
        rotated = loadings @ left @ right
        if singular.sum() <= reached * (1 + 1e-9):
            break
        reached = singular.sum()
    return rotated


def promax(loadings: Array) -> Array:
    """The oblique pattern nearest to a power of the varimax loadings (Hendrickson and White, 1964)."""
    orthogonal = varimax(loadings)
    target = orthogonal * abs(orthogonal) ** (_PROMAX_POWER - 1)
    transform = np.linalg.lstsq(orthogonal, target / abs(target).max(axis=0))[0]
    # Scaled so that every component has unit variance.
    return orthogonal @ (transform * np.linalg.norm(np.linalg.pinv(transform), axis=1))
