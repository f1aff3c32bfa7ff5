"""Block intensity and gradient differences, BIGD (Hu, Wang and AlRegib, arXiv 2002.01154)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from woodlens.core import Array, Picture
from woodlens.species.features.base import Cloud, Feature

WINDOW = 19
BLOCK_SIZES = (1, 2, 3, 4)
PAIRS_A_SIZE = 4
WINDOWS, CENTRES = 2048, 128
_MOST_DESCRIPTORS = 500_000
# Intensity, dx, dy, |dx| and |dy| for each pair of blocks.
LENGTH = 5 * len(BLOCK_SIZES) * PAIRS_A_SIZE


@dataclass(frozen=True, kw_only=True, eq=False)
class Bigd(Feature):
    """BIGD descriptors, pooled by VLAD over k-means centres of the training photos' descriptors."""

    kind = "bigd"

    windows: int = WINDOWS
    centre_count: int = CENTRES
    centres: Array | None = None
    # Fitted to the `_strengths` of the training photos.
    cloud: Cloud | None = None

    def extract(self, picture: Picture) -> Array:
        return bigd(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), windows=self.windows).astype(np.float16)

    def fit(self, extracted: Sequence[Array], seed: int) -> Self:
        from sklearn.cluster import MiniBatchKMeans

        # Windows are in random order already, so the first of each photo are a fair sample.
        each = max(_MOST_DESCRIPTORS // len(extracted), 1)
        descriptors = np.vstack([own[:each] for own in extracted], dtype=np.float32)
        count = min(self.centre_count, len(descriptors))
        clusters = MiniBatchKMeans(count, batch_size=2048, compute_labels=False, random_state=seed).fit(descriptors)
        cloud = Cloud.of(np.array([_strengths(own) for own in extracted]))
        return replace(self, centres=clusters.cluster_centers_, cloud=cloud)

    def typicality(self, extracted: Array) -> float:
        """VLAD vectors all have length 1, so they can't reveal a picture that is not wood. Raw strengths can."""
        return self.cloud.typicality(_strengths(extracted)) if self.cloud else 1.0

    def encode(self, extracted: Array) -> Array:
        return vlad(extracted.astype(np.float32), np.asarray(self.centres))


def block_pairs() -> list[tuple[int, Array, Array]]:
    """Each pair's size, and the top and left of its two blocks within a window. Saved models depend on them."""
    rng = _frozen_generator(0)
    sizes = [size for size in BLOCK_SIZES for _ in range(PAIRS_A_SIZE)]
    return [(size, rng.randint(WINDOW - size + 1, size=2), rng.randint(WINDOW - size + 1, size=2)) for size in sizes]


def window_corners(shape: tuple[int, ...], count: int) -> tuple[Array, Array]:
    """The tops and lefts of `count` seeded random windows."""
    tops, lefts = _frozen_generator(1).random_sample((2, count))
    return (tops * (shape[0] - WINDOW + 1)).astype(int), (lefts * (shape[1] - WINDOW + 1)).astype(int)


def bigd(grey: Array, *, windows: int = WINDOWS) -> Array:
    """A row of `LENGTH` differences for each window of a uint8 picture, in grey levels."""
    grey = np.pad(grey, [(0, max(WINDOW - size, 0)) for size in grey.shape], "symmetric")
    corners = window_corners(grey.shape, windows)

    def cut(values: Array) -> Array:
        return sliding_window_view(values, (WINDOW, WINDOW))[corners].reshape(windows, -1).astype(np.float32)

    # Sobel's sums are 8 times the slope.
    dx, dy = (cut(gradient) / 8 for gradient in cv2.spatialGradient(grey))
    return np.hstack([values @ _pair_weights() for values in (cut(grey), dx, dy, abs(dx), abs(dy))])


def vlad(descriptors: Array, centres: Array) -> Array:
    """VLAD pooling: each centre's sum of residuals, with square-root and then L2 normalisation."""
    nearest = (descriptors @ centres.T - (centres * centres).sum(axis=1) / 2).argmax(axis=1)
    members = np.zeros((len(centres), len(descriptors)), descriptors.dtype)
    members[nearest, np.arange(len(descriptors))] = 1
    sums = (members @ (descriptors - centres[nearest])).ravel()
    rooted = np.sign(sums) * np.sqrt(abs(sums))
    return rooted / (np.linalg.norm(rooted) or 1)


@cache
def _pair_weights() -> Array:
    """A difference of two means is linear in the window, so one matrix product gives every pair's."""
    pairs = block_pairs()
    weights = np.zeros((WINDOW, WINDOW, len(pairs)), np.float32)
    for index, (size, *blocks) in enumerate(pairs):
        for (top, left), sign in zip(blocks, (1, -1), strict=True):
            weights[top : top + size, left : left + size, index] += sign / size**2
    return weights.reshape(WINDOW * WINDOW, -1)


def _frozen_generator(seed: int) -> np.random.RandomState:
    """NumPy promises that this generator's numbers never change, which it does not for its newer ones."""
    return np.random.RandomState(seed)


def _strengths(descriptors: Array) -> Array:
    """The logarithms of each difference's mean size and root mean square."""
    sizes = abs(descriptors.astype(np.float32))
    return np.log1p(np.concatenate([sizes.mean(axis=0), np.sqrt(np.square(sizes).mean(axis=0))]))
