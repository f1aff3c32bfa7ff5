"""Random training crops: cut from labelled pictures, or made by moving their defects onto other wood."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.detector.grid import NEUTRAL, WORKING_SCALE, level, wood_colour
from woodlens.boards.training.camera_effects import CameraEffects, polygon_mask
from woodlens.boards.training.canvas import Canvas
from woodlens.boards.training.drawn_marks import draw_defect, draw_harmless
from woodlens.boards.training.examples import Example
from woodlens.boards.training.surfaces import SurfacePhotos, between, draw_grain, noise
from woodlens.core import Array, Picture, Region, Scale, box_corners, is_knot, ordered_map

# The rest are cut anywhere, so that the network also sees clear wood.
SHARE_ON_DEFECTS = 0.75
_REMEMBERED_PER_LABELLED = 0.6
_SHARE_WITH_MOVED_DEFECTS = 0.5
# `inspect` levels by the median colour, which a large defect or a shadow shifts.
_SHARE_LEVELLED_AGAIN = 0.5
_STRONGEST_GRAIN = 0.3
# Blending two sheets makes more woods than there are photos, and shows that a change of figure is not rot.
_SHARE_OF_TWO_SHEETS = 0.3
# Few labels show a knot wider than 50 mm, so those of at least the first width are also enlarged up to the second.
_SHARE_WITH_ENLARGED_KNOT, _ENLARGED_FROM_MM, _ENLARGED_TO_MM = 0.14, 20, 120
# These are too faint to tell from the grain of another wood.
_NOT_MOVED = ("quartzity", "blue_stain")
_LOGS = np.log(np.maximum(np.arange(256, dtype=np.float32), 2) / NEUTRAL)


class Framing(NamedTuple):
    scale: Scale
    # Draws the angle, in radians, that a crop is turned by besides a slight lean.
    turn: Callable[[np.random.Generator], float]


UPRIGHT = Framing(WORKING_SCALE, lambda rng: np.pi / 2 if rng.random() < 0.015 else 0)


class Crop(NamedTuple):
    # Levelled.
    picture: Picture
    regions: list[Region]


class Synthesis(NamedTuple):
    """How much of the training data is made up, and from what."""

    # The share of crops that show other wood than the labelled pictures do.
    other_wood: float
    # Photos of clear wood, bark and floors, and the number of sheets of clear wood to draw as well.
    photos: SurfacePhotos
    drawn_sheets: int
    # The drawings of `drawn_marks` to leave out.
    not_drawn: Collection[str]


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

    def crop(self, rng: np.random.Generator, rows: int, columns: int) -> Crop:
        crop, visible, _ = self._cut(rng, rows, columns, *self._choose(rng))
        return self._photographed(rng, crop, visible)

    def _cut(
        self, rng: np.random.Generator, rows: int, columns: int, index: int, focus: Array, zoom: float = 1
    ) -> tuple[Crop, Array, Array]:
        """A crop as the picture shows it, the polygon that the picture covers, and the board's polygon."""
        example = self._examples[index]
        matrix = _placement(rng, example, focus, self._framing, (columns, rows), zoom)
        # OpenCV counts from pixel centres, and outlines from pixel corners.
        centred = np.column_stack([matrix[:, :2], matrix[:, 2] + matrix[:, :2].sum(axis=1) / 2 - 0.5])
        picture = level(cv2.warpAffine(example.picture, centred, (columns, rows)), self._colours[index])

        def moved(points: Array) -> Array:
            return points @ matrix[:, :2].T + matrix[:, 2]

        size = example.picture.shape[1::-1]
        visible = _intersection(moved(box_corners(0, 0, *size)), _window(rng, rows, columns))
        outlines = ((region.kind, _clipped(moved(region.outline), visible)) for region in example.regions)
        regions = [Region(kind, outline) for kind, outline in outlines if outline is not None]
        return Crop(picture, regions), visible, moved(box_corners(*np.clip(example.board_box, 0, size * 2)))

    def _photographed(self, rng: np.random.Generator, crop: Crop, visible: Array) -> Crop:
        picture = self._effects.apply(rng, crop.picture)
        if rng.random() < _SHARE_LEVELLED_AGAIN:
            picture = level(picture, wood_colour(picture))
        self._effects.paint_background(rng, picture, visible)
        return Crop(picture, crop.regions)

    def _choose(self, rng: np.random.Generator) -> tuple[int, Array]:
        """An example, and a box in it (2 x 2) that the crop should hold."""
        if rng.random() < SHARE_ON_DEFECTS:
            drawn = np.searchsorted(self._cumulative_weights, rng.random() * self._cumulative_weights[-1])
            index, region = self._defects[drawn]
            return index, np.reshape(region.box, (2, 2))
        index = int(rng.integers(len(self._examples)))
        return index, np.tile(rng.random(2) * self._examples[index].picture.shape[1::-1], (2, 1))


