import numpy as np
import pytest

from woodlens.boards.detector.areas import find_areas, with_long_cracks
from woodlens.boards.detector.model import Detector
from woodlens.boards.detector.proposals import Detection
from woodlens.core.labels import box_corners

KINDS = ("wane", "rot", "unknown")


def detection(kind, score, box):
    return Detection(kind, score, box, box_corners(*box))


def areas(patches, objects=(), kinds=KINDS):
    """Each patch is its rows and columns of cells, and the index of its kind."""
    logits, naming = np.full((60, 40), -6, np.float32), np.zeros((60, 40, len(KINDS)), np.float32)
    for window, kind in patches:
        logits[window], naming[(*window, kind)] = 4, 5
    return find_areas(logits, naming, kinds, objects, 0.5)


def test_each_patch_is_one_defect_with_its_kind_and_box():
    assert areas([]) == []
    wane, rot = areas([(np.s_[5:50, 0:3], 0), (np.s_[20:30, 10:20], 1)])
    assert (wane.kind, rot.kind) == ("wane", "rot")
    assert rot.box == pytest.approx((80, 80, 160, 120), abs=2)


def test_a_speck_is_no_area():
    assert areas([(np.s_[5:7, 5:7], 1)]) == []


def test_a_model_without_area_kinds_calls_every_area_unknown():
    assert [each.kind for each in areas([(np.s_[20:30, 10:20], 1)], kinds=())] == ["unknown"]


@pytest.mark.parametrize(("score", "count"), [(0.9, 0), (0.4, 1)])
def test_a_sure_knot_is_not_also_an_area(score, count):
    assert len(areas([(np.s_[20:30, 10:20], 1)], [detection("dead_knot", score, (78, 78, 162, 122))])) == count


def test_a_long_slanting_crack_replaces_its_pieces():
    logits = np.full((300, 50), -6, np.float32)
    logits[np.arange(300), 5 + np.arange(300) // 10] = 4
    pieces = [detection("crack", 0.9, (40, 0, 80, 200)), detection("crack", 0.6, (200, 800, 240, 1000))]
    others = [detection("dead_knot", 0.9, (100, 300, 140, 330)), detection("crack", 0.7, (350, 0, 360, 100))]
    *kept, crack = with_long_cracks(logits, pieces + others, 0.5)
    assert [each.box for each in kept] == [each.box for each in others]
    assert (crack.kind, crack.score) == ("crack", 0.9)
    assert crack.box == pytest.approx((40, 0, 280, 1200), abs=3)


def test_unlikely_finds_are_doubtful_and_a_high_threshold_hides_no_rot():
    finds = [detection(kind, score, (0, 0, 9, 9)) for kind, score in (("rot", 0.7), ("resin", 0.7), ("pith", 0.95))]
    detector = Detector(lambda _picture, _score: finds, ("rot", "resin", "pith"), calibration={"other": (2.0, 0.0)})
    reported, doubtful = detector.detect_with_doubtful(np.zeros((9, 9, 3), np.uint8), min_score=0.9)
    assert ([each.kind for each in reported], [each.kind for each in doubtful]) == (["rot", "pith"], ["resin"])
    assert doubtful[0].probability == pytest.approx(0.49 / 0.58)
