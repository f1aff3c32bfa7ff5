"""Class masks: a mask for each picture, whose values are the numbers of the classes. 0 is clear wood."""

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
from woodlens.io.images import open_image, read_picture
from woodlens.io.labels.classes import class_names, is_table, nearest_list, write_list
from woodlens.io.labels.shapes import LabelEntry, RawLabels, Shape, box_around, malformed
from woodlens.io.labels.tree import MASK_ENDING, FileTree
from woodlens.io.masks import MIN_PIXELS, fill_outline, patches, read_mask
from woodlens.io.tables import column_key

UNNAMED = "class_"
_BACKGROUND = {"background", "bg", "clear", "clear_wood", "wood", "none", "unlabeled", "unlabelled"}
_WHITE = 255
# This PNG note marks a mask that woodlens wrote from labels so small that they would be dropped as specks.
_KEEP_SPECKS = "woodlens-keep-specks"


def entries(tree: FileTree) -> Iterator[LabelEntry]:
    @cache
    def names_for(folder: Path) -> dict[int, str]:
        listing = nearest_list(tree.folders_above(folder / "mask"))
        names = class_names(listing) if listing else {}
        if (listing and is_table(listing)) or column_key(names.get(0, "background").partition(":")[0]) in _BACKGROUND:
            return {value: name for value, name in names.items() if value}
        return {number + 1: name for number, name in names.items()}

    for file in tree.masks:
        name = file.name if tree.has_stem(file.name) else file.stem.removesuffix(MASK_ENDING) + file.suffix
        yield LabelEntry(file, name, partial(_read, file, names_for))


def with_outlines(boxes: RawLabels, mask: Path) -> RawLabels:
    """Give each box the outline of the mask's patch that fills it, if there is one. The boxes stay the labels."""
    if not any(is_box(shape.outline) for shape in boxes.shapes):
        return boxes
    try:
        outlines = {_extent(outline): outline for _, outline, _ in patches(read_mask(mask))}
    except InputError:
        return boxes
    return replace(boxes, shapes=[Shape(kind, outlines.get(_extent(own), own)) for kind, own in boxes.shapes])


def write(pictures: Sequence[LabelledPicture], kinds: Sequence[str], folder: Path) -> None:
    if len(kinds) >= _WHITE:
        raise UsageError(f"a mask holds at most {_WHITE - 1} classes, and there are {len(kinds)}: choose coco")
    for _ in ordered_map(partial(_write_mask, kinds, folder), pictures):
        pass
    write_list(["background", *kinds], folder)


def _read(file: Path, names_for: Callable[[Path], dict[int, str]]) -> RawLabels:
    names = names_for(file.parent)
    if names and all(name.count(":") >= 3 for name in names.values()):
        mask = _by_colour(file, names)
        names = {value: name.partition(":")[0] for value, name in names.items()}
    else:
        mask = _by_value(file, names)
    found = list(patches(mask))
    with open_image(file) as image:
        least = 1 if _KEEP_SPECKS in image.info else MIN_PIXELS
    shapes = [Shape(names.get(value, f"{UNNAMED}{value}"), outline) for value, outline, area in found if area >= least]
    return RawLabels(shapes, (mask.shape[1], len(mask)), empty=len(found) - len(shapes))


def _by_value(file: Path, names: dict[int, str]) -> Array:
    mask = read_mask(file)
    if mask.dtype.kind == "f":
        raise InputError(file, "the mask holds fractions: save it as a PNG of class numbers")
    # The mask is white on black. Its other greys come from a soft brush or from JPEG compression.
    if len(names) == 1 and 2 * np.count_nonzero(mask > 230) > np.count_nonzero(mask > 25) + np.sum(mask == 1):
        return (mask > 127).astype(np.uint8)
    if file.suffix.lower() in (".jpg", ".jpeg") and mask.any():
        raise InputError(file, "JPEG changes a mask's class numbers: export it as PNG, or name its one class")
    # VOC rims its objects with white, which stands for "don't know".
    if names and _WHITE not in names and mask.max() == _WHITE and (mask % _WHITE).any():
        mask = mask * (mask != _WHITE)
    if names and (highest := int(mask.max())) and highest not in names:
        raise InputError(file, f"it has the value {highest}, and the list has {len(names)} classes: add the missing")
    return mask


def _by_colour(file: Path, names: dict[int, str]) -> Array:
    """CVAT's labelmap.txt has a line `name:red,green,blue::` for each class."""
    picture = read_picture(file)
    mask = np.zeros(picture.shape[:2], np.uint8)
    with malformed(file, "a mask in the colours of labelmap.txt"):
        for value, line in names.items():
            colour = np.array(line.split(":")[1].split(","), np.uint8)
            mask[(picture == colour).all(axis=2)] = value
    return mask


def _write_mask(kinds: Sequence[str], folder: Path, picture: LabelledPicture) -> None:
    mask = np.zeros(picture.size[::-1], np.uint8)
    notes = PngInfo()
    # Small regions are drawn last, with a gap round them so that two of one class do not merge.
    for region in sorted(picture.regions, key=lambda region: -cv2.contourArea(region.outline)):
        value, (window, shape) = kinds.index(region.kind) + 1, _filled(region, mask)
        window[(cv2.dilate(shape, np.ones((3, 3), np.uint8)) > 0) & (window == value)] = 0
        window[shape > 0] = value
        if cv2.countNonZero(shape) < MIN_PIXELS:
            notes.add_text(_KEEP_SPECKS, "yes")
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
