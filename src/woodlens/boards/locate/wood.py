"""Whether a part of a picture shows wood. The network that marks boards cannot say, since a bench may be wood too."""

import math
from functools import cache

import cv2
import numpy as np

from woodlens.boards.locate.network import SHIPPED_LOCATOR, Window, cut_out
from woodlens.core import Array, Picture
from woodlens.io import load_model
from woodlens.ml import OnnxNetwork

# The name of both the graph and its array of weights in the locator's file.
WOOD = "wood"
PATCH_SIDE = 128
_MOST_PATCHES = 4


def wood_odds(pixels: Picture, size: tuple[int, int], window: Window) -> Array:
    """The log odds of wood for square patches along a window: of its whole width, and of half that."""
    network, weights = _classifier()
    across, direction = window.across, window.along / abs(window.along)
    patches = []
    for share in (1, 0.5):
        side = share * min(abs(across), abs(window.along))
        count = min(math.ceil(abs(window.along) / side), _MOST_PATCHES)
        for index, start in enumerate(np.linspace(0, abs(window.along) - side, count)):
            corner = window.corner + start * direction + index % 2 * across * (1 - side / abs(across))
            square = Window(corner, -1j * side * direction, side * direction)
            patches.append(cut_out(pixels, size, square, PATCH_SIDE, PATCH_SIDE))
    return patch_features(network, np.stack(patches)) @ weights[:-1] + weights[-1]


def patch_features(network: OnnxNetwork, patches: Array) -> Array:
    """For each patch, the mean and the spread of each of the network's channels, and measures of its grain."""
    maps = network(patches)
    return np.hstack([maps.mean(axis=(2, 3)), maps.std(axis=(2, 3)), [_grain(patch) for patch in patches]])


def _grain(patch: Picture) -> list[float]:
    """How much the slopes of brightness share one direction, as grain does, and one frequency, as corrugation does."""
    measures = []
    grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32)
    for level in (grey, cv2.pyrDown(grey)):
        dx, dy = cv2.Sobel(level, -1, 1, 0), cv2.Sobel(level, -1, 0, 1)
        xx, yy, xy = (cv2.resize(part, (4, 4), interpolation=cv2.INTER_AREA) for part in (dx * dx, dy * dy, dx * dy))
        profile = dx.mean(axis=0) if xx.sum() > yy.sum() else dy.mean(axis=1)
        power = np.abs(np.fft.rfft(profile * np.hanning(len(profile)))) ** 2
        periodic = np.convolve(power, np.ones(3)).max() / (power.sum() + 1e-3)
        coherence = np.median(np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-3))
        measures += [coherence, math.sqrt(coherence), periodic, periodic**4]
    return measures


@cache
def _classifier() -> tuple[OnnxNetwork, Array]:
    model = load_model(SHIPPED_LOCATOR, task="locator")
    return OnnxNetwork(model.graphs[WOOD]), model.arrays[WOOD]
