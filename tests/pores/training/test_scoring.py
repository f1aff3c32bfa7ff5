import numpy as np

from tests.pores.discs import discs
from woodlens.pores.training.scoring import Hits, count_hits


def test_hits_are_one_to_one():
    marks = np.array([[38, 50], [42, 50], [10, 10]]) / (200, 100)
    assert count_hits(discs((40, 50, 10), (150, 50, 10)), marks) == Hits(hits=1, missed=2, false=1)
