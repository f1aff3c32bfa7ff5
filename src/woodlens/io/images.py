"""The one image reader: any common format, or an array, to upright 8-bit RGB."""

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
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from woodlens.core import Array, InputError, Picture
from woodlens.io.files import PathLike, describe_os_error, replacing

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif"})
# A 6 m board at 0.06 x 0.15 mm a pixel has 112 million.
MAX_PIXELS = 250_000_000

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


def read_photo(source: PictureSource, *, shrink: tuple[float, float] = (1, 1), least_side: int | None = None) -> Photo:
    """Read a picture, at a lower resolution where that is quicker.

    The result is at most `shrink` times coarser in x and y or, given `least_side`, at least that many pixels a side.
    """
    if isinstance(source, np.ndarray):
        pixels = _as_rgb(source, "array")
        return Photo(pixels, (pixels.shape[1], pixels.shape[0]), is_deep=source.dtype != np.uint8)
    with open_image(Path(source)) as image:
        return _decode(image, str(source), shrink, least_side)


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
            pixels = image.width * image.height
            if pixels > MAX_PIXELS:
                raise InputError(path, _TOO_LARGE)
            with _without_pillow_limit if _without_pillow_limit.is_needed(pixels) else nullcontext():
                yield image
    except UnidentifiedImageError as error:
        raise InputError(path, "not a JPEG, PNG, TIFF, BMP, WebP or HEIC picture, or a damaged one") from error
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise InputError(path, _TOO_LARGE) from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, cv2.error) as error:
        if isinstance(error, OSError) and error.errno:
            raise InputError(path, describe_os_error(error)) from error
        raise InputError(path, f"the picture is truncated or damaged ({' '.join(str(error).split())})") from error


def _turn(image: Image.Image) -> tuple[int, int, int]:
    return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1), (0, 0, 0))


def _open(file: io.BufferedReader) -> ImageFile.ImageFile:
    if file.peek(8)[4:8] != b"ftyp":
        with _without_pillow_limit:
            return Image.open(file, formats=["JPEG", "PNG", "BMP", "TIFF", "WEBP"])
    # This library is slow to import. Its class is used directly, as registering it would change Pillow for everyone.
    from pi_heif import HeifImageFile, is_supported

    if is_supported(file.peek(12)[:12]):
        with suppress(SyntaxError):
            return HeifImageFile(file)
    raise UnidentifiedImageError


def _decode(image: ImageFile.ImageFile, name: str, shrink: tuple[float, float], least_side: int | None) -> Photo:
    width, height = image.size
    if image.format == "TIFF" and _has_more_pages(image):
        raise InputError(name, "the TIFF has several pages: save each as its own file")
    deep = _has_16_bit_colour(image)
    # Pillow turns a TIFF upright by itself.
    swap, flip_rows, flip_columns = (0, 0, 0) if image.format == "TIFF" else _turn(image)
    focal_length = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.FocalLengthIn35mmFilm)
    if least_side:
        shrink = (min(width, height) / least_side,) * 2
    shrink_x, shrink_y = shrink[::-1] if swap else shrink

    if deep:
        stored = _read_16_bit_colour(name)
    else:
        stored = _read_reduced(image, (int(width / shrink_x) or 1, int(height / shrink_y) or 1))
    pixels = _as_rgb(stored, name)
    if swap:
        pixels, width, height = cv2.transpose(pixels), height, width
    if flip_rows or flip_columns:
        pixels = cv2.flip(pixels, -1 if flip_rows and flip_columns else flip_columns)
    focal_length_mm = float(focal_length) if isinstance(focal_length, int) else None
    return Photo(pixels, (width, height), focal_length_mm, stored.dtype != np.uint8)


def _read_reduced(opened: ImageFile.ImageFile, least_size: tuple[int, int]) -> Array:
    if opened.format in ("JPEG", "MPO"):
        opened.draft(None, least_size)
    image: Image.Image = opened
    if image.mode.startswith(("I", "F")):
        return np.asarray(image)
    if image.mode not in ("L", "RGB") or image.has_transparency_data:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    factors = (max(image.width // least_size[0], 1), max(image.height // least_size[1], 1))
    return np.asarray(image if factors == (1, 1) else image.reduce(factors))


def _has_more_pages(image: ImageFile.ImageFile) -> bool:
    """Whether a TIFF has a second page that is more than a thumbnail."""
    if not getattr(image, "is_animated", False):
        return False
    width = image.width
    image.seek(1)
    is_page = image.width > width / 1.5
    image.seek(0)
    return is_page


def _has_16_bit_colour(image: ImageFile.ImageFile) -> bool:
    return (
        image.mode in ("RGB", "RGBA") and any(";16" in str(tile.args) for tile in image.tile) and image.format != "BMP"
    )


def _read_16_bit_colour(path: str) -> Array:
    """Decode with OpenCV, because Pillow keeps only the high byte. That is 4 bits of a 12-bit camera's data."""
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its 16-bit data cannot be decoded")
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA, pixels)


def _as_rgb(pixels: Array, name: str) -> Picture:
    channels = 1 if pixels.ndim == 2 else pixels.shape[-1] if pixels.ndim == 3 else 0
    if channels not in (1, 3, 4) or pixels.size == 0 or pixels.dtype.kind not in "uif":
        raise InputError(name, f"{pixels.dtype} values of shape {pixels.shape} are not a grey, RGB or RGBA picture")
    if pixels.shape[0] * pixels.shape[1] > MAX_PIXELS:
        raise InputError(name, _TOO_LARGE)
    if channels == 4:
        # What is transparent is not wood, so it becomes black like a belt.
        opacity = cv2.cvtColor(_as_8_bits(pixels[..., 3], name), cv2.COLOR_GRAY2RGB)
        return cv2.multiply(_as_8_bits(pixels[..., :3], name), opacity, scale=1 / 255)
    pixels = _as_8_bits(pixels, name)
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if channels == 1 else pixels


def _as_8_bits(values: Array, name: str) -> Array:
    if values.dtype == np.uint8:
        return np.ascontiguousarray(values)
    lowest, highest = float(values.min()), float(values.max())
    if not 0 <= lowest <= highest <= 65535:
        raise InputError(name, f"pixel values run from {lowest:g} to {highest:g}, outside 0 to 65535")
    # Cameras store 10, 12 or 14 bits in 16, and no header says so reliably. So the white level is inferred from the
    # brightest pixels, leaving out the few that may be faulty.
    samples = values[:: len(values) // 200 + 1, :: values.shape[1] // 200 + 1]
    highest = float(np.quantile(samples, 0.999, method="higher"))
    whites = [1] if values.dtype.kind == "f" else []
    whites += [] if values.dtype.itemsize == 2 and values.dtype.kind == "u" else [255]
    white = next(white for white in [*whites, 1023, 4095, 16383, 65535] if highest <= white)
    native = values if values.dtype == np.uint16 else values.astype(np.float32)
    return cv2.convertScaleAbs(np.ascontiguousarray(native), alpha=255 / white)
