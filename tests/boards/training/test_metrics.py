import importlib.util
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

from woodlens.boards.training.holdout import hold_out
from woodlens.boards.training.metrics import DetectionScores, ScoredPicture, average_precision, best_min_score
from woodlens.core.board import Defect
from woodlens.core.errors import UsageError
from woodlens.core.labels import LabelledPicture, Region
from woodlens.core.pictures import Scale


def found(kind, box, score=0.9):
    return Defect(kind, (0, 1), (0, 1), score, box_px=tuple(box))


def test_nothing_found_scores_zero():
    record = DetectionScores("x", [ScoredPicture([Region.from_box("rot", 0, 0, 9, 9)], [])], 0.3).record
    assert (record["map50"], record["found"], record["size_error_mm"]) == (0, 0, None)


def test_ap_agrees_with_the_yardstick(shared):
    spec = importlib.util.spec_from_file_location("score_boxes", shared / "tools/score_boxes.py")
    spec.loader.exec_module(yardstick := importlib.util.module_from_spec(spec))
    rng, pictures, truth, detections = np.random.default_rng(0), [], [], []
    for stem in map(str, range(40)):
        boxes = np.hstack([rng.integers(0, 60, (3, 2)), rng.integers(20, 40, (3, 2))])[: rng.integers(4)].tolist()
        guesses = [((box + rng.normal(0, 4, 4)).tolist(), rng.random()) for box in boxes * 2]
        truth += [{"stem": stem, "bbox": box} for box in boxes]
        detections += [{"stem": stem, "bbox": box, "score": score} for box, score in guesses]
        regions = [Region.from_box("rot", x, y, x + w, y + h) for x, y, w, h in boxes]
        pictures.append(
            ScoredPicture(regions, [found("rot", (x, y, x + w, y + h), score) for (x, y, w, h), score in guesses])
        )
    expected = yardstick.average_precision(list(map(str, range(40))), truth, detections)[0]
    assert 0.2 < expected < 0.9
    assert average_precision(pictures) == pytest.approx(expected)


def test_found_named_false_alarms_and_sizes():
    regions = [Region.from_box("live_knot", 0, 0, 40, 20), Region.from_box("crack", 100, 0, 104, 100)]
    defects = [
        found("dead_knot", (0, 0, 44, 30)),
        found("crack", (100, 0, 104, 80)),
        found("crack", (200, 0, 204, 80)),
        found("crack", (300, 0, 304, 80), 0.1),
    ]
    kinds = DetectionScores("x", [ScoredPicture(regions, defects, Scale(0.25, 0.5), "y")], 0.3).record["kinds"]
    assert kinds["live_knot"] == {"labels": 1, "found": 1, "named": 0, "false_alarms": 0, "size_error_mm": 1}
    assert kinds["crack"] == {"labels": 1, "found": 1, "named": 1, "false_alarms": 1, "size_error_mm": 10}


def test_a_kind_that_nobody_labelled_raises_no_false_alarm():
    defects = [
        found("stain", (0, 0, 20, 20)),
        found("paint", (0, 0, 20, 20), 0.6),
        found("dead_knot", (50, 0, 70, 20)),
        found("paint", (100, 0, 120, 20)),
    ]
    picture = ScoredPicture([Region.from_box("paint", 0, 0, 20, 20)], defects)
    record = DetectionScores("x", [picture], 0.3).record
    assert (record["false_alarms"], record["named"], list(record["kinds"])) == (1, 1, ["paint"])
    assert record["unlabelled_finds"] == {"stain": 1, "dead_knot": 1}
    assert DetectionScores("x", [picture.only(["paint"])], 0.3).record["kinds"] == record["kinds"]


@pytest.mark.parametrize(("hit", "alarm", "expected"), [(0.9, 0.1, 0.3), (0.9, 0.555, 0.56), (0.205, 0.1, 0.2)])
def test_the_threshold_moves_only_as_far_as_it_must(hit, alarm, expected):
    defects = [found("rot", (0, 0, 9, 9), hit), found("rot", (50, 0, 59, 9), alarm)]
    assert best_min_score([ScoredPicture([Region.from_box("rot", 0, 0, 9, 9)], defects)], 0.3) == expected


def picture(number, group=None, kinds=("rot",), split=None):
    regions = tuple(Region.from_box(kind, 0, 0, 5, 5) for kind in kinds)
    return LabelledPicture(Path(f"{number}.jpg"), f"{number}.jpg", (9, 9), regions, group, split)


@given(st.lists(st.tuples(st.sampled_from("abcdefgh"), st.sampled_from([None, "val"])), min_size=2), st.integers(0, 9))
def test_no_board_is_on_both_sides(rows, seed):
    pictures = [picture(number, group, split=split) for number, (group, split) in enumerate(rows)]
    taught, held_out, _ = hold_out(pictures, [each.name for each in pictures], seed, "data")
    assert len(taught) + len(held_out) == len(pictures) > len(taught) > 0
    if len({group for group, _ in rows}) > 1:
        assert not {each.group for each in taught} & {each.group for each in held_out}


def test_folders_of_one_kind_each_are_not_held_out_whole():
    pictures = [picture(number, kind, [kind]) for kind in ("rot", "wane") for number in range(30)]
    taught, held_out, basis = hold_out(pictures, list(map(str, range(60))), 0, "data")
    assert {each.group for each in taught} == {each.group for each in held_out} == {"rot", "wane"}
    assert "flatter" in basis


def test_one_labelled_picture_is_refused():
    with pytest.raises(UsageError, match="at least two pictures"):
        hold_out([picture(0), picture(1, kinds=())], ["a", "b"], 0, "data")


def test_a_given_part_is_refused_for_a_copy_and_doubted_without_boards():
    pictures = [picture(number, split="val" if number > 7 else "train") for number in range(10)]
    assert "own validation part is held out. If" in hold_out(pictures, list("abcdefghij"), 0, "data").basis
    taught, _, basis = hold_out(pictures, list("abcdefghia"), 0, "data")
    assert ("runs" in basis, pictures[0] in taught) == (True, pictures[9] in taught)
