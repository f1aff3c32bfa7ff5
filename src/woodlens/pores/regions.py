"""From a network's logits to numbered pores, with the paper's clean-up."""

import cv2
import numpy as np

from woodlens.core import Array
from woodlens.pores.maps import CORE, PORE

# On drawn wood, about half of the marks under this share of a typical pore's area and this mean logit are false.
_SPECK_SHARE, _DOUBTFUL_LOGIT = 0.25, 0.7


def number_pores(logits: Array, *, least_area: float, erosion: float = 0) -> Array:
    """Each pore's pixels hold its number, from 1. Drop small regions, erode by a disk, and drop again."""
    marked = (logits[..., PORE] > 0).view(np.uint8)
    if erosion:
        marked = (_without_small(_regions(marked), least_area) > 0).view(np.uint8)
        marked = (cv2.distanceTransform(marked, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) > erosion).view(np.uint8)
    pores = _regions(marked)
    if logits.shape[-1] > CORE:
        pores = _share_among_cores(pores, (logits[..., CORE] > 0) & (pores > 0))
        pores = _without_doubtful_specks(pores, logits[..., PORE])
    return _without_small(pores, least_area)


def _regions(marked: Array) -> Array:
    return cv2.connectedComponents(marked, connectivity=4)[1]


def _share_among_cores(regions: Array, cores: Array) -> Array:
    """Give each pixel to the nearest core, if that lies in its own region. A region without a core is no pore."""
    if not cores.any():
        return np.zeros_like(regions)
    nearest: Array = cv2.distanceTransformWithLabels((~cores).view(np.uint8), cv2.DIST_L2, 5)[1]
    region_of_core = np.zeros(nearest.max() + 1, regions.dtype)
    region_of_core[nearest[cores]] = regions[cores]
    return np.where(region_of_core[nearest] == regions, nearest, 0)


def _without_doubtful_specks(pores: Array, logits: Array) -> Array:
    if not pores.any():
        return pores
    areas, sums = np.bincount(pores.ravel()), np.bincount(pores.ravel(), logits.ravel())
    is_speck = areas < _SPECK_SHARE * np.pi / 4 * typical_diameter(pores) ** 2
    return pores * ~(is_speck & (sums < _DOUBTFUL_LOGIT * areas))[pores]


def _without_small(pores: Array, least_area: float) -> Array:
    kept = np.bincount(pores.ravel()) >= max(least_area, 1)
    kept[0] = False
    return (np.cumsum(kept, dtype=np.int32) * kept)[pores]


def pore_areas(pores: Array) -> Array:
    return np.bincount(pores.ravel())[1:]


def typical_diameter(pores: Array) -> float:
    """The diameter that half of the pores' area lies in pores larger than. Specks hardly move it."""
    areas = pore_areas(pores)
    areas = areas[areas > 0]
    return float(np.sqrt(4 / np.pi * np.quantile(areas, 0.5, weights=areas, method="inverted_cdf")))
