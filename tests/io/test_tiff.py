import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import assume, given, settings, strategies as st

from woodlens import InputError
from woodlens.io.images import read_layout, read_photo, read_picture

PICTURE = cv2.resize(np.random.default_rng(0).integers(60, 200, (4, 6, 3), np.uint8), (96, 64))
RAMP = np.tile(np.linspace(0, 255, 96).round(), (64, 1))[..., None]
DEEP = PICTURE * np.uint16(257)


@settings(max_examples=200)
@given(
    depth=st.sampled_from([("u1", 255), ("u2", 4095), ("u2", 65535), ("f4", 1)]),
    photometric=st.sampled_from(["rgb", "minisblack", "miniswhite", "separated"]),
    extra=st.sampled_from([None, "unspecified", "assocalpha", "unassalpha"]),
    planar=st.booleans(),
    compression=st.sampled_from([None, "lzw", "zlib"]),
    byteorder=st.sampled_from("<>"),
    tile=st.sampled_from([None, (32, 32)]),
    is_big=st.booleans(),
    orientation=st.sampled_from([1, 3, 6, 8]),
)
def test_every_layout_gives_the_same_picture(
    tmp_path_factory, depth, photometric, extra, planar, compression, byteorder, tile, is_big, orientation
):
    dtype, white = depth
    assume(photometric != "separated" or (white in (255, 65535) and not (extra or planar)))
    assume(extra != "assocalpha" or photometric in ("rgb", "minisblack"))
    # Pillow 12 cannot read the header of a big-endian BigTIFF.
    is_big = is_big and byteorder == "<"
    expected = PICTURE[..., :1] if photometric.startswith("minis") else PICTURE
    stored = {"miniswhite": 255 - expected, "separated": np.dstack([255 - expected, 0 * RAMP])}.get(
        photometric, expected
    )
    if extra in ("assocalpha", "unassalpha"):
        expected = expected * (RAMP / 255)
    if extra:
        stored = np.dstack([expected if extra == "assocalpha" else stored, RAMP])
    stored = (stored / 255 * white + (dtype != "f4") / 2).astype(dtype)
    planar = planar and stored.shape[2] > 1
    tifffile.imwrite(
        path := tmp_path_factory.mktemp("tiff") / "a.tif", np.moveaxis(stored, 2, 0) if planar else stored.squeeze(),
        photometric=photometric, planarconfig="separate" if planar else "contig" if stored.shape[2] > 1 else None,
        extrasamples=extra and [extra], compression=compression, byteorder=byteorder, tile=tile,
        bigtiff=is_big, extratags=[(274, "H", 1, orientation)],
    )  # fmt: skip
    expected = np.rot90(expected, {1: 0, 8: 1, 3: 2, 6: 3}[orientation])
    photo = read_photo(path)
    assert photo.size == read_layout(path).size == expected.shape[1::-1]
    assert np.abs(photo.pixels - expected.astype(float)).max() <= 2


def test_pale_wood_stays_pale_where_white_is_zero(tmp_path):
    pale = PICTURE[..., 0] // 4 + 190
    tifffile.imwrite(tmp_path / "a.tif", (255 - pale) * np.uint16(257), photometric="miniswhite")
    assert (read_picture(tmp_path / "a.tif")[..., 0] == pale).all()


@pytest.mark.parametrize("compression", [None, "lzw", "zlib", "packbits"])
def test_a_deep_file_that_is_cut_short_is_refused(tmp_path, compression):
    tifffile.imwrite(path := tmp_path / "a.tif", DEEP, compression=compression, rowsperstrip=8)
    whole = path.read_bytes()
    half = whole[: len(whole) // 2]
    unfilled = [half.ljust(len(whole), b"\0")] if compression else []
    for content in (whole[:6], whole[:60], half, whole[:-100], *unfilled):
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            read_picture(path)


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (np.stack([DEEP, DEEP]), {"photometric": "rgb"}, "several pages"),
        (DEEP, {"photometric": "minisblack", "planarconfig": "contig"}, "not marked as grey or RGB"),
        (DEEP, {"photometric": "cielab"}, "not marked as grey or RGB"),
        (np.stack([DEEP[..., 0]] * 4), {"photometric": "separated", "planarconfig": "separate"}, "save it as RGB"),
        (DEEP[..., 0], {"photometric": "cfa"}, "raw Bayer frame"),
    ],
)
def test_what_is_not_one_picture_is_refused(tmp_path, values, options, cause):
    tifffile.imwrite(tmp_path / "a.tif", values, **options)
    with pytest.raises(InputError, match=cause):
        read_picture(tmp_path / "a.tif")
