"""Mask files, and the patches in them."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from woodlens.core import Array, InputError, UsageError
from woodlens.io.files import files_under
from woodlens.io.images import IMAGE_SUFFIXES

# Smaller regions are specks left by the labelling tool.
MIN_PIXELS = 10


def pair_masks(folder: Path) -> list[tuple[Path, Path | None]]:
    """Each picture under `images`, with the mask of the same name under `masks` if there is one."""
    pictures, masks = (files_under(folder / name, IMAGE_SUFFIXES) for name in ("images", "masks"))
    if not pictures or not masks:
        raise UsageError(f"{folder}: expected pictures in images/, and masks of the same names in masks/")
    by_name = {mask.relative_to(folder / "masks").with_suffix(""): mask for mask in masks}
    return [(picture, by_name.get(picture.relative_to(folder / "images").with_suffix(""))) for picture in pictures]


def read_mask(path: Path) -> Array:
    """A mask's values as they are stored: grey levels or palette indices, never converted to colours."""
    try:
        with Image.open(path) as image:
            values = np.asarray(image)
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(path, "the mask is damaged, or not a picture") from error
    if values.ndim == 3:
        # Paint of one colour on a transparent layer shows only in the opacity.
        if values.shape[2] in (2, 4) and not np.ptp(values[..., :-1], axis=(0, 1)).any() and np.ptp(values[..., -1]):
            return values[..., -1]
        if values.shape[2] >= 3 and np.ptp(values[..., :3], axis=2).any():
            raise InputError(path, "the mask is in colour: save it as a grey or palette PNG of class numbers")
        values = values[..., 0]
    return values.astype(np.uint8) if values.dtype == bool else values


def patches(mask: Array) -> Iterator[tuple[int, Array, int]]:
    """The value, outline and pixel count of each 8-connected patch of one value but 0."""
    for value in np.unique(mask[mask > 0]).tolist():
        own = (mask == value).astype(np.uint8)
        left, top, width, height = cv2.boundingRect(own)
        count, numbers, stats, _ = cv2.connectedComponentsWithStats(own[top : top + height, left : left + width])
        for patch in range(1, count):
            x, y, width, height, area = stats[patch].tolist()
            outline = trace_patch(numbers[y : y + height, x : x + width] == patch)
            yield value, outline + np.array([left + x, top + y], np.float32), area


def trace_patch(patch: Array) -> Array:
    """Trace the pixels' outer corners, so that the outline's box is the patch's. Several parts get their hull."""
    corners = cv2.dilate(np.pad(patch, (0, 1)).astype(np.uint8, order="C"), np.ones((2, 2), np.uint8))
    contours, _ = cv2.findContours(corners, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = contours[0] if len(contours) == 1 else cv2.convexHull(np.concatenate(contours))
    return outline.reshape(-1, 2).astype(np.float32)


def fill_outline(canvas: Array, outline: Array, value: int) -> None:
    """OpenCV counts from pixel centres, and outlines from pixel corners."""
    cv2.fillPoly(canvas, [np.round((outline - 0.5) * 16).astype(np.int32)], (value,), shift=4)
