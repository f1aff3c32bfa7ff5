import cv2
import numpy as np
import pytest

from woodlens.core.pores import PoreMeasurement
from woodlens.pores.measure import describe_pores
from woodlens.pores.regions import number_pores, pore_areas
from woodlens.pores.score import Hits, count_hits


def discs(*circles, shape=(100, 200)):
    mask = np.zeros(shape, np.int32)
    for number, (x, y, radius) in enumerate(circles, 1):
        cv2.circle(mask, (x, y), radius, number, -1)
    return mask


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


def test_measures_in_the_photos_own_pixels_and_millimetres():
    mask = discs((40, 50, 10), (63, 50, 10), (0, 20, 10))
    cv2.ellipse(mask, (140, 50), (8, 16), 30, 0, 360, 4, -1)
    pores = describe_pores(mask, np.where(mask == 4, 20, 90), np.ones(mask.shape, bool), (400, 200))
    assert [(pore.group_size, pore.at_edge) for pore in pores] == [(2, False), (2, False), (1, True), (1, False)]
    assert (pores[0].x_px, pores[0].y_px, pores[0].diameter_px) == pytest.approx((81, 101, 40), abs=0.3)
    assert (pores[3].width_px, pores[3].length_px) == pytest.approx((34, 66), abs=1.5)
    record = PoreMeasurement("a", pores, 400 * 200, 90, 0.005, mask).to_dict()
    assert (record["per_mm2"], record["solitary_share"], record["multiples"]) == (1.75, 0.5, 1)
    assert record["mean_diameter_um"] == pytest.approx(5 * (40.2 + 40.2 + 47.2) / 3, abs=2)
    assert record["open_per_mm2"] == pytest.approx(1.75 / 4, abs=0.01)
    assert record["area_share"] == pytest.approx((mask > 0).mean(), abs=1e-4)


def test_hits_are_one_to_one():
    marks = np.array([[38, 50], [42, 50], [10, 10]]) / (200, 100)
    assert count_hits(discs((40, 50, 10), (150, 50, 10)), marks) == Hits(hits=1, missed=2, false=1)
