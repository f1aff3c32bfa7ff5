from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, strategies as st
from PIL import Image

from tests.scenes import as_bayer, belt_picture
from woodlens import InputError
from woodlens.io.bayer import is_bayer
from woodlens.io.images import read_photo, read_picture

FRAMES = sorted((Path(__file__).parents[1] / "boards" / "frames").glob("*.jpg"))
PATTERNS = ("RGGB", "BGGR", "GRBG", "GBRG")


@pytest.mark.parametrize("pattern", PATTERNS)
def test_real_wood_is_told_from_its_monochrome_twin(pattern):
    pictures = [read_picture(frame) for frame in FRAMES]
    assert {is_bayer(as_bayer(picture, pattern)) for picture in pictures} == {True}
    assert {is_bayer(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)) for picture in pictures} == {False}


@pytest.mark.parametrize("shrink", [(1, 1), (1, 2), (3, 4)])
@pytest.mark.parametrize(
    ("suffix", "mode"),
    [(".png", "L"), (".bmp", "L"), (".png", "RGB"), (".png", "P"), (".tif", "I;16"), (".png", "I;16")],
)
def test_a_raw_frame_is_refused_however_it_is_saved(tmp_path, suffix, mode, shrink):
    raw = as_bayer(belt_picture())
    image = Image.fromarray(raw * np.uint16(16)) if mode == "I;16" else Image.fromarray(raw).convert(mode)
    image.save(path := tmp_path / f"raw{suffix}")
    with pytest.raises(InputError, match="raw Bayer frame"):
        read_photo(path, shrink=shrink)
    assert read_photo(path, shrink=shrink, as_stored=True).size == image.size


def test_a_raw_array_is_refused():
    with pytest.raises(InputError, match="raw Bayer frame"):
        read_picture(as_bayer(belt_picture()))


@given(
    frame=st.sampled_from(FRAMES), exposure=st.floats(0.05, 1.5), noise=st.floats(0, 30),
    column_gain=st.floats(0.97, 1.03), row_gain=st.floats(0.97, 1.03), step=st.integers(1, 12),
)  # fmt: skip
def test_a_monochrome_camera_with_its_flaws_is_not_refused(frame, exposure, noise, column_gain, row_gain, step):
    grey = cv2.imread(str(frame), cv2.IMREAD_GRAYSCALE)[::step, ::step] * exposure
    grey[:, ::2] *= column_gain
    grey[::2] *= row_gain
    grey += np.random.default_rng(0).normal(0, noise, grey.shape)
    assert not is_bayer(grey.round().clip(0, 255).astype(np.uint8))
