"""The one image reader: any common format, or an array, to upright 8-bit sRGB."""

import io
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin, UnidentifiedImageError

from woodlens.core import OUT_OF_MEMORY, Array, InputError, Picture, WoodlensError, is_out_of_memory
from woodlens.io.bayer import RAW_BAYER, is_bayer, is_bayer_image
from woodlens.io.colour_profiles import declared_profile, needs_converting
from woodlens.io.files import PathLike, describe_os_error, replacing
from woodlens.io.pixels import Samples, as_rgb, in_bands
from woodlens.io.tiff import TiffHeader, read_deep_tiff

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif"})
# A 6 m board at 0.06 x 0.15 mm a pixel has 112 million.
MAX_PIXELS = 250_000_000
# The longer side over the shorter. The 25 mm edge of that board has 600.
MAX_ASPECT = 10_000

PictureSource = PathLike | Array

_TOO_LARGE = f"the picture has more than {MAX_PIXELS:,} pixels: reduce it, or split it into frames"
# The `PictureLayout.turn` for each EXIF orientation.
_UPRIGHT = {2: (0, 0, 1), 3: (0, 1, 1), 4: (0, 1, 0), 5: (1, 0, 0), 6: (1, 0, 1), 7: (1, 1, 1), 8: (1, 1, 0)}


class Photo(NamedTuple):
    """Decoded pixels, which may be coarser than the source's."""

    pixels: Picture
    # The upright source's width and height.
    size: tuple[int, int]
    # The focal length as on 35 mm film, if the camera recorded it.
    focal_length_mm: float | None = None
    # Whether the source has more than 8 bits, so that its white was guessed from its brightest pixels.
    is_deep: bool = False


class PictureLayout(NamedTuple):
    # The upright width and height.
    size: tuple[int, int]
    # How the stored pixels are made upright: whether to swap the axes, then flip the rows, then flip the columns.
    turn: tuple[int, int, int]


class _WithoutPillowLimit:
    """Suspends Pillow's pixel limit, which is lower than a long board, and puts it back when the last thread leaves.

    Pillow has no way to set the limit for one picture, and it checks it while it parses a header. So the limit is
    suspended only for that moment, and for decoding a picture that is over it. `MAX_PIXELS` is checked in its place.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._threads = 0
        self._limit: int | None = None

    def is_needed(self, pixels: int) -> bool:
        with self._lock:
            limit = self._limit if self._threads else Image.MAX_IMAGE_PIXELS
        return limit is not None and pixels > limit

    def __enter__(self) -> None:
        with self._lock:
            if not self._threads:
                self._limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
            self._threads += 1

    def __exit__(self, *_error: object) -> None:
        with self._lock:
            self._threads -= 1
            if not self._threads:
                Image.MAX_IMAGE_PIXELS = self._limit


_without_pillow_limit = _WithoutPillowLimit()


def source_name(source: PictureSource) -> str:
    return "array" if isinstance(source, np.ndarray) else str(source)


def read_picture(source: PictureSource) -> Picture:
    """Read a file, or take an array (grey, RGB or RGBA; 8 or 16 bits, or floats from 0 to 1), at full size."""
    return read_photo(source).pixels


def read_photo(
    source: PictureSource,
    *,
    shrink: tuple[float, float] = (1, 1),
    least_side: int | None = None,
    as_stored: bool = False,
) -> Photo:
    """Read a picture, at a lower resolution where that is quicker.

    The result is at most `shrink` times coarser in x and y or, given `least_side`, at least that many pixels a side.
    With `as_stored`, a colour profile is not applied and a raw Bayer frame is not refused.
    """
    if isinstance(source, np.ndarray):
        _check_array(source)
        if not as_stored and is_bayer(source):
            raise InputError("array", RAW_BAYER)
        pixels = as_rgb(Samples.of(source), "array")
        return Photo(pixels, (pixels.shape[1], pixels.shape[0]), is_deep=source.dtype != np.uint8)
    with open_image(Path(source)) as image:
        return _decode(image, str(source), shrink, least_side, as_stored=as_stored)


def read_layout(path: PathLike) -> PictureLayout:
    """Read the size and orientation from the header, without decoding the picture."""
    with open_image(Path(path)) as image:
        turn = _turn(image)
        return PictureLayout(image.size[::-1] if turn[0] and image.format != "TIFF" else image.size, turn)


def capture_seconds(path: Path) -> float:
    """When a photo was taken, by the camera's own clock. NaN if that is not recorded."""
    with open_image(path) as image:
        written = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    try:
        return datetime.strptime(str(written)[:19], "%Y:%m:%d %H:%M:%S").replace(tzinfo=UTC).timestamp()
    except ValueError:
        return math.nan


def encode_picture(picture: Picture, suffix: str) -> bytes:
    """A picture as the bytes of a `.jpg` or `.png` file."""
    options = [cv2.IMWRITE_JPEG_QUALITY, 92] if suffix.lower() in (".jpg", ".jpeg") else []
    return cv2.imencode(suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def write_picture(path: PathLike, picture: Picture) -> None:
    with replacing(path) as partial:
        partial.write_bytes(encode_picture(picture, partial.suffix))


@contextmanager
def open_image(path: Path) -> Iterator[ImageFile.ImageFile]:
    """Open a picture and check its header. Whatever goes wrong in the block becomes an `InputError`."""
    if path.is_dir():
        raise InputError(path, "the folder holds no pictures")
    try:
        with path.open("rb") as file:
            if not file.peek(1):
                raise InputError(path, "the file is empty")
            image = _open(file)
            _check_size(*image.size, path)
            with (
                _without_pillow_limit if _without_pillow_limit.is_needed(image.width * image.height) else nullcontext()
            ):
                yield image
    except UnidentifiedImageError as error:
        raise InputError(path, "not a JPEG, PNG, TIFF, BMP, WebP or HEIC picture, or a damaged one") from error
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise InputError(path, _TOO_LARGE) from error
    except WoodlensError:
        raise
    except Exception as error:  # A decoder may raise anything on a damaged file.
        if is_out_of_memory(error):
            raise InputError(path, OUT_OF_MEMORY) from error
        if isinstance(error, OSError) and error.errno:
            raise InputError(path, describe_os_error(error)) from error
        raise InputError(path, f"the picture is truncated or damaged ({' '.join(str(error).split())})") from error


def _turn(image: Image.Image) -> tuple[int, int, int]:
    return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1), (0, 0, 0))


