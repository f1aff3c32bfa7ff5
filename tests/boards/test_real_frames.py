"""The shipped detector on twelve real frames that are kept in the repository, so that a fresh clone tests real wood.

The limits leave room for a retrained detector to make other mistakes. They catch a broken step, not a small loss.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import woodlens
from woodlens.core import is_knot
from woodlens.io import read_picture

FRAMES = Path(__file__).with_name("frames")
SCALE = (0.275, 0.686)
# Smaller knots need not be found, because their labels are loose.
LEAST_KNOT_MM = 10
MOST_MISSES, MOST_FALSE_ALARMS = 3, 4


@pytest.fixture(scope="module")
def frames():
    """For each frame: its name, its labels as (kind, [x0, y0, x1, y1]), and the defects that were found."""
    coco = json.loads((FRAMES / "boxes.json").read_text("utf-8"))
    kinds = {category["id"]: category["name"] for category in coco["categories"]}
    labels = {image["id"]: [] for image in coco["images"]}
    for annotation in coco["annotations"]:
        x, y, width, height = annotation["bbox"]
        labels[annotation["image_id"]].append((kinds[annotation["category_id"]], [x, y, x + width, y + height]))
    return [
        (image["file_name"], labels[image["id"]], woodlens.inspect(FRAMES / image["file_name"], scale=SCALE).defects)
        for image in coco["images"]
    ]


def centre(box):
    return np.add(box[:2], box[2:]) / 2


def width_mm(box):
    return (box[2] - box[0]) * SCALE[0]


def is_found(box, defects):
    """Whether a knot is reported within 5 mm of the box's centre, with its width right to 4 mm or a quarter."""
    return any(
        is_knot(defect.kind)
        and np.linalg.norm((centre(defect.box_px) - centre(box)) * SCALE) <= 5
        and defect.size_mm == pytest.approx(width_mm(box), abs=4, rel=0.25)
        for defect in defects
    )


def lies_on(defect, box):
    x, y = centre(defect.box_px)
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]


def test_knots_are_found_in_their_place_and_at_their_width(frames):
    knots = [
        (name, box, defects)
        for name, labels, defects in frames
        for kind, box in labels
        if is_knot(kind) and width_mm(box) >= LEAST_KNOT_MM
    ]
    misses = [(name, box) for name, box, defects in knots if not is_found(box, defects)]
    assert (len(frames), len(knots)) == (12, 20)
    assert len(misses) <= MOST_MISSES, misses


def test_few_defects_of_any_size_are_reported_on_clear_wood(frames):
    false_alarms = [
        (name, defect.kind, defect.box_px)
        for name, labels, defects in frames
        for defect in defects
        if not any(lies_on(defect, box) for _, box in labels)
    ]
    assert len(false_alarms) <= MOST_FALSE_ALARMS, false_alarms


@pytest.mark.parametrize("axes", [(0,), (1,), (0, 1)])
def test_a_board_that_is_fed_the_other_way_round_has_the_same_finds(axes):
    detector, picture = (
        woodlens.Detector.load(),
        np.vstack([read_picture(path)[:, :600] for path in FRAMES.glob("*.jpg")]),
    )
    finds, mirrored = (detector.detect(each, min_score=0.2) for each in (picture, np.flip(picture, axes).copy()))
    assert len(finds) >= 20
    for first, second in zip(finds, mirrored, strict=True):
        assert (first.kind, first.score) == (second.kind, second.score)
        for own, other in ((first.outline, second.outline), (centre(first.box), centre(second.box))):
            assert np.where([1 in axes, 0 in axes], picture.shape[1::-1] - other, other) == pytest.approx(own, abs=0.01)
