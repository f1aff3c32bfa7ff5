import numpy as np
import pytest

from tests.pores.discs import discs
from woodlens.pores.segment import number_pores, pore_areas


def test_nothing_marked():
    assert not number_pores(np.full((8, 8, 2), -1.0), least_area=1).any()


def test_cores_part_touching_pores_and_a_region_without_one_is_dropped():
    marked, cores = discs((40, 50, 12), (60, 50, 12), (150, 50, 12)), discs((40, 50, 4), (60, 50, 4))
    pores = number_pores(np.dstack([marked, cores]), least_area=5)
    assert (pores[50, 40], pores[50, 60], pores[50, 150]) == (1, 2, 0)
    assert pore_areas(pores).tolist() == pytest.approx([422, 422], abs=10)


def test_the_papers_clean_up_drops_erodes_and_drops_again():
    marked = discs((20, 50, 5), (60, 50, 7), (120, 50, 15))[..., None]
    assert number_pores(marked, least_area=100).max() == 2
    assert pore_areas(number_pores(marked, least_area=100, erosion=3)).tolist() == [
        pytest.approx(np.pi * 12**2, rel=0.04)
    ]
