"""The TIFF files that Pillow misreads or cannot open: those of more than 8 bits, and those with extra channels."""

from collections.abc import Iterator
from itertools import islice
from typing import IO

import numpy as np
from PIL import Image, ImageChops, ImageFile, TiffImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from woodlens.core import Array, InputError
from woodlens.io.bayer import RAW_BAYER
from woodlens.io.pixels import Samples, guess_white

# Values of the tags PhotometricInterpretation, PlanarConfiguration and ExtraSamples.
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _COLOUR_FILTER_ARRAY = 0, 1, 2, 32803
_SEPARATE_PLANES = 2
_OPACITY = 2
_COLOUR_CHANNELS = {_WHITE_IS_ZERO: 1, _BLACK_IS_ZERO: 1, _RGB: 3}
_BIGTIFF = 43


class TiffHeader(ImageFile.ImageFile):
    """Gives the size, orientation and profile of a TIFF that Pillow cannot open. `read_deep_tiff` reads its pixels."""

    format = "TIFF"

    def _open(self) -> None:
        assert self.fp is not None
        tags = next(_pages(self.fp), None)
        if tags is None or Tag.ImageWidth not in tags or Tag.ImageLength not in tags:
            raise UnidentifiedImageError
        self.tags = tags
        self.getexif()[Tag.Orientation] = tags.get(Tag.Orientation, 1)
        self.info["icc_profile"] = tags.get(Tag.InterColorProfile)
        # Like Pillow, this gives the upright size of a TIFF.
        size = (tags[Tag.ImageWidth], tags[Tag.ImageLength])
        self._mode, self._size = "RGB", size[::-1] if tags.get(Tag.Orientation) in (5, 6, 7, 8) else size


def read_deep_tiff(image: ImageFile.ImageFile, name: str) -> Samples | None:
    """The samples, not yet turned upright, or None if Pillow reads this TIFF properly. Several pages are refused."""
    assert image.fp is not None
    tags = next(_pages(image.fp))
    # A second picture may be only a thumbnail.
    if tags.next and any(
        page.get(Tag.ImageWidth, 0) > tags[Tag.ImageWidth] / 1.5 for page in islice(_pages(image.fp), 1, 2)
    ):
        raise InputError(name, "the TIFF has several pages: save each as its own file")
    bits, is_planar = max(tags.get(Tag.BitsPerSample, [1])), tags.get(Tag.PlanarConfiguration) == _SEPARATE_PLANES
    if bits <= 8 and not (isinstance(image, TiffHeader) or (is_planar and Tag.ExtraSamples in tags)):
        return None
    # Pillow keeps the high byte of 16-bit CMYK, which is enough because no camera writes it.
    if image.mode == "CMYK" and (bits <= 8 or not is_planar):
        return None

    meaning, channels = tags.get(Tag.PhotometricInterpretation, _BLACK_IS_ZERO), tags.get(Tag.SamplesPerPixel, 1)
    if meaning == _COLOUR_FILTER_ARRAY:
        raise InputError(name, RAW_BAYER)
    count = _COLOUR_CHANNELS.get(meaning, 0)
    if not 0 < count <= channels <= count + (1 if count == 1 else 2):
        raise InputError(name, "the TIFF's channels are not marked as grey or RGB: save it as RGB")

    from imagecodecs import tiff_decode

    image.fp.seek(0)
    values, shape = tiff_decode(image.fp.read()), (tags[Tag.ImageLength], tags[Tag.ImageWidth])
    values = np.moveaxis(values.reshape(channels, *shape), 0, 2) if is_planar else values.reshape(*shape, channels)
    colours, white = values[..., :count], 2**bits - 1 if bits < 16 else None
    if meaning == _WHITE_IS_ZERO:
        colours = _inverted(colours, white, name)
    # Premultiplied colours are already black where they are transparent. Any other extra channel, such as a scanner's
    # infrared, is not part of the picture. Some programs write RGBA without saying what the fourth channel is.
    extras = tags.get(Tag.ExtraSamples, (_OPACITY,) * (channels == count + 1))
    return Samples(colours, values[..., count + extras.index(_OPACITY)] if _OPACITY in extras else None, white)


def as_mask(image: ImageFile.ImageFile, name: str) -> Image.Image:
    """The TIFF as an image of the class numbers that were saved in it."""
    assert image.fp is not None
    tags = next(_pages(image.fp))
    if tags.next:
        raise InputError(name, "the mask has several pages: save all its classes in one PNG")
    if isinstance(image, TiffHeader):
        if tags.get(Tag.SamplesPerPixel, 1) > 1:
            raise InputError(name, "the mask has several channels of this depth: save it with 8 bits, or as grey")
        from imagecodecs import tiff_decode

        image.fp.seek(0)
        mask = Image.fromarray(tiff_decode(image.fp.read()).astype(np.float32))
        mask.getexif()[Tag.Orientation] = tags.get(Tag.Orientation, 1)
        return mask
    # Pillow inverts these. Paint programs mean that, but ImageJ and tifffile mean the stored numbers.
    if tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO and image.mode in ("1", "L"):
        counts = image.histogram()
        return ImageChops.invert(image) if counts[-1] > counts[0] else image
    return image


def _pages(file: IO[bytes]) -> Iterator[TiffImagePlugin.ImageFileDirectory_v2]:
    """The tags of each page."""
    file.seek(0)
    header = file.read(16)
    header = header if _BIGTIFF in header[2:4] else header[:8]
    place = TiffImagePlugin.ImageFileDirectory_v2(header).next
    while place:
        file.seek(place)
        tags = TiffImagePlugin.ImageFileDirectory_v2(header)
        tags.load(file)
        yield tags
        place = tags.next


def _inverted(values: Array, black: int | None, name: str) -> Array:
    black = black or guess_white(values, name)
    # Values that fit 14 bits may as well be those of pale wood in 16 bits. Smaller ones would be a blank page.
    if black == 16383:
        black = 65535
    return black - np.minimum(values, black)
