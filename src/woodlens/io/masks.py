"""Mask files: reading their values, tracing their patches, and pairing masks of pores with their photos."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.core import Array, InputError, Picture, UsageError
from woodlens.io.files import files_under
from woodlens.io.images import IMAGE_SUFFIXES, open_image, read_picture

# Smaller regions are specks left by the labelling tool.
MIN_PIXELS = 10
# No wood has a larger share of its area in pores.
_MOST_SHARE = 0.65


class MaskedPhoto(NamedTuple):
    path: Path
    picture: Picture
    # Each pore's pixels hold its number, from 1.
    pores: Array


def pair_masks(folder: Path) -> list[tuple[Path, Path | None]]:
    """Each picture under `images`, with the mask of the same name under `masks` if there is one."""
    pictures, masks = (files_under(folder / name, IMAGE_SUFFIXES) for name in ("images", "masks"))
    if not pictures or not masks:
        raise UsageError(f"{folder}: expected pictures in images/, and masks of the same names in masks/")
    by_name = {mask.relative_to(folder / "masks").with_suffix(""): mask for mask in masks}
    return [(picture, by_name.get(picture.relative_to(folder / "images").with_suffix(""))) for picture in pictures]


def read_mask(path: Path) -> Array:
    """A mask's values as they are stored: grey levels or palette indices, never converted to colours."""
    with open_image(path) as image:
        values = np.asarray(image)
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
    """Paint an outline. It is moved by half a pixel, as OpenCV counts from pixel centres and outlines from corners."""
    cv2.fillPoly(canvas, [np.round((outline - 0.5) * 16).astype(np.int32)], (value,), shift=4)


def read_masked_photo(path: Path, mask_path: Path | None) -> MaskedPhoto:
    """Read a photo and its mask of pores, which is 0 on wood. Pores that touch stay apart if their values differ."""
    if mask_path is None:
        raise InputError(path, "it has no mask: add one of the same name, all black for a wood without pores")
    picture, mask = read_picture(path), read_mask(mask_path).astype(np.int64)
    if mask.shape != picture.shape[:2]:
        sizes = ["{1} x {0}".format(*shape) for shape in (mask.shape, picture.shape)]
        raise InputError(mask_path, f"the mask is {sizes[0]} and its photo {sizes[1]}: save both at one size")
    # The mask is white on black. Its other greys come from a soft brush or from JPEG compression.
    if mask.max() == 255 and 2 * np.count_nonzero(mask > 230) > np.count_nonzero(mask > 25):
        mask = (mask > 127).astype(np.int64)
    if (share := np.count_nonzero(mask) / mask.size) > _MOST_SHARE:
        raise InputError(mask_path, f"it marks {share:.0%} of the photo as pores: make the wood black (0)")
    regions = cv2.connectedComponents((mask > 0).view(np.uint8), connectivity=4)[1]
    pores = np.zeros(mask.shape, np.int32)
    pores[mask > 0] = np.unique((regions * (mask.max() + 1) + mask)[mask > 0], return_inverse=True)[1] + 1
    return MaskedPhoto(path, picture, pores)
