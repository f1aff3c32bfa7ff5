import json
import re
from dataclasses import replace
from math import inf, nan
from pathlib import Path

import numpy as np
import pytest

from woodlens import (
    Board,
    Candidate,
    Colour,
    CutPlan,
    Defect,
    Grade,
    Grain,
    Piece,
    Pore,
    PoreMeasurement,
    Reason,
    Sample,
    Spectrum,
    UsageError,
)
from woodlens.core import Region

KNOT = Defect("dead_knot", (1230, 1250), (10, 90))
BOARD = Board("17", 2400, 145, (KNOT,))
PIECE = Piece("rail", 100, 900, 3)
PLAN = CutPlan(3, (PIECE,), 0.3, 1600)
PORE = Pore(81, 101, 40, 38, 42, 1, 1, False, 20)
PORES = PoreMeasurement("a", (PORE,), 40_000, 90, 0.005, np.zeros((2, 2), int))
SPECTRUM = Spectrum("a", np.arange(3.0), np.ones(3))
SAMPLE = Sample("a.jpg", "oak")


@pytest.mark.parametrize(
    ("sound", "change", "message"),
    [
        (KNOT, {"kind": " "}, "kind is ' '"),
        (KNOT, {"kind": None}, "kind is None"),
        (KNOT, {"along_mm": (1250, 1230)}, "along_mm is [1250, 1230], and must be [from, to] with the smaller first"),
        (KNOT, {"across_mm": (90, 10)}, "across_mm is [90, 10]"),
        (KNOT, {"along_mm": (0, nan)}, "along_mm has the value nan"),
        (KNOT, {"along_mm": (0, inf)}, "along_mm has the value inf"),
        (KNOT, {"along_mm": ("0", "9")}, "along_mm has the value '0'"),
        (KNOT, {"along_mm": 1230}, "along_mm is 1230: give a tuple or a list of 2 values"),
        (KNOT, {"along_mm": (1, 2, 3)}, "of 2 values"),
        (KNOT, {"across_mm": None}, "only one of along_mm and across_mm"),
        (KNOT, {"score": 87}, "score is 87, and must be from 0 to 1"),
        (KNOT, {"size_mm": -1}, "size_mm is -1"),
        (KNOT, {"box_px": (10, 20, 5, 5)}, "box_px is [10, 20, 5, 5]"),
        (KNOT, {"outline_px": [1, 2, 3, 4]}, "outline_px is 1"),
        (BOARD, {"length_mm": 0}, "length_mm is 0, and must be above 0"),
        (BOARD, {"length_mm": 1e6}, "at most 100,000"),
        (BOARD, {"width_mm": nan}, "width_mm has the value nan"),
        (BOARD, {"width_mm": None}, "only one of length_mm and width_mm"),
        (BOARD, {"length_mm": 2.4}, "defects.0.along_mm is [1230, 1250], which is off a board of 2.4 mm"),
        (BOARD, {"defects": [KNOT, replace(KNOT, across_mm=(-30, -10))]}, "defects.1.across_mm"),
        (BOARD, {"defects": [Defect("dead_knot", None, None)]}, "defects.0.along_mm is missing"),
        (BOARD, {"defects": KNOT}, "give a tuple or a list"),
        (BOARD, {"defects": [KNOT.to_dict()]}, "defects holds a dict"),
        (BOARD, {"kinds_assessed": "crack"}, "kinds_assessed is 'crack'"),
        (BOARD, {"hidden_mm": [(9, 1)]}, "hidden_mm is [9, 1]"),
        (BOARD, {"ends_seen": True}, "ends_seen is True"),
        (BOARD, {"missing_frames": -1}, "missing_frames is -1"),
        (BOARD, {"grade": "A"}, "give a Grade"),
        (BOARD, {"mirrored": "yes"}, "mirrored is 'yes': choose from"),
        (Colour(70, 8, 25, 3), {"lightness": 180}, "lightness is 180"),
        (Grain(4, 0.9), {"straightness": 90}, "straightness is 90"),
        (Grade("A"), {"name": ""}, "name is ''"),
        (Grade("A"), {"reasons": ["a knot"]}, "reasons holds a str"),
        (Reason("A", "size", 34, 15, "mm", "a knot"), {"measured": nan}, "measured has the value nan"),
        (PIECE, {"end_mm": 50}, "end_mm is 50, and must be at least 100"),
        (PIECE, {"value": -1}, "value is -1"),
        (PLAN, {"yield_share": 30}, "yield_share is 30"),
        (PORE, {"diameter_px": -1}, "diameter_px is -1"),
        (PORES, {"wood_area_px": 0}, "wood_area_px is 0"),
        (PORES, {"scale_mm": 0}, "scale_mm is 0"),
        (SPECTRUM, {"y": [1, 2]}, "x has 3 values and y has 2"),
        (SPECTRUM, {"y": np.ones((3, 2))}, "y holds float64 values of shape (3, 2)"),
        (SPECTRUM, {"x": ["a", "b", "c"]}, "give a flat list of numbers"),
        (SAMPLE, {"photo": None}, "a photo or a spectrum"),
        (SAMPLE, {"photo": 17}, "photo is of type int"),
        (SAMPLE, {"label": None}, "label is None"),
        (SAMPLE, {"spectra": ["a.csv"]}, "spectra holds a str"),
    ],
)
def test_a_value_that_cannot_be_right_is_refused_by_name(sound, change, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        replace(sound, **change)


@pytest.mark.parametrize("probability", [-0.1, 93, nan])
def test_a_probability_is_from_0_to_1(probability):
    with pytest.raises(ValueError, match="probability"):
        Candidate(label="oak", probability=probability)


def test_lists_paths_and_numpy_values_become_plain_ones():
    knot = Defect("dead_knot", [1230, 1250], np.float32([10, 90]), np.float32(1), outline_px=np.zeros((3, 2)))
    board = Board(Path("17"), np.int64(2400), 145, [knot], hidden_mm=[[0, 9]], notes=["wet"])
    plain = replace(BOARD, defects=(replace(KNOT, outline_px=((0, 0),) * 3),), hidden_mm=((0, 9),), notes=("wet",))
    assert {board} == {plain}
    assert json.loads(json.dumps(board.to_dict())) == plain.to_dict()


def test_a_defect_may_be_a_point_overhang_its_board_or_have_no_scale():
    defects = [Defect("crack", (5, 5), (5, 5)), Defect("crack", (2300, 2600), (-20, 3))]
    assert [defect.size_mm for defect in replace(BOARD, defects=defects).defects] == [0, 300]
    assert Board("17", None, None, [Defect("crack", None, None)]).defects[0].size_mm is None


@pytest.mark.parametrize(
    ("kind", "outline", "message"),
    [("", [(0, 0), (1, 1)], "kind is"), ("rot", [0, 0, 1, 1], "of shape"), ("rot", [(0, nan)], "not finite")],
)
def test_a_region_needs_a_kind_and_points(kind, outline, message):
    with pytest.raises(UsageError, match=message):
        Region(kind, outline)
