import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from woodlens.species.features.bigd import LENGTH, WINDOWS, bigd, block_pairs, vlad, window_corners


def plain_bigd(grey, windows):
    grey = grey.astype(float)
    dx, dy = (ndimage.sobel(grey, axis, mode="mirror") / 8 for axis in (1, 0))
    maps, pairs, rows = (grey, dx, dy, abs(dx), abs(dy)), block_pairs(), []
    for top, left in zip(*window_corners(grey.shape, windows), strict=True):
        row = []
        for values in maps:
            window = values[top : top + 19, left : left + 19]
            for size, (y1, x1), (y2, x2) in pairs:
                first, second = window[y1 : y1 + size, x1 : x1 + size], window[y2 : y2 + size, x2 : x2 + size]
                row.append((first.sum() - second.sum()) / size**2)
        rows.append(row)
    return np.array(rows)


def plain_vlad(descriptors, centres):
    sums = np.zeros(centres.shape)
    for descriptor in descriptors:
        nearest = np.linalg.norm(centres - descriptor, axis=1).argmin()
        sums[nearest] += descriptor - centres[nearest]
    rooted = np.sign(sums) * np.sqrt(abs(sums))
    return rooted.ravel() / np.linalg.norm(rooted)


def test_equal_to_the_plain_version_on_a_whole_photo():
    rng = np.random.default_rng(0)
    grey = ndimage.uniform_filter(rng.integers(0, 256, (1200, 1600), np.uint8), 2)
    centres = rng.normal(0, 15, (128, LENGTH)).astype(np.float32)
    plain = plain_bigd(grey, WINDOWS)
    assert_allclose(bigd(grey), plain, atol=1e-3)
    assert_allclose(vlad(bigd(grey), centres), plain_vlad(plain, centres), atol=1e-4)


def test_the_pairs_and_windows_that_saved_models_rely_on():
    assert [size for size, _, _ in block_pairs()] == [1] * 4 + [2] * 4 + [3] * 4 + [4] * 4
    assert np.array(block_pairs()[0][1:]).tolist() == [[12, 15], [0, 3]]
    assert np.array(window_corners((118, 218), 2)).tolist() == [[41, 72], [0, 60]]


@pytest.mark.parametrize("shape", [(5, 7), (40, 40)])
def test_a_flat_picture_gives_zeros(shape):
    descriptors = bigd(np.full(shape, 128, np.uint8), windows=4)
    assert_allclose(descriptors, np.zeros((4, LENGTH)), atol=1e-4)
    assert not vlad(descriptors * 0, np.zeros((2, LENGTH))).any()
