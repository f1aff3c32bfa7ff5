"""Converting a picture from the colour space that it declares to sRGB, which the models and the rules assume."""

from functools import cache, lru_cache

import numpy as np
from PIL import ExifTags, Image

from woodlens.core import Array, Picture

# The many versions of the sRGB profile agree to within this many levels of 255.
_SRGB_TOLERANCE = 2
# HEIC may name a space by ITU-T H.273 in place of a profile: its primaries, and a transfer curve that is not for HDR.
_PRIMARIES = {9: "rec2020", 12: "displayp3"}
_HDR_CURVES = (16, 18)
_UNCALIBRATED = 0xFFFF


def declared_profile(image: Image.Image) -> bytes | None:
    """The embedded ICC profile, or else the profile of the space that the picture names."""
    if embedded := image.info.get("icc_profile"):
        return embedded if isinstance(embedded, bytes) else None
    if (named := image.info.get("nclx_profile")) and named["transfer_characteristics"] not in _HDR_CURVES:
        name = _PRIMARIES.get(named["color_primaries"])
        return _named_profile(name) if name else None
    # A camera that is set to Adobe RGB embeds no profile, and marks the file as a DCF option file.
    exif = image.getexif()
    own = exif.get_ifd(ExifTags.IFD.Exif)
    is_marked = own.get(ExifTags.Base.ColorSpace) == _UNCALIBRATED and ExifTags.IFD.Interop in own
    if is_marked and exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == "R03":
        return _named_profile("adobergb")
    return None


@lru_cache(maxsize=16)
def needs_converting(profile: bytes, channels: int) -> bool:
    """False for sRGB. As in viewers, it is also false for a profile that is damaged or made for other channels."""
    from imagecodecs import CmsError

    # The strongest colours are left out, because versions of sRGB differ most there.
    levels = np.arange(32, 256, 32, dtype=np.uint8)
    probe = np.stack(np.meshgrid(*[levels] * channels), axis=-1).reshape(1, -1, channels)
    try:
        converted = to_srgb(probe, profile)
    except CmsError:
        return False
    return channels == 4 or bool(np.abs(converted - probe.astype(int)).max() > _SRGB_TOLERANCE)


def is_linear(profile: bytes, channels: int) -> bool:
    """Whether values are in proportion to the light. Half of white is then 188 in sRGB, and otherwise 128 to 146."""
    return bool(to_srgb(np.full((1, 1, channels), 128, np.uint8), profile).min() > 170)


def to_srgb(colours: Array, profile: bytes) -> Picture:
    """Convert height x width x channels values of uint8 or uint16, which use their type's whole range."""
    if colours.shape[2] == 1:
        return _grey_table(profile, colours.dtype.str)[colours[..., 0]]
    return _transform(colours, profile, "rgb" if colours.shape[2] == 3 else "cmyk")


@lru_cache(maxsize=16)
def _grey_table(profile: bytes, dtype: str) -> Array:
    """The colour of every grey level. Little CMS's own shortcut for grey is off by several levels in the shadows."""
    from imagecodecs import CMS

    levels = np.arange(np.iinfo(dtype).max + 1, dtype=dtype)
    return _transform(levels[None], profile, "gray", CMS.FLAGS.NOOPTIMIZE)[0]


def _transform(values: Array, profile: bytes, space: str, flags: int = 0) -> Picture:
    from imagecodecs import cms_transform

    return cms_transform(
        np.ascontiguousarray(values), profile, _named_profile("srgb"),
        colorspace=space, planar=False, outcolorspace="rgb", outdtype=np.uint8, flags=flags,
    )  # fmt: skip


@cache
def _named_profile(name: str) -> bytes:
    from imagecodecs import cms_profile

    return cms_profile(name)  # type: ignore[arg-type]