def _open(file: io.BufferedReader) -> ImageFile.ImageFile:
    if file.peek(8)[4:8] != b"ftyp":
        is_tiff = file.peek(4)[:4] in TiffImagePlugin.PREFIXES
        with _without_pillow_limit, suppress(UnidentifiedImageError):
            return Image.open(file, formats=["JPEG", "PNG", "BMP", "TIFF", "WEBP"])
        if not is_tiff:
            raise UnidentifiedImageError
        return TiffHeader(file)
    # This library is slow to import. Its class is used directly, as registering it would change Pillow for everyone.
    from pi_heif import HeifImageFile, is_supported

    if is_supported(file.peek(12)[:12]):
        with suppress(SyntaxError):
            return HeifImageFile(file)
    raise UnidentifiedImageError


def _check_size(width: int, height: int, source: object) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(source, _TOO_LARGE)
    if max(width, height) > MAX_ASPECT * min(width, height):
        shape = f"{width:,} x {height:,} pixels, more than {MAX_ASPECT:,} times as long as it is wide"
        raise InputError(source, f"the picture is {shape}: check how it was saved")


def _check_array(pixels: Array) -> None:
    channels = 1 if pixels.ndim == 2 else pixels.shape[-1] if pixels.ndim == 3 else 0
    if channels not in (1, 3, 4) or pixels.size == 0 or pixels.dtype.kind not in "uif":
        raise InputError("array", f"{pixels.dtype} values of shape {pixels.shape} are not a grey, RGB or RGBA picture")
    _check_size(pixels.shape[1], pixels.shape[0], "array")


def _decode(
    image: ImageFile.ImageFile, name: str, shrink: tuple[float, float], least_side: int | None, *, as_stored: bool
) -> Photo:
    width, height = image.size
    # This comes first, as looking for a PNG's EXIF data decodes it and forgets its depth.
    samples = _read_deep(image, name)
    swap, flip_rows, flip_columns = _turn(image)
    focal_length = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.FocalLengthIn35mmFilm)
    profile = None if as_stored else declared_profile(image)

    if samples:
        if not as_stored and is_bayer(samples.colours):
            raise InputError(name, RAW_BAYER)
        pixels = as_rgb(samples, name, profile)
        height, width = pixels.shape[:2]
    else:
        if image.format == "TIFF":
            # Pillow turns a TIFF upright by itself.
            swap = flip_rows = flip_columns = 0
        if least_side:
            shrink = (min(width, height) / least_side,) * 2
        shrink_x, shrink_y = shrink[::-1] if swap else shrink
        least_size = (int(width / shrink_x) or 1, int(height / shrink_y) or 1)
        pixels = _read_reduced(image, name, least_size, profile, may_be_bayer=as_stored)
    if swap:
        pixels, width, height = cv2.transpose(pixels), height, width
    if flip_rows or flip_columns:
        pixels = cv2.flip(pixels, -1 if flip_rows and flip_columns else flip_columns)
    focal_length_mm = float(focal_length) if isinstance(focal_length, int) else None
    return Photo(pixels, (width, height), focal_length_mm, samples is not None and samples.colours.dtype != np.uint8)


def _read_reduced(
    image: ImageFile.ImageFile, name: str, least_size: tuple[int, int], profile: bytes | None, *, may_be_bayer: bool
) -> Picture:
    if image.format in ("JPEG", "MPO"):
        image.draft(None, least_size)
    image.load()
    width, height = image.size
    factors = (max(width // least_size[0], 1), max(height // least_size[1], 1))
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * image.has_transparency_data
    if image.mode == "CMYK" and profile and needs_converting(profile, 4):
        mode = "CMYK"
    # Reducing would blur the pattern. Otherwise it is quicker to look for it in the array.
    if not may_be_bayer and factors != (1, 1) and is_bayer_image(image):
        raise InputError(name, RAW_BAYER)

    def convert(top: int, bottom: int) -> Picture:
        band = image if bottom - top == height else image.crop((0, top, width, bottom))
        band = band if band.mode == mode else band.convert(mode)
        values = np.asarray(band if factors == (1, 1) else band.reduce(factors))
        if not may_be_bayer and factors == (1, 1) and is_bayer(values):
            raise InputError(name, RAW_BAYER)
        return as_rgb(Samples(values) if mode == "CMYK" else Samples.of(values), name, profile)

    return in_bands(convert, height, width, factors[1])


def _read_deep(image: ImageFile.ImageFile, name: str) -> Samples | None:
    """All the bits of a picture that has more than 8, or None for one that Pillow decodes properly.

    Of 16-bit colour, Pillow keeps only the high byte. That is 4 bits of a 12-bit camera's data.
    """
    if image.format == "TIFF":
        return read_deep_tiff(image, name)
    if image.mode.startswith(("I", "F")):
        return Samples.of(np.asarray(image))
    if image.format != "PNG" or not any(";16" in str(tile.args) for tile in image.tile):
        return None
    pixels = cv2.imdecode(np.fromfile(name, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its 16-bit data cannot be decoded")
    return Samples.of(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA, pixels))
