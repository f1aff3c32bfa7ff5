import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern

from tests.drawn_bark import bark
from woodlens.species.features import glcm
from woodlens.species.features.texture import (
    CIRCLES,
    Cooccurrence,
    FirstOrder,
    LocalBinaryPatterns,
    first_order,
    uniform_patterns,
)


def reference_cooccurrence(window):
    matrices = graycomatrix(window, glcm.DISTANCES, np.radians(glcm.DEGREES), symmetric=True, normed=True)
    return np.ravel([graycoprops(matrices, name) for name in glcm.PROPERTIES])


@pytest.mark.parametrize(
    "window",
    [
        bark("furrowed", 0, side=512)[..., 0],
        np.random.default_rng(0).integers(0, 256, (512, 512), np.uint8),
        np.full((512, 512), 255, np.uint8),
        np.pad(np.uint8([[254]]), 256, constant_values=255),
    ],
    ids=["bark", "noise", "flat", "nearly flat"],
)
def test_cooccurrence_equals_scikit_image(window):
    np.testing.assert_allclose(glcm.cooccurrence(window), reference_cooccurrence(window), rtol=0, atol=1e-6)


@settings(max_examples=15)
@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.integers(0, 255)))
def test_cooccurrence_of_windows_smaller_than_its_distances(window):
    np.testing.assert_allclose(glcm.cooccurrence(window), reference_cooccurrence(window), rtol=0, atol=1e-6)


def test_cooccurrence_refuses_other_depths():
    with pytest.raises(ValueError, match="uint8"):
        glcm.cooccurrence(np.zeros((9, 9), np.uint16))


def test_first_order_statistics():
    window = bark("grainy", 0)[..., 0] // 2
    shares = np.bincount(window.ravel()) / window.size
    scaled = window.ravel() / 255
    expected = [
        window.mean(), window.std(), 1 - 1 / (1 + scaled.var()), 255 * stats.moment(scaled, 3),
        (shares**2).sum(), stats.entropy(shares, base=2),
    ]  # fmt: skip
    np.testing.assert_allclose(first_order(window), expected)


@pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern`")
@pytest.mark.parametrize(("points", "radius"), CIRCLES)
def test_local_binary_patterns_agree_with_scikit_image(points, radius):
    grey = np.random.default_rng(0).uniform(0, 255, (60, 60))
    same = uniform_patterns(grey, points, radius) == local_binary_pattern(grey, points, radius, "uniform")
    assert same[radius:-radius, radius:-radius].mean() > 0.998


@pytest.mark.parametrize(("shape", "windows"), [((1500, 1100), 25), ((700, 300), 2), ((224, 224), 1), ((1, 1), 1)])
def test_windows_come_from_the_centre_and_a_small_photo_is_used_whole(shape, windows):
    picture = np.zeros((*shape, 3), np.uint8)
    picture[max(shape[0] - 1024, 0) // 2 :][:1024, max(shape[1] - 1024, 0) // 2 :][:, :1024] = (10, 200, 30)
    assert FirstOrder().extract(picture)[:, 0].tolist() == [200] * windows


def test_the_thesis_has_70_named_features():
    for feature, count in ((FirstOrder(), 6), (Cooccurrence(), 64), (LocalBinaryPatterns(), 54)):
        assert feature.extract(bark("banded", 0)).shape == (1, count)
        assert len(set(feature.column_names(count))) == count
    named = dict(zip(Cooccurrence().column_names(64), Cooccurrence().extract(bark("banded", 0))[0], strict=True))
    assert named["contrast_3px_90deg"] > 5 * named["contrast_3px_0deg"]
