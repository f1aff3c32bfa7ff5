"""Random training crops: where they are cut, and how they are turned, scaled and framed."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.detector.grid import WORKING_SCALE, level, wood_colour
from woodlens.boards.training.camera_effects import CameraEffects, polygon_mask
from woodlens.boards.training.drawn_marks import DrawnMark
from woodlens.boards.training.examples import Example
from woodlens.core import Array, Picture, Region, Scale, box_corners

# The rest are cut anywhere, so that the network also sees clear wood.
SHARE_ON_DEFECTS = 0.75
_REMEMBERED_PER_LABELLED = 0.6


class Framing(NamedTuple):
    scale: Scale
    # Draws the angle, in radians, that a crop is turned by besides a slight lean.
    turn: Callable[[np.random.Generator], float]


UPRIGHT = Framing(WORKING_SCALE, lambda rng: np.pi / 2 if rng.random() < 0.015 else 0)
# Draws on a picture, given a mask of its wood and the wood's colour.
DrawForeign = Callable[[np.random.Generator, Picture, Array, Array], DrawnMark]


class Crop(NamedTuple):
    picture: Picture
    regions: list[Region]
    # 0 to 1 for each pixel: where something foreign was drawn.
    foreign: Array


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

    def crop(self, rng: np.random.Generator, rows: int, columns: int, foreign: DrawForeign | None = None) -> Crop:
        index, focus = self._choose(rng)
        example = self._examples[index]
        matrix = _placement(rng, example, focus, self._framing, rows, columns)
        # OpenCV counts from pixel centres, and outlines from pixel corners.
        centred = np.column_stack([matrix[:, :2], matrix[:, 2] + matrix[:, :2].sum(axis=1) / 2 - 0.5])
        picture = cv2.warpAffine(example.picture, centred, (columns, rows))

        def moved(points: Array) -> Array:
            return points @ matrix[:, :2].T + matrix[:, 2]

        size = example.picture.shape[1::-1]
        visible = _intersection(moved(box_corners(0, 0, *size)), _window(rng, rows, columns))
        outlines = ((region.kind, _clipped(moved(region.outline), visible)) for region in example.regions)
        regions = [Region(kind, outline) for kind, outline in outlines if outline is not None]
        extent = np.zeros((rows, columns), np.float32)
        if foreign:
            # A little past the edges, or wane would always have a bright line outside it.
            board = box_corners(*np.add(np.clip(example.board_box, 0, size * 2), (-3, 0, 3, 0)))
            wood = polygon_mask(moved(board), rows, columns) & polygon_mask(visible, rows, columns)
            mark = foreign(rng, picture, wood, np.array(self._colours[index]))
            extent, hiding = mark.extent, mark.extent * mark.opacity
            regions = [region for region in regions if not _is_hidden(region, hiding)]
        picture = self._effects.apply(rng, level(picture, self._colours[index]))
        self._effects.paint_background(rng, picture, visible)
        return Crop(picture, regions, extent)

    def _choose(self, rng: np.random.Generator) -> tuple[int, Array]:
        """An example, and a box in it (2 x 2) that the crop should hold."""
        if rng.random() < SHARE_ON_DEFECTS:
            drawn = np.searchsorted(self._cumulative_weights, rng.random() * self._cumulative_weights[-1])
            index, region = self._defects[drawn]
            return index, np.reshape(region.box, (2, 2))
        index = int(rng.integers(len(self._examples)))
        return index, np.tile(rng.random(2) * self._examples[index].picture.shape[1::-1], (2, 1))


def _is_hidden(region: Region, opacity: Array) -> bool:
    x0, y0, x1, y1 = (max(int(side), 0) for side in region.box)
    under = opacity[y0 : y1 + 1, x0 : x1 + 1]
    return bool(under.sum() > 0.6 * under.size)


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
    # Most crops hold their defect whole, since its kind and size cannot be learnt from a part.
    reach = np.abs(linear) @ (focus[1] - focus[0]) / 2 + (6, 3) if rng.random() < 0.85 else 0
    inset = np.clip(reach / size, 0.1, 0.45)
    origin = linear @ focus.mean(axis=0) - rng.uniform(inset, 1 - inset) * size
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
