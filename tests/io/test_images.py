import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from woodlens import InputError
from woodlens.io.images import capture_seconds, read_layout, read_photo, read_picture, write_picture


@pytest.fixture
def picture():
    coarse = np.random.default_rng(0).integers(30, 226, (4, 6, 3), np.uint8)
    return cv2.resize(coarse, (96, 64), interpolation=cv2.INTER_CUBIC)


def error(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize(
    ("suffix", "mode", "tolerance"),
    [
        (".png", "RGB", 0), (".bmp", "RGB", 0), (".tif", "RGB", 0), (".JPG", "RGB", 5), (".webp", "RGB", 5),
        (".png", "RGBA", 0), (".png", "P", 20), (".tif", "CMYK", 0), (".jpg", "CMYK", 5),
    ],
)  # fmt: skip
def test_formats_and_modes_give_the_same_picture(tmp_path, picture, suffix, mode, tolerance):
    path = tmp_path / f"доска 木 #1{suffix}"
    Image.fromarray(picture).convert(mode).save(path)
    assert error(read_picture(path), picture) <= tolerance


@pytest.mark.parametrize("mode", ["L", "LA"])
def test_grey(tmp_path, picture, mode):
    Image.fromarray(picture[..., 0]).convert(mode).save(tmp_path / "grey.png")
    assert (read_picture(tmp_path / "grey.png") == picture[..., :1]).all()


def test_heic(tmp_path):
    path = tmp_path / "photo.jpg"
    path.write_bytes((Path(__file__).parent / "red-left.heic").read_bytes())
    pixels = read_picture(path)
    assert pixels.shape == (64, 96, 3)
    assert pixels[32, 10].tolist() == pytest.approx([220, 30, 30], abs=12)
    assert pixels[32, 85].tolist() == pytest.approx([30, 30, 220], abs=12)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("white", [1023, 4095, 65535])
@pytest.mark.parametrize("grey", [False, True])
def test_deep_files_keep_their_brightness(tmp_path, picture, suffix, white, grey):
    expected = picture[..., :1].repeat(3, axis=2) if grey else picture
    deep = (expected[..., ::-1] / 255 * white).round().astype(np.uint16)
    cv2.imwrite(str(tmp_path / f"deep{suffix}"), deep[..., 0] if grey else deep)
    assert error(read_picture(tmp_path / f"deep{suffix}"), expected) == 0


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation(tmp_path, picture, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"turned{suffix}"
    Image.fromarray(picture).save(path, exif=exif)
    with path.open("rb") as file, Image.open(file) as stored:
        expected = np.asarray(ImageOps.exif_transpose(stored))
    photo = read_photo(path)
    assert error(photo.pixels, expected) == 0
    assert photo.size == read_layout(path).size == ((64, 96) if orientation > 4 else (96, 64))


def test_transparency_becomes_black(picture):
    opacity = np.zeros((*picture.shape[:2], 1), np.uint8)
    assert not read_picture(np.dstack([picture, opacity])).any()


@pytest.mark.parametrize("convert", [lambda p: p / 255, lambda p: p.astype(np.int64), lambda p: p * np.uint16(257)])
def test_arrays(picture, convert):
    assert error(read_picture(convert(picture)), picture) == 0


@pytest.mark.parametrize("array", [np.zeros((0, 4, 3)), np.zeros((3, 8, 8)), np.full((4, 4), np.nan), np.zeros(5)])
def test_arrays_that_are_no_pictures(array):
    with pytest.raises(InputError):
        read_picture(array)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_shrinking_keeps_the_source_size(tmp_path, picture, suffix):
    write_picture(tmp_path / f"a{suffix}", picture)
    photo = read_photo(tmp_path / f"a{suffix}", shrink=(4.5, 4.2))
    assert (photo.size, photo.pixels.shape) == ((96, 64), (16, 24, 3))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp", ".webp"])
def test_truncated(tmp_path, picture, suffix):
    path = tmp_path / f"cut{suffix}"
    Image.fromarray(picture).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match=r"cut.*damaged"):
        read_picture(path)


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"part,value", "not a JPEG"), (None, "no such file")])
def test_not_pictures(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_picture(tmp_path / "a.jpg")


@pytest.mark.parametrize("side", [16_000, 90_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    with pytest.raises(InputError, match="more than 250,000,000 pixels"):
        read_picture(tmp_path / "huge.png")


def test_a_tiff_of_several_pages_is_not_judged_by_its_first(tmp_path, picture):
    page = Image.fromarray(picture)
    page.save(tmp_path / "thumbnail.tif", save_all=True, append_images=[page.reduce(4)])
    assert error(read_picture(tmp_path / "thumbnail.tif"), picture) == 0
    page.save(tmp_path / "pages.tif", save_all=True, append_images=[page])
    with pytest.raises(InputError, match="several pages"):
        read_picture(tmp_path / "pages.tif")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp", ".webp"])
def test_pillows_own_limit_neither_applies_nor_changes(tmp_path, picture, suffix, monkeypatch):
    Image.fromarray(picture).save(path := tmp_path / f"long{suffix}")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with ThreadPoolExecutor(4) as pool:
        assert {each.shape for each in pool.map(read_picture, [path] * 50)} == {picture.shape}
    assert Image.MAX_IMAGE_PIXELS == 100


def test_the_capture_time_of_a_photo(tmp_path, picture):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "1970:01:02 00:00:05"
    Image.fromarray(picture).save(tmp_path / "dated.jpg", exif=exif)
    assert capture_seconds(tmp_path / "dated.jpg") == 86_405
    assert np.isnan(capture_seconds(Path(__file__).parent / "red-left.heic"))


@pytest.mark.parametrize("size", [(1, 2_000_000), (2_000_000, 1), (3, 30_001)])
def test_a_sliver_is_refused_from_the_header(tmp_path, size):
    Image.new("1", size).save(tmp_path / "thin.png")
    with pytest.raises(InputError, match="more than 10,000 times as long as it is wide"):
        read_layout(tmp_path / "thin.png")
    with pytest.raises(InputError, match="times as long"):
        read_picture(np.zeros(size, np.uint8))


@pytest.mark.parametrize("mode", ["P", "RGB", "RGBA", "1", "I;16"])
@pytest.mark.parametrize("shrink", [(1, 1), (2, 3), (5, 7)])
def test_a_picture_read_in_bands_equals_the_one_read_whole(tmp_path, picture, monkeypatch, mode, shrink):
    source = (
        Image.fromarray(picture[..., 0] * np.uint16(16)) if mode == "I;16" else Image.fromarray(picture).convert(mode)
    )
    source.save(tmp_path / "a.png")
    whole = read_photo(tmp_path / "a.png", shrink=shrink).pixels
    monkeypatch.setattr("woodlens.io.pixels._BAND_PIXELS", 96 * 10)
    assert error(read_photo(tmp_path / "a.png", shrink=shrink).pixels, whole) == 0


@pytest.mark.parametrize(
    ("fault", "cause"), [(MemoryError(), "not enough memory"), (struct.error("unpack"), "truncated or damaged")]
)
def test_a_lack_of_memory_is_not_called_damage(tmp_path, picture, monkeypatch, fault, cause):
    write_picture(tmp_path / "a.png", picture)
    monkeypatch.setattr("PIL.ImageFile.ImageFile.load", Mock(side_effect=fault))
    with pytest.raises(InputError, match=cause):
        read_picture(tmp_path / "a.png")
