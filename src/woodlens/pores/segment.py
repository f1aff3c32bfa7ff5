"""Marking the pores, at the resolution where they are the size that the network knows best.

The photo's magnification is found from the pores themselves, so the marks never depend on a given scale.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.core import Array, Picture
from woodlens.pores.maps import PORE, WORKING_DIAMETER, levelled, resized
from woodlens.pores.model import PoreModel, PoreSettings
from woodlens.pores.regions import number_pores, typical_diameter
from woodlens.pores.wood import fitted

# The side of the central window that each resolution is tried on, and of the smallest picture worth trying.
_WINDOW, _LEAST_SIDE = 384, 100
# How much more evidence another resolution needs than the usual one.
_DOUBT = 1.5
# The logit of 0.95.
_SURE = 3.0
# Enlarging coarsens the grain and loses pale pores, so it goes only as far as this diameter.
_LEAST_DIAMETER = 11.0
_MOST_ZOOM, _MOST_PIXELS = 2.0, 16e6
# Fewer marks than this are a pith, a knot or worm holes.
_LEAST_PORES = 3


class View(NamedTuple):
    """A picture at one resolution, with what was found there."""

    picture: Picture
    wood: Array
    pores: Array
    # Of each pixel being pore.
    logits: Array

    @property
    def sure(self) -> Array:
        return (self.logits > _SURE) & (self.pores > 0)

    @property
    def evidence(self) -> float:
        """The share of the wood that is surely pore."""
        return _share(self.sure, self.wood)

    def is_porous(self, settings: PoreSettings) -> bool:
        share = _share(self.pores > 0, self.wood)
        return bool(share >= settings.least_share and self.pores.max() >= _LEAST_PORES)


def segment(picture: Picture, wood: Array, model: PoreModel) -> View:
    zoom = _best_zoom(picture, wood, model)
    zoom = min(zoom, _MOST_ZOOM, math.sqrt(_MOST_PIXELS / picture.shape[0] / picture.shape[1]))
    small = resized(picture, zoom)
    return _look(small, fitted(wood, small.shape), model, thorough=True)


def _best_zoom(picture: Picture, wood: Array, model: PoreModel) -> float:
    side = min(picture.shape[:2])
    usual = min(model.settings.working_side / side, 1)
    ladder = [usual * 2.0**step for step in range(-3, 5)]
    zooms = [zoom for zoom in ladder if zoom == usual or (zoom * side >= _LEAST_SIDE and zoom < math.sqrt(2))]
    trials = {zoom: _try(picture, wood, model, zoom) for zoom in zooms}
    porous = [zoom for zoom, view in trials.items() if view.is_porous(model.settings)]
    convincing = [zoom for zoom in porous if zoom == usual or trials[zoom].evidence >= model.settings.least_share]
    if not convincing:
        return usual
    best = max(convincing, key=lambda zoom: trials[zoom].evidence * (_DOUBT if zoom == usual else 1))
    diameter = typical_diameter(trials[best].pores) / best
    return max(min(WORKING_DIAMETER / diameter, 1), _LEAST_DIAMETER / diameter)


def _try(picture: Picture, wood: Array, model: PoreModel, zoom: float) -> View:
    """Look at a window on the middle of the wood."""
    wood = fitted(wood, picture.shape)
    rows, columns = (np.flatnonzero(wood.any(axis=axis)) for axis in (1, 0))
    reach = round(_WINDOW / zoom / 2)
    middles = (places[len(places) // 2] for places in (rows, columns))
    window = tuple(slice(max(middle - reach, 0), middle + reach) for middle in middles)
    small = resized(picture[window], zoom)
    return _look(small, fitted(np.ascontiguousarray(wood[window]), small.shape), model, thorough=False)


def _look(picture: Picture, wood: Array, model: PoreModel, *, thorough: bool) -> View:
    inputs = levelled(picture, wood)
    inputs[~wood] = 0
    logits = model.logits(inputs)
    if thorough:
        # A turned copy errs in other places, so the mean errs less.
        logits = (logits + model.logits(inputs[::-1, ::-1])[::-1, ::-1]) / 2
    # The smoothing takes off the pattern that the network's 2 x 2 cells leave on doubtful edges.
    logits = cv2.GaussianBlur(logits, (0, 0), 0.7).reshape(logits.shape)
    logits[~wood] = -_SURE
    pores = number_pores(logits, least_area=model.settings.least_area, erosion=model.settings.erosion)
    return View(picture, wood, pores, logits[..., PORE])


def _share(part: Array, whole: Array) -> float:
    return int(part.sum()) / max(int(whole.sum()), 1)
