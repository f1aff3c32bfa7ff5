"""Random training crops: where they are cut, and how they are turned, scaled and framed."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.grid import WORKING_SCALE, level, wood_colour
from woodlens.core.arrays import Array, Picture
from woodlens.core.labels import Region, box_corners
from woodlens.core.scale import Scale
from woodlens.training.detector.cameras import CameraEffects
from woodlens.training.detector.examples import Example

# The rest are cut anywhere, so that the network also sees clear wood.
SHARE_ON_DEFECTS = 0.75
_REMEMBERED_PER_LABELLED = 0.6


class Framing(NamedTuple):
    scale: Scale
    # Draws the angle, in radians, that a crop is turned by besides a slight lean.
    turn: Callable[[np.random.Generator], float]


UPRIGHT = Framing(WORKING_SCALE, lambda rng: np.pi / 2 if rng.random() < 0.015 else 0)


class CropSampler:
    """Cuts crops mostly around defects, labelled or remembered, and with rare kinds more often."""

    def __init__(self, examples: Sequence[Example], seed: int, framing: Framing = UPRIGHT) -> None:
        self._examples = examples
        self._framing = framing
        self._colours = [wood_colour(example.picture) for example in examples]
        labelled = [(index, region) for index, example in enumerate(examples) for region in example.regions]
        remembered = [(index, region) for index, example in enumerate(examples) for region in example.remembered]
        self._defects = labelled + remembered
        weights = [_weights(labelled), _weights(remembered) * _REMEMBERED_PER_LABELLED]
        self._cumulative_weights = np.concatenate(weights).cumsum()
        self._effects = CameraEffects(np.random.default_rng(seed))

    def crop(self, rng: np.random.Generator, rows: int, columns: int) -> tuple[Picture, list[Region]]:
        index, focus = self._choose(rng)
        example = self._examples[index]
        matrix = _placement(rng, example, focus, self._framing, rows, columns)
        # OpenCV counts from pixel centres, and outlines from pixel corners.
        centred = np.column_stack([matrix[:, :2], matrix[:, 2] + matrix[:, :2].sum(axis=1) / 2 - 0.5])
        picture = cv2.warpAffine(example.picture, centred, (columns, rows))
        picture = self._effects.apply(rng, level(picture, self._colours[index]))

        height, width = example.picture.shape[:2]
        visible = _intersection(
            box_corners(0, 0, width, height) @ matrix[:, :2].T + matrix[:, 2], _window(rng, rows, columns)
        )
        self._effects.paint_background(rng, picture, visible)
        regions = []
        for region in example.regions:
            outline = _clipped(region.outline @ matrix[:, :2].T + matrix[:, 2], visible)
            if outline is not None:
                regions.append(Region(region.kind, outline))
        return picture, regions

    def _choose(self, rng: np.random.Generator) -> tuple[int, Array]:
        """An example, and a point in it that the crop should hold."""
        if rng.random() < SHARE_ON_DEFECTS:
            drawn = np.searchsorted(self._cumulative_weights, rng.random() * self._cumulative_weights[-1])
            index, region = self._defects[drawn]
            return index, np.reshape(region.box, (2, 2)).mean(axis=0)
        index = int(rng.integers(len(self._examples)))
        return index, rng.random(2) * self._examples[index].picture.shape[1::-1]


def _weights(defects: Sequence[tuple[int, Region]]) -> Array:
    counts = Counter(region.kind for _, region in defects)
    weights = np.array([counts[region.kind] ** -0.35 for _, region in defects])
    return weights / weights.sum()


def _placement(
    rng: np.random.Generator, example: Example, focus: Array, framing: Framing, rows: int, columns: int
) -> Array:
    """The 2 x 3 map from the example's pixels to the crop's."""
    strength = 1.0 if rng.random() < 0.5 else 0.3
    zoom = np.exp(strength * (rng.uniform(-0.33, 0.33) + rng.uniform(-0.12, 0.12, 2)))
    angle = np.radians(strength * rng.normal(0, 2.5)) + framing.turn(rng)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = np.diag(zoom * rng.choice([-1, 1], 2) / framing.scale) @ turn @ np.diag(example.scale)

    size = np.array([columns, rows])
    height, width = example.picture.shape[:2]
    extent = box_corners(0, 0, width, height) @ linear.T
    origin = linear @ focus - rng.uniform(0.12, 0.88, 2) * size
    # Stay on the picture where it is large enough, since a crop of background teaches little.
    first, last = extent.min(axis=0), extent.max(axis=0) - size
    origin = np.clip(origin, np.minimum(first, last), np.maximum(first, last))
    return np.column_stack([linear, -origin])


def _window(rng: np.random.Generator, rows: int, columns: int) -> Array:
    """The part of the crop that shows wood. It is sometimes cut short, as by a board's edge or end."""
    insets = rng.uniform(0, 0.2, 4) * (rng.random(4) < (0.1, 0.03, 0.1, 0.03))
    return box_corners(insets[0] * columns, insets[1] * rows, (1 - insets[2]) * columns, (1 - insets[3]) * rows)


def _intersection(first: Array, second: Array) -> Array:
    _, points = cv2.intersectConvexConvex(cv2.convexHull(first.astype(np.float32)), cv2.convexHull(second))
    return np.empty((0, 2), np.float32) if points is None else points.reshape(-1, 2)


def _clipped(outline: Array, visible: Array) -> Array | None:
    """The outline within the visible part, or None when only a sliver of it is left."""
    if len(visible) < 3:
        return None
    inside = _intersection(outline, visible)
    if len(inside) < 3:
        return None
    low, high = inside.min(axis=0), inside.max(axis=0)
    if (high - low < np.minimum((10, 4), 0.55 * np.ptp(outline, axis=0))).any():
        return None
    return np.clip(outline, low, high)
