"""The shipped detector on real boards. The floors lie a little under its measured figures, to catch a broken step."""

import json
import subprocess
import sys

import numpy as np
import pytest

import woodlens
from tests.scenes import big_knots
from woodlens.boards.sources import frames_in
from woodlens.io.images import read_picture


@pytest.mark.parametrize(
    ("folder", "scale", "floors"),
    [("vsb-frames/val", "0.275,0.686", {"map50": 0.67, "knot_ap50": 0.89}), ("oulu", "0.41", {"any_ap50": 0.62})],
)
def test_accuracy(cli, shared, tmp_path, folder, scale, floors):
    data, found = shared / "data/boards" / folder, tmp_path / "found.json"
    assert cli("inspect", data / "images", "--scale", scale, "--min-score", 0.02, "--coco", found).status == 0
    printed = subprocess.check_output([sys.executable, shared / "tools/score_boxes.py", data / "boxes.json", found])
    scores = json.loads(printed.splitlines()[-1])
    assert all(scores[name] >= floor for name, floor in floors.items()), scores


def test_whole_boards_have_their_size_and_ends(cli, shared):
    run = cli("inspect", shared / "data/boards/vsb-whole/images", "--frames", "--scale", "0.06,0.15", "--json")
    assert [sum(record["ends_seen"]) for record in run.records] == [0, 1, 2]
    assert [record["width_mm"] for record in run.records] == pytest.approx([148] * 3, abs=1)
    assert run.records[2]["length_mm"] == pytest.approx(4813, abs=4)


def test_frames_agree_with_one_long_picture_turned(shared):
    frames = frames_in(shared / "data/boards/vsb-whole/images/board-c")[:12]
    by_frames = woodlens.inspect(frames, frames=True, scale=(0.06, 0.15))
    turned = woodlens.inspect(np.rot90(np.vstack([read_picture(frame) for frame in frames])), scale=(0.15, 0.06))
    shifts = np.linalg.norm(big_knots(by_frames)[:, None, :2] - big_knots(turned, 0)[:, :2], axis=2).min(axis=1)
    assert len(shifts) >= 8
    assert shifts.max() < 3
