"""Marking and numbering the pores, at the resolution where they have the size that the network was trained on.

The photo's magnification is found from the pores themselves, so what is marked never depends on a given scale.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.core import Array, Picture
from woodlens.pores.model import CORE, PORE, WORKING_DIAMETER, PoreModel, PoreSettings, normalised, zoomed

# The side of the central window that each resolution is tried on, and of the smallest picture worth trying.
_WINDOW, _LEAST_SIDE = 384, 100
# The usual resolution is kept unless another has this many times its share of sure pore pixels.
_USUAL_ZOOM_BONUS = 1.5
# A pixel is surely pore above this logit, which is a probability of 0.95.
_SURE = 3.0
# Enlarging coarsens the grain and loses pale pores, so it goes only as far as this diameter.
_LEAST_DIAMETER = 11.0
_MOST_ZOOM, _MOST_PIXELS = 2.0, 16e6
# If there are fewer marks than this, they are a pith, a knot or worm holes, and not pores.
_LEAST_PORES = 3
# A mark under this share of a typical pore's area and under this mean logit is dropped. On drawn wood, half are false.
_SPECK_SHARE, _DOUBTFUL_LOGIT = 0.25, 0.7


class Segmentation(NamedTuple):
    """A picture at one resolution, with the mask of its wood and the numbered pores that were found in it."""

    picture: Picture
    wood: Array
    pores: Array
    # The logit that each pixel belongs to a pore.
    logits: Array

    @property
    def sure(self) -> Array:
        return (self.logits > _SURE) & (self.pores > 0)

    @property
    def sure_share(self) -> float:
        """The share of the wood that is surely pore."""
        return _share(self.sure, self.wood)

    def is_porous(self, settings: PoreSettings) -> bool:
        share = _share(self.pores > 0, self.wood)
        return bool(share >= settings.least_share and self.pores.max() >= _LEAST_PORES)


def segment(picture: Picture, wood: Array, model: PoreModel) -> Segmentation:
    zoom = _best_zoom(picture, wood, model)
    zoom = min(zoom, _MOST_ZOOM, math.sqrt(_MOST_PIXELS / picture.shape[0] / picture.shape[1]))
    small = zoomed(picture, zoom)
    return _segment_once(small, resized_mask(wood, small.shape), model, also_turned=True)


def number_pores(logits: Array, *, least_area: float, erosion: float = 0) -> Array:
    """A map in which each pore's pixels hold its number, from 1.

    The clean-up is Wang and Zhao's: drop the small regions, erode the rest by a disk, and drop the small ones again.
    """
    marked = (logits[..., PORE] > 0).view(np.uint8)
    if erosion:
        marked = (_without_small(_regions(marked), least_area) > 0).view(np.uint8)
        marked = (cv2.distanceTransform(marked, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) > erosion).view(np.uint8)
    pores = _regions(marked)
    if logits.shape[-1] > CORE:
        pores = _share_among_cores(pores, (logits[..., CORE] > 0) & (pores > 0))
        pores = _without_doubtful_specks(pores, logits[..., PORE])
    return _without_small(pores, least_area)


def pore_areas(pores: Array) -> Array:
    return np.bincount(pores.ravel())[1:]


def typical_diameter(pores: Array) -> float:
    """The median diameter, weighted by area so that specks hardly move it."""
    areas = pore_areas(pores)
    areas = areas[areas > 0]
    return float(np.sqrt(4 / np.pi * np.quantile(areas, 0.5, weights=areas, method="inverted_cdf")))


def resized_mask(mask: Array, shape: tuple[int, ...]) -> Array:
    """A mask stretched over a picture of this shape."""
    return cv2.resize(mask.view(np.uint8), (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT).view(bool)


def _best_zoom(picture: Picture, wood: Array, model: PoreModel) -> float:
    """Try zooms an octave apart, and take the pores' diameter from the one where the network is surest."""
    side = min(picture.shape[:2])
    usual = min(model.settings.working_side / side, 1)
    octaves = [usual * 2.0**step for step in range(-3, 5)]
    zooms = [zoom for zoom in octaves if zoom == usual or (zoom * side >= _LEAST_SIDE and zoom < math.sqrt(2))]
    trials = {zoom: _trial(picture, wood, model, zoom) for zoom in zooms}
    porous = [zoom for zoom, trial in trials.items() if trial.is_porous(model.settings)]
    convincing = [zoom for zoom in porous if zoom == usual or trials[zoom].sure_share >= model.settings.least_share]
    if not convincing:
        return usual
    best = max(convincing, key=lambda zoom: trials[zoom].sure_share * (_USUAL_ZOOM_BONUS if zoom == usual else 1))
    diameter = typical_diameter(trials[best].pores) / best
    return max(min(WORKING_DIAMETER / diameter, 1), _LEAST_DIAMETER / diameter)


def _trial(picture: Picture, wood: Array, model: PoreModel, zoom: float) -> Segmentation:
    """Segment only a window in the middle of the wood, which is enough to judge a zoom."""
    wood = resized_mask(wood, picture.shape)
    rows, columns = (np.flatnonzero(wood.any(axis=axis)) for axis in (1, 0))
    reach = round(_WINDOW / zoom / 2)
    middles = (places[len(places) // 2] for places in (rows, columns))
    window = tuple(slice(max(middle - reach, 0), middle + reach) for middle in middles)
    small = zoomed(picture[window], zoom)
    return _segment_once(small, resized_mask(np.ascontiguousarray(wood[window]), small.shape), model, also_turned=False)


def _segment_once(picture: Picture, wood: Array, model: PoreModel, *, also_turned: bool) -> Segmentation:
    inputs = normalised(picture, wood)
    inputs[~wood] = 0
    logits = model.logits(inputs)
    if also_turned:
        # The network makes other mistakes on a copy that is upside down, so the mean of the two is more accurate.
        logits = (logits + model.logits(inputs[::-1, ::-1])[::-1, ::-1]) / 2
    # The smoothing takes off the pattern that the network's 2 x 2 cells leave on doubtful edges.
    logits = cv2.GaussianBlur(logits, (0, 0), 0.7).reshape(logits.shape)
    logits[~wood] = -_SURE
    pores = number_pores(logits, least_area=model.settings.least_area, erosion=model.settings.erosion)
    return Segmentation(picture, wood, pores, logits[..., PORE])


def _regions(marked: Array) -> Array:
    return cv2.connectedComponents(marked, connectivity=4)[1]


def _share_among_cores(regions: Array, cores: Array) -> Array:
    """Give each pixel to the nearest core, if that lies in its own region. Regions without a core are dropped."""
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


def _share(part: Array, whole: Array) -> float:
    return int(part.sum()) / max(int(whole.sum()), 1)
