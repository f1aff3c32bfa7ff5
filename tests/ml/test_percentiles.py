import numpy as np
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays

from woodlens.ml.percentiles import PERCENTILES, block_percentiles, percentile_features

pictures = arrays(np.uint8, st.tuples(st.integers(9, 24), st.integers(9, 24), st.just(3)))


@given(pictures, st.integers(1, 9), st.integers(1, 9))
def test_equal_to_numpy_to_the_last_bit(picture, height, width):
    rows, columns = len(picture) // height, picture.shape[1] // width
    blocks = picture[: rows * height, : columns * width].reshape(rows, height, columns, width, 3)
    expected = np.moveaxis(np.percentile(blocks, PERCENTILES, axis=(1, 3)), 0, -1)
    assert np.array_equal(block_percentiles(picture, height, width), expected)


@given(pictures)
def test_features_are_finite_and_span_at_most_one(picture):
    bands = percentile_features(picture, 8, 8).reshape(-1, 12)
    assert np.isfinite(bands).all()
    assert (bands[:, -1] - bands[:, 0] <= 1 + 1e-9).all()


def test_features_ignore_the_strength_of_the_light():
    picture = np.random.default_rng(0).integers(20, 120, (32, 32, 3), np.uint8)
    assert np.allclose(percentile_features(picture, 32, 32), percentile_features(2 * picture, 32, 32))
