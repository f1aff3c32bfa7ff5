"""The percentile detector: a grid of blocks, each classified by a small network, and joined into defects."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from woodlens.boards.detector.grid import WORKING_SCALE
from woodlens.boards.detector.proposals import Detection, Finder, Weights
from woodlens.core import Array, Picture, Region, Scale, resize
from woodlens.io import trace_patch
from woodlens.ml import Activation, Affine, Standardise, Step, percentile_features, run_steps, tiles

# The paper's camera.
PIXEL_MM = 0.24
_STRIP_BLOCKS = 32


def block_features(picture: Picture, scale: Scale, block_px: int) -> Array:
    """Block rows x block columns x 36. Blocks are stretched a little, so that a whole number covers the picture."""
    counts = np.multiply(picture.shape[1::-1], scale) / (block_px * PIXEL_MM)
    columns, rows = np.maximum(counts.round(), 1).astype(int).tolist()
    strips = []
    for tile in tiles(rows, size=_STRIP_BLOCKS, context=0):
        first, last = tile.kept.start, tile.kept.stop
        strip = picture[first * len(picture) // rows : -(-last * len(picture) // rows)]
        strip = resize(strip, columns * block_px, (last - first) * block_px)
        strips.append(percentile_features(strip, block_px, block_px))
    return np.concatenate(strips)


@dataclass(frozen=True)
class _BlockFinder:
    kinds: Sequence[str]
    block_px: int
    # From a block's features to one logit for clear wood and then one for each kind.
    steps: Sequence[Step]

    def __call__(self, picture: Picture, min_score: float) -> list[Detection]:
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
            found.append(Detection(region.kind, score, region.box, region.outline))
        return [each for each in found if each.score >= min_score]

    def _classify(self, features: Array) -> Array:
        outputs = 1 + np.tanh(run_steps(self.steps, features) / 2) + 1e-9
        return outputs / outputs.sum(axis=2, keepdims=True)


def finder(weights: Weights) -> Finder:
    arrays = weights.arrays
    steps: list[Step] = [Standardise(arrays["mean"], arrays["deviation"], float(arrays["limit"]))]
    for layer in range(weights.settings["layers"]):
        steps += [Affine(arrays[f"weights_{layer}"], arrays[f"bias_{layer}"]), Activation("tanh")]
    return _BlockFinder(weights.kinds, weights.settings["block_px"], steps[:-1])