class SyntheticSampler(CropSampler):
    """Also draws defects and harmless marks on the crops, and moves labelled defects onto other woods."""

    def __init__(self, examples: Sequence[Example], seed: int, synthesis: Synthesis) -> None:
        super().__init__(examples, seed)
        self._synthesis = synthesis
        seeds = np.random.default_rng(seed).spawn(synthesis.drawn_sheets)
        self._sheets = [own for own in (synthesis.photos.clear_wood, list(ordered_map(draw_grain, seeds))) if own]
        self._large_knots = [
            (index, np.reshape(region.box, (2, 2)), width_mm)
            for index, region in self._defects
            if is_knot(region.kind)
            and (width_mm := (region.box[2] - region.box[0]) * examples[index].scale.x_mm) >= _ENLARGED_FROM_MM
        ]

    def crop(self, rng: np.random.Generator, rows: int, columns: int) -> Crop:
        if rng.random() < self._synthesis.other_wood:
            return self.other_wood(rng, rows, columns)
        crop, visible, board = self._cut(rng, rows, columns, *self._choose_zoomed(rng, columns, share=0.06))
        # A little past the edges, or wane would always have a bright line outside it.
        board[:, 0] += 3 * np.sign(board[:, 0] - board[:, 0].mean())
        return self._marked(rng, crop, visible, board, harmless=0.2, defects=0.25)

    def other_wood(self, rng: np.random.Generator, rows: int, columns: int) -> Crop:
        crop, visible = Crop(self._clear_wood(rng, rows, columns), []), _window(rng, rows, columns)
        if rng.random() < _SHARE_WITH_MOVED_DEFECTS:
            source, shown, board = self._cut(rng, rows, columns, *self._choose_zoomed(rng, columns, share=0.5))
            wood = polygon_mask(board, rows, columns) & polygon_mask(shown, rows, columns)
            picture, regions = _with_defects_of(rng, crop.picture, source, wood)
            outlines = ((region.kind, _clipped(region.outline, visible)) for region in regions)
            crop = Crop(picture, [Region(kind, outline) for kind, outline in outlines if outline is not None])
        return self._marked(rng, crop, visible, visible, harmless=0.55, defects=0.6)

    def _choose_zoomed(self, rng: np.random.Generator, columns: int, *, share: float) -> tuple[int, Array, float]:
        """As `_choose`, with a zoom that enlarges about this `share` of the crops."""
        widest_mm = min(0.85 * columns * WORKING_SCALE.x_mm, _ENLARGED_TO_MM)
        if self._large_knots and rng.random() < _SHARE_WITH_ENLARGED_KNOT * (widest_mm / _ENLARGED_TO_MM) ** 2:
            index, focus, width_mm = self._large_knots[rng.integers(len(self._large_knots))]
            return index, focus, rng.uniform(0.5, 1) * widest_mm / width_mm
        return *self._choose(rng), between(rng, 0.9, 2.5) if rng.random() < share else 1

    def _clear_wood(self, rng: np.random.Generator, rows: int, columns: int) -> Picture:
        wood = self._sheet(rng, rows, columns)
        if rng.random() < _SHARE_OF_TWO_SHEETS:
            blend = noise(rng, (rows, columns), between(rng, 25, 120), between(rng, 80, 500))
            share = np.clip(0.5 + rng.uniform(0.1, 1) * blend, 0, 1)
            wood = cv2.blendLinear(wood, self._sheet(rng, rows, columns), share, 1 - share)
        return wood

    def _sheet(self, rng: np.random.Generator, rows: int, columns: int) -> Picture:
        sheets = self._sheets[rng.integers(len(self._sheets))]
        sheet, angle = sheets[int(rng.integers(len(sheets)))], rng.normal(0, 25 if rng.random() < 0.15 else 4)
        zoom = np.exp(rng.uniform(-0.3, 0.3, 2)) * rng.choice([-1, 1], 2)
        linear = np.diag(zoom / WORKING_SCALE) @ cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2] * WORKING_SCALE
        middle = rng.uniform(0.3, 0.7, 2) * sheet.shape[1::-1]
        matrix = np.column_stack([linear, middle - linear @ (columns / 2, rows / 2)])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        wood = cv2.warpAffine(sheet, matrix, (columns, rows), flags=flags, borderMode=cv2.BORDER_REFLECT)
        contrast = min(between(rng, 0.6, 2), _STRONGEST_GRAIN / _grain_strength(wood))
        return cv2.LUT(wood, np.minimum(NEUTRAL * np.exp(contrast * _LOGS) + 0.5, 255).astype(np.uint8))

    def _marked(
        self, rng: np.random.Generator, crop: Crop, visible: Array, board: Array, *, harmless: float, defects: float
    ) -> Crop:
        """`harmless` and `defects` are the chances of drawing one of each. A second is drawn less often."""
        counts = (rng.random((2, 1)) < np.outer((harmless, defects), (1, 0.25))).sum(axis=1).tolist()
        if any(counts) and len(visible):
            wood = polygon_mask(board, *crop.picture.shape[:2]) & polygon_mask(visible, *crop.picture.shape[:2])
            canvas = Canvas(rng, crop.picture, wood, crop.regions, self._synthesis.photos)
            for _ in range(counts[1]):
                draw_defect(canvas, without=self._synthesis.not_drawn)
            for _ in range(counts[0]):
                draw_harmless(canvas)
            crop = Crop(canvas.picture(), canvas.regions)
        return self._photographed(rng, crop, visible)


