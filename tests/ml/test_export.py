import numpy as np
import pytest

from woodlens.ml.training.export import round_weights


@pytest.mark.parametrize("shape", [(8, 4, 7, 7), (16, 32, 3, 3), (16, 64, 1, 1)])
def test_rounded_weights_lie_on_their_steps_and_keep_each_filters_sum(shape):
    filters = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    step = np.abs(filters).max(axis=(1, 2, 3), keepdims=True) / 64
    steps, exact = round_weights(filters) / step, filters / step
    assert np.abs(steps - steps.round()).max() < 1e-3
    assert np.abs(steps - exact).max() < 1
    assert np.abs(steps).max(axis=(1, 2, 3)) == pytest.approx(64)
    assert np.abs((steps - exact).sum(axis=(1, 2, 3))).max() <= 0.501


def test_an_idle_filter_stays_zero():
    assert not round_weights(np.zeros((2, 3, 3, 3), np.float32)).any()
