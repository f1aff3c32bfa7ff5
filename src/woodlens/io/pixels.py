"""From decoded values of any depth and colour space to 8-bit sRGB."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.core import Array, InputError, Picture
from woodlens.io.colour_profiles import is_linear, needs_converting, to_srgb

# A larger picture is converted in bands of this size, so that the copies made on the way stay small.
_BAND_PIXELS = 25_000_000


class Samples(NamedTuple):
    # Height x width x 1, 3 or 4 values, for grey, RGB or CMYK. CMYK needs a profile.
    colours: Array
    opacity: Array | None = None
    # The highest value that a sample can have, if the file says so.
    white: int | None = None

    @classmethod
    def of(cls, values: Array) -> Samples:
        """From grey or RGB values, with or without opacity as their last channel."""
        values = np.atleast_3d(values)
        return cls(values[..., :-1], values[..., -1]) if values.shape[2] in (2, 4) else cls(values)


def as_rgb(samples: Samples, name: str, profile: bytes | None = None) -> Picture:
    colours, opacity, white = samples
    if profile and not needs_converting(profile, colours.shape[2]):
        profile = None
    # In a linear scan, dark wood has values as low as a 12-bit camera's, so nothing is guessed.
    is_full_range = profile and colours.dtype == np.uint16 and is_linear(profile, colours.shape[2])
    white = white or (65535 if is_full_range else guess_white(colours, name))
    opaque = white if opacity is None else samples.white or guess_white(opacity, name)

    def convert(top: int, bottom: int) -> Picture:
        rgb = _converted(colours[top:bottom], white, profile)
        if opacity is None:
            return rgb
        # What is transparent is not wood, so it becomes black like a belt.
        return cv2.multiply(rgb, _converted(opacity[top:bottom, :, None], opaque, None), scale=1 / 255)

    return in_bands(convert, *colours.shape[:2])


def in_bands(convert: Callable[[int, int], Picture], height: int, width: int, reduction: int = 1) -> Picture:
    """Join what `convert` makes of each band of rows. It makes one row of every `reduction` rows."""
    step = max(_BAND_PIXELS // width // reduction, 1) * reduction
    first = convert(0, min(step, height))
    if step >= height:
        return first
    whole = np.empty((-(-height // reduction), *first.shape[1:]), np.uint8)
    for top in range(0, height, step):
        whole[top // reduction : (top + step) // reduction] = convert(top, min(top + step, height)) if top else first
    return whole


def guess_white(values: Array, name: str) -> int:
    """Cameras store 10, 12 or 14 bits in 16, and no header says so reliably. So the brightest pixels decide."""
    if values.dtype == np.uint8:
        return 255
    if values.dtype != np.uint16:
        lowest, highest = float(values.min()), float(values.max())
        if not 0 <= lowest <= highest <= 65535:
            raise InputError(name, f"pixel values run from {lowest:g} to {highest:g}, outside 0 to 65535")
    samples = values[:: len(values) // 200 + 1, :: values.shape[1] // 200 + 1]
    # A few pixels may be faulty.
    highest = float(np.quantile(samples, 0.999, method="higher"))
    whites = [1] if values.dtype.kind == "f" else []
    whites += [] if values.dtype.itemsize == 2 and values.dtype.kind == "u" else [255]
    return next(white for white in [*whites, 1023, 4095, 16383, 65535] if highest <= white)


def _converted(colours: Array, white: int, profile: bytes | None) -> Picture:
    if profile:
        # Reducing to 8 bits first would lose the shadows of a linear scan.
        if (colours.dtype, white) not in ((np.uint8, 255), (np.uint16, 65535)):
            colours = (colours * np.float32(65535 / white) + 0.5).clip(0, 65535).astype(np.uint16)
        return to_srgb(colours, profile)
    values = _as_8_bits(colours, white)
    return cv2.cvtColor(values, cv2.COLOR_GRAY2RGB) if colours.shape[2] == 1 else values


def _as_8_bits(values: Array, white: int) -> Array:
    if values.dtype == np.uint8 and white == 255:
        return np.ascontiguousarray(values)
    native = values if values.dtype == np.uint16 else values.astype(np.float32)
    return cv2.convertScaleAbs(np.ascontiguousarray(native), alpha=255 / white)