def _grain_strength(wood: Picture) -> float:
    """The spread of the log brightness."""
    return float(_LOGS[wood[::4, ::3, 1]].std()) + 1e-3


def _with_defects_of(rng: np.random.Generator, wood: Picture, source: Crop, on_board: Array) -> Crop:
    """Blend in those of the source's defects that would still stand out from this wood's grain."""
    theirs, strength, contrast = cv2.LUT(source.picture, _LOGS), _grain_strength(wood), between(rng, 0.85, 1.8)
    tight, wide, left_out = np.zeros((3, *on_board.shape), np.uint8)
    moved = []
    for region in source.regions:
        own = polygon_mask(region.outline, *on_board.shape)
        darkest = -np.quantile(theirs[..., 1][own > 0], 0.12) * contrast if own.any() else 0
        # A knot is known by its shape too, but a streak only by being darker than the grain.
        needed = strength * (1.3 if is_knot(region.kind) else 3.5) + (0 if is_knot(region.kind) else 0.12)
        if darkest > needed and region.kind not in _NOT_MOVED and (on_board[own > 0].mean() > 0.9):
            moved.append(region)
            tight |= own
            reach = min(region.box[2] - region.box[0], 120) * rng.uniform(0.2, 0.9) + 8
            cv2.polylines(wide, [region.outline.astype(np.int32)], True, (1,), int(reach))
        else:
            left_out |= own
    # Some clear wood is blended in too, or the change of texture alone would give a defect away.
    centre, axes = rng.random(2) * on_board.shape[::-1], rng.uniform(15, 90, 2)
    cv2.ellipse(wide, (centre.tolist(), axes.tolist(), 0), (1,), -1)
    allowed = cv2.erode(on_board & ~left_out, np.ones((9, 17), np.uint8), borderValue=(1,))
    core, around = (
        cv2.blur(mask.astype(np.float32), size) for mask, size in ((tight, (5, 3)), (wide & allowed, (15, 7)))
    )
    share = np.maximum(around, cv2.dilate(core, np.ones((3, 5))))
    kept_grain = 1 - np.maximum(rng.uniform(0.6, 1) * core, rng.uniform(0, 0.8) * share)
    logs = cv2.LUT(wood, _LOGS) * cv2.merge([kept_grain] * 3) + theirs * cv2.merge([share * contrast] * 3)
    return Crop(cv2.convertScaleAbs(cv2.exp(logs), alpha=NEUTRAL), moved)


def _weights(defects: Sequence[tuple[int, Region]]) -> Array:
    counts = Counter(region.kind for _, region in defects)
    weights = np.array([counts[region.kind] ** -0.35 for _, region in defects])
    return weights / weights.sum()


def _placement(
    rng: np.random.Generator, example: Example, focus: Array, framing: Framing, shape: tuple[int, int], enlarged: float
) -> Array:
    """The 2 x 3 map from the example's pixels to the crop's."""
    strength = 1.0 if rng.random() < 0.5 else 0.3
    zoom = enlarged * np.exp(strength * (rng.uniform(-0.33, 0.33) + rng.uniform(-0.12, 0.12, 2)))
    angle = np.radians(strength * rng.normal(0, 2.5)) + framing.turn(rng)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = np.diag(zoom * rng.choice([-1, 1], 2) / framing.scale) @ turn @ np.diag(example.scale)

    size = np.array(shape)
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
