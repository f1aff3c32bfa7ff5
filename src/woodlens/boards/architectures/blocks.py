"""The percentile detector: a grid of blocks, each classified by a small network, and joined into defects."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from woodlens.boards.architectures.base import Finder, Found, Network
from woodlens.boards.grid import WORKING_SCALE
from woodlens.core.arrays import Array, Picture
from woodlens.core.labels import Region
from woodlens.core.percentiles import percentile_features
from woodlens.core.resample import resize
from woodlens.core.scale import Scale
from woodlens.io.labels.masks import trace_patch
from woodlens.io.model_file import ModelFile

ARCHITECTURE = "percentile-blocks-1"
# The paper's camera.
PIXEL_MM = 0.24
_STRIP_BLOCKS = 32


def block_features(picture: Picture, scale: Scale, block_px: int) -> Array:
    """Block rows x block columns x 36. Blocks are stretched a little, so that a whole number covers the picture."""
    counts = np.multiply(picture.shape[1::-1], scale) / (block_px * PIXEL_MM)
    columns, rows = np.maximum(counts.round(), 1).astype(int).tolist()
    strips = []
    for first, last in pairwise([*range(0, rows, _STRIP_BLOCKS), rows]):
        strip = picture[first * len(picture) // rows : -(-last * len(picture) // rows)]
        strip = resize(strip, columns * block_px, (last - first) * block_px)
        strips.append(percentile_features(strip, block_px, block_px))
    return np.concatenate(strips)


@dataclass(frozen=True)
class _BlockFinder:
    kinds: Sequence[str]
    block_px: int
    mean: Array
    deviation: Array
    limit: Array
    # Weights and bias. The last gives clear wood first, and then the kinds.
    layers: list[tuple[Array, Array]]

    def __call__(self, picture: Picture, min_score: float) -> list[Found]:
        shares = self._classify(block_features(picture, WORKING_SCALE, self.block_px))
        block_size = np.divide(picture.shape[1::-1], shares.shape[1::-1])
        count, numbers, stats, _ = cv2.connectedComponentsWithStats((shares[..., 0] < 0.5).astype(np.uint8))
        found = []
        for number, (x, y, width, height, _) in enumerate(stats[1:count].tolist(), 1):
            patch = numbers[y : y + height, x : x + width] == number
            own = shares[y : y + height, x : x + width][patch]
            votes = own[:, 1:].sum(axis=0)
            score = float((1 - own[:, 0].min()) * np.sqrt(votes.max() / votes.sum()))
            region = Region(self.kinds[votes.argmax()], (trace_patch(patch) + np.array([x, y])) * block_size)
            found.append(Found(region.kind, score, region.box, region.outline))
        return [each for each in found if each.score >= min_score]

    def _classify(self, features: Array) -> Array:
        values = np.clip((features - self.mean) / self.deviation, -self.limit, self.limit)
        for weights, bias in self.layers[:-1]:
            values = np.tanh(values @ weights.T + bias)
        weights, bias = self.layers[-1]
        outputs = 1 + np.tanh((values @ weights.T + bias) / 2) + 1e-9
        return outputs / outputs.sum(axis=2, keepdims=True)


def finder(model: ModelFile, _network: Network) -> Finder:
    arrays, settings = model.arrays, model.manifest.settings
    layers = [(arrays[f"weights_{layer}"], arrays[f"bias_{layer}"]) for layer in range(settings["layers"])]
    mean, deviation, limit = (arrays[name] for name in ("mean", "deviation", "limit"))
    return _BlockFinder(model.manifest.classes, settings["block_px"], mean, deviation, limit, layers)
