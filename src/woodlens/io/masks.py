"""Mask files: reading their values, tracing their patches, and pairing masks of pores with their photos."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps

from woodlens.core import Array, InputError, Picture, UsageError
from woodlens.io.files import files_under
from woodlens.io.images import IMAGE_SUFFIXES, open_image, read_picture
from woodlens.io.tiff import as_mask

# Smaller regions are specks left by the labelling tool.
MIN_PIXELS = 10
# No wood has a larger share of its area in pores.
_MOST_SHARE = 0.65
# This PNG note marks a mask that woodlens wrote from labels so small that they would be dropped as specks.
KEEP_SPECKS = "woodlens-keep-specks"
# Grey levels under the first are noise in a soft mask, and those from the second up are white.
_FAINT, _NEARLY_WHITE = 24, 230
# A soft edge is measured against the strongest paint in a square of this side.
_SOFT_WINDOW_PX = 21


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


class Mask:
    """A mask file, turned upright. Its pixels are codes, so a colour profile is never applied to them."""

    def __init__(self, path: Path) -> None:
        with open_image(path) as image:
            if image.mode.startswith("RGB") and any(";16" in str(tile.args) for tile in image.tile):
                # Pillow keeps only the high byte of these, in which class numbers are all 0.
                deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
                if deep is None or 0 < deep[..., :3].max() <= 255:
                    raise InputError(path, "the mask has several channels of 16 bits: save it with 8 bits, or as grey")
            self.is_lossy = image.format in ("JPEG", "MPO")
            self.image: Image.Image = as_mask(image, str(path)) if image.format == "TIFF" else image
            ImageOps.exif_transpose(self.image, in_place=True)
        self.path, self.is_exact = path, KEEP_SPECKS in image.info

    @property
    def is_partly_transparent(self) -> bool:
        return self.image.has_transparency_data and self._layers()[1] is not None

    def numbers(self) -> Array:
        """Its grey levels or palette indices."""
        if len(self.image.getbands()) == 1:
            values = np.asarray(self.image.convert("L") if self.image.mode == "1" else self.image)
            if values.dtype.kind == "f" and (values != values.round()).any():
                raise InputError(self.path, "the mask holds fractions: save it as a PNG of class numbers")
            if not self._has_shuffled_palette():
                return values if values.dtype == np.uint8 else values.astype(np.int32)
        colours, opacity = self._layers()
        if opacity is not None:
            # Paint of one colour on a transparent layer shows only in the opacity, unless it is a class number.
            paint = colours[opacity > opacity.max() // 2]
            if not np.ptp(paint, axis=0).any() and not 0 < paint.max() < _FAINT:
                return opacity
            colours = self.colours((0, 0, 0))
        red, green, blue = cv2.split(colours)
        if (red != green).any() or (red != blue).any():
            raise InputError(self.path, "the mask is in colour: save it as a grey or palette PNG of class numbers")
        return red

    def colours(self, background: tuple[int, ...]) -> Picture:
        """Its colours, with `background` where it is transparent."""
        colours, opacity = self._layers()
        if opacity is None:
            return colours
        solid = solid_part(opacity)
        return np.where((opacity > 0 if solid is None else solid)[..., None], colours, np.array(background, np.uint8))

    def palette(self) -> dict[int, tuple[int, ...]]:
        """The colour of each palette index that is used."""
        if self.image.mode != "P":
            return {}
        entries = self.image.getpalette() or []
        used = np.flatnonzero(self.image.histogram()).tolist()
        return {index: tuple(entries[3 * index : 3 * index + 3]) or (0, 0, 0) for index in used}

    def _has_shuffled_palette(self) -> bool:
        """Programs that make PNG files smaller give the black background any index."""
        palette = self.palette()
        if not palette or palette.get(0) == (0, 0, 0):
            return False
        return palette[int(np.argmax(self.image.histogram()))] == (0, 0, 0)

    def _layers(self) -> tuple[Picture, Array | None]:
        """The colours and, if it varies, the opacity."""
        if not self.image.has_transparency_data:
            return np.asarray(self.image.convert("RGB")), None
        pixels = np.asarray(self.image.convert("RGBA"))
        colours, opacity = np.ascontiguousarray(pixels[..., :3]), np.ascontiguousarray(pixels[..., 3])
        if not opacity.any() and (colours == colours[0, 0]).all():
            return np.zeros_like(colours), None
        return colours, opacity if np.ptp(opacity) else None


def on_slope(levels: Array) -> Array:
    """The pixels that have both a lower and a higher neighbour, as those of a soft edge do."""
    levels, square = levels if levels.dtype == np.uint8 else levels.astype(np.float32), np.ones((3, 3), np.uint8)
    return (cv2.erode(levels, square) < levels) & (levels < cv2.dilate(levels, square))


def solid_part(levels: Array, *, is_lossy: bool = False) -> Array | None:
    """The marks of a mask that is white on black, with hard or soft edges. None if its greys are not just edges.

    A mark ends at half the strongest level near it, since a thin crack from a soft brush never gets to white.
    """
    if levels.min() < 0 or ((peak := int(levels.max())) < _FAINT and not is_lossy):
        return None if levels.any() else levels > 0
    if peak > 255:
        levels, peak = np.ceil(levels / 257).clip(0, 255), peak // 257
    levels = levels.astype(np.uint8, copy=False)
    if is_lossy:
        if peak < _FAINT:
            return None if peak else levels > 0
        levels = levels * (levels >= _FAINT)
    if not ((levels > 0) & (levels < _NEARLY_WHITE)).any():
        return levels > 0
    greys, slope = (levels >= _FAINT) & (levels < 0.9 * peak), on_slope(levels)
    if not (slope.any() or peak >= _NEARLY_WHITE) or 4 * np.count_nonzero(greys & slope) < np.count_nonzero(greys):
        return None
    nearby = cv2.dilate(levels, np.ones((_SOFT_WINDOW_PX, _SOFT_WINDOW_PX), np.uint8))
    solid = (levels > nearby // 2) & (levels >= _FAINT)
    # A faint mark that is no part of a solid one would be lost.
    return solid if patches_with(nearby > 0, solid)[nearby > 0].all() else None


def patches_with(marks: Array, seeds: Array) -> Array:
    """The patches of `marks` that have a pixel in `seeds`."""
    numbers = cv2.connectedComponents(marks.view(np.uint8))[1]
    return np.isin(numbers, numbers[seeds & marks])


def patches(mask: Array, background: int = 0) -> Iterator[tuple[int, Array, int]]:
    """The value, outline and pixel count of each 8-connected patch of one value but the background's."""
    for value in np.unique(mask[mask != background]).tolist():
        own = (mask == value).astype(np.uint8, order="C")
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
    picture, stored = read_picture(path), Mask(mask_path)
    solid = solid_part(values := stored.numbers(), is_lossy=stored.is_lossy)
    if solid is None and stored.is_lossy:
        raise InputError(mask_path, "JPEG changes a mask's values: save it as PNG, or make the pores white")
    mask = (values if solid is None else solid).astype(np.int64)
    if mask.shape != picture.shape[:2]:
        sizes = ["{1} x {0}".format(*shape) for shape in (mask.shape, picture.shape)]
        raise InputError(mask_path, f"the mask is {sizes[0]} and its photo {sizes[1]}: save both at one size")
    if (share := np.count_nonzero(mask) / mask.size) > _MOST_SHARE:
        raise InputError(mask_path, f"it marks {share:.0%} of the photo as pores: make the wood black (0)")
    regions = cv2.connectedComponents((mask > 0).view(np.uint8), connectivity=4)[1]
    pores = np.zeros(mask.shape, np.int32)
    pores[mask > 0] = np.unique((regions * (mask.max() + 1) + mask)[mask > 0], return_inverse=True)[1] + 1
    return MaskedPhoto(path, picture, pores)
