import cv2
import numpy as np
import pytest
import tifffile
from imagecodecs import cms_profile
from PIL import Image, ImageCms

from woodlens.io.colour_profiles import declared_profile
from woodlens.io.images import read_photo, read_picture

PICTURE = cv2.resize(np.random.default_rng(0).integers(60, 200, (4, 6, 3), np.uint8), (96, 64))
# From linear sRGB to each space's linear values, as the spaces' primaries give them.
TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
TO_ADOBE = np.array([[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]])
LINEAR = ((PICTURE / 255 + 0.055) / 1.055) ** 2.4
SHARES = {
    "displayp3": 1.055 * (LINEAR @ TO_P3.T) ** (1 / 2.4) - 0.055,
    "adobergb": (LINEAR @ TO_ADOBE.T) ** (256 / 563),
}


def encoded(space):
    return Image.fromarray((SHARES[space] * 255).round().astype(np.uint8))


def error(pixels, expected=PICTURE):
    return np.abs(pixels.astype(int) - expected).mean()


@pytest.mark.parametrize("space", SHARES)
@pytest.mark.parametrize(
    ("suffix", "mode"), [(".png", "RGB"), (".png", "RGBA"), (".tif", "RGB"), (".jpg", "RGB"), (".webp", "RGB")]
)
def test_a_tagged_picture_is_read_as_srgb(tmp_path, space, suffix, mode):
    path = tmp_path / f"a{suffix}"
    encoded(space).convert(mode).save(
        path,
        icc_profile=cms_profile(space),
        **({} if suffix == ".tif" else {"quality": 100}),
        subsampling=0,
        lossless=True,
    )
    assert error(read_picture(path)) < 0.8
    assert error(read_photo(path, shrink=(2, 2)).pixels, np.asarray(Image.fromarray(PICTURE).reduce(2))) < 1
    assert error(read_photo(path, as_stored=True).pixels) > 2


def test_a_palette_is_converted(tmp_path):
    paletted = encoded("adobergb").quantize()
    paletted.save(tmp_path / "palette.png", icc_profile=cms_profile("adobergb"))
    paletted.convert("RGB").save(tmp_path / "twin.png", icc_profile=cms_profile("adobergb"))
    assert error(read_picture(tmp_path / "palette.png"), read_picture(tmp_path / "twin.png")) == 0


@pytest.mark.parametrize("is_grey", [False, True])
def test_a_dark_linear_scan_keeps_its_shadows_and_its_brightness(tmp_path, is_grey):
    dark = (PICTURE[..., :1] if is_grey else PICTURE) // 3
    linear = (((dark / 255 + 0.055) / 1.055) ** 2.4 * 65535).round().astype(np.uint16)
    profile = cms_profile("gray", gamma=1.0) if is_grey else cms_profile("linearrgb")
    tifffile.imwrite(tmp_path / "a.tif", linear.squeeze(), iccprofile=profile)
    assert error(read_picture(tmp_path / "a.tif"), dark) < 0.2


@pytest.mark.parametrize("white", [4095, 65535])
def test_a_tagged_picture_may_use_12_of_its_16_bits(tmp_path, white):
    values = (SHARES["adobergb"] * white).round().astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", values, iccprofile=cms_profile("adobergb"))
    assert error(read_picture(tmp_path / "a.tif")) < 0.8


def test_a_camera_set_to_adobe_rgb_says_so_only_in_exif(tmp_path):
    exif = Image.Exif()
    exif[0x8769] = {0xA001: 0xFFFF, 0xA005: {1: "R03"}}
    encoded("adobergb").save(tmp_path / "_DSC1.jpg", exif=exif, quality=100, subsampling=0)
    assert error(read_picture(tmp_path / "_DSC1.jpg")) < 0.8


def test_a_heic_may_name_its_primaries():
    image = Image.new("RGB", (1, 1))
    image.info["nclx_profile"] = {"color_primaries": 1, "transfer_characteristics": 13}
    assert declared_profile(image) is None
    image.info["nclx_profile"]["color_primaries"] = 12
    # The header before this holds the time when the profile was made.
    assert declared_profile(image)[128:] == cms_profile("displayp3")[128:]


@pytest.mark.parametrize(
    "profile",
    [ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), b"damaged", cms_profile("gray", gamma=1.0)],
    ids=["sRGB", "damaged", "for grey"],
)
def test_a_profile_that_has_nothing_to_convert_changes_nothing(tmp_path, profile):
    Image.fromarray(PICTURE).save(tmp_path / "a.png", icc_profile=profile)
    assert error(read_picture(tmp_path / "a.png")) == 0
