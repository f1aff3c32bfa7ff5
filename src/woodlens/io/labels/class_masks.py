"""Class masks: a mask for each picture, in which each class has its own number or colour."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from woodlens.core import Array, InputError, LabelledPicture, Region, UsageError, is_box, ordered_map
from woodlens.io.files import replacing
from woodlens.io.labels.classes import write_list
from woodlens.io.labels.legend import WHITE, Legend
from woodlens.io.labels.shapes import LabelEntry, RawLabels, Shape, box_around
from woodlens.io.labels.tree import MASK_ENDING, FileTree
from woodlens.io.masks import KEEP_SPECKS, MIN_PIXELS, Mask, fill_outline, patches


def entries(tree: FileTree) -> Iterator[LabelEntry]:
    @cache
    def legend_for(folder: Path) -> Legend:
        return Legend(tree.class_list(folder))

    for file in tree.masks:
        name = file.name if tree.has_stem(file.name) else file.stem.removesuffix(MASK_ENDING) + file.suffix
        yield LabelEntry(file, name, partial(_read, file, legend_for))


def with_outlines(boxes: RawLabels, mask: Path) -> RawLabels:
    """Give each box the outline of the mask's patch that fills it, if there is one. The boxes stay the labels."""
    if not any(is_box(shape.outline) for shape in boxes.shapes):
        return boxes
    try:
        outlines = {_extent(outline): outline for _, outline, _ in patches(Mask(mask).numbers())}
    except InputError:
        return boxes
    shapes = [shape._replace(outline=outlines.get(_extent(shape.outline), shape.outline)) for shape in boxes.shapes]
    return replace(boxes, shapes=shapes)


def write(pictures: Sequence[LabelledPicture], kinds: Sequence[str], folder: Path) -> None:
    if len(kinds) >= WHITE:
        raise UsageError(f"a mask holds at most {WHITE - 1} classes, and there are {len(kinds)}: choose coco")
    for _ in ordered_map(partial(_write_mask, kinds, folder), pictures):
        pass
    write_list(["background", *kinds], folder)


def _read(file: Path, legend_for: Callable[[Path], Legend]) -> RawLabels:
    mask = Mask(file)
    classes = legend_for(file.parent).classes(mask)
    found = [patch for patch in patches(classes.numbers, classes.background) if patch[0] in classes.names]
    least = 1 if mask.is_exact else MIN_PIXELS
    shapes = [Shape(classes.names[number], outline) for number, outline, area in found if area >= least]
    return RawLabels(shapes, mask.image.size, empty=len(found) - len(shapes), remarks=classes.remarks)


def _write_mask(kinds: Sequence[str], folder: Path, picture: LabelledPicture) -> None:
    mask = np.zeros(picture.size[::-1], np.uint8)
    notes = PngInfo()
    # Small regions are drawn last, with a gap round them so that two of one class do not merge.
    for region in sorted(picture.regions, key=lambda region: -cv2.contourArea(region.outline)):
        value, (window, shape) = kinds.index(region.kind) + 1, _filled(region, mask)
        window[(cv2.dilate(shape, np.ones((3, 3), np.uint8)) > 0) & (window == value)] = 0
        window[shape > 0] = value
        if cv2.countNonZero(shape) < MIN_PIXELS:
            notes.add_text(KEEP_SPECKS, "yes")
    with replacing((folder / "masks" / picture.name).with_suffix(".png")) as file:
        Image.fromarray(mask).save(file, pnginfo=notes)


def _filled(region: Region, mask: Array) -> tuple[Array, Array]:
    """The part of the mask round a region, and the region's pixels in it."""
    low, high = np.reshape(region.box, (2, 2)).round().astype(int)
    low = np.minimum(low, np.subtract(mask.shape[::-1], 1))
    corner = np.maximum(low - 1, 0)
    window = mask[corner[1] : high[1] + 2, corner[0] : high[0] + 2]
    shape = np.zeros(window.shape, np.uint8)
    # Pulled in to the centres of its outermost pixels, or it would grow by one on every side.
    fill_outline(shape, np.clip(region.outline, low + 0.5, np.maximum(high - 0.5, low + 0.5)) - corner, 1)
    return window, shape


def _extent(outline: Array) -> tuple[float, ...]:
    return tuple(box_around(outline).ravel().tolist()) if len(outline) else ()
