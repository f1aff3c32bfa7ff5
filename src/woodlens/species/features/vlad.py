"""VLAD: many local descriptors summed into one vector, by how they differ from their nearest centres."""

import numpy as np

from woodlens.core import Array


def vlad(descriptors: Array, centres: Array) -> Array:
    """The sums of residuals, one for each centre, with square-root and then L2 normalisation."""
    nearest = (descriptors @ centres.T - (centres * centres).sum(axis=1) / 2).argmax(axis=1)
    members = np.zeros((len(centres), len(descriptors)), descriptors.dtype)
    members[nearest, np.arange(len(descriptors))] = 1
    sums = (members @ (descriptors - centres[nearest])).ravel()
    rooted = np.sign(sums) * np.sqrt(abs(sums))
    return rooted / (np.linalg.norm(rooted) or 1)
