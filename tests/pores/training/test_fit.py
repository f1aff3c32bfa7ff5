import numpy as np

from woodlens.pores.training.fit import make_example


def test_touching_pores_get_separate_cores():
    pores = np.zeros((128, 128), np.int32)
    pores[20:40, 20:40], pores[20:40, 40:60] = 1, 2
    targets = make_example(np.zeros((128, 128, 3), np.uint8), pores).targets
    assert (targets[30, [10, 30, 40, 50]] > 1).tolist() == [False, True, False, True]
