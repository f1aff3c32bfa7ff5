"""Wane, holes, splits and foreign marks are found and named, and an ordinary scene has none."""

import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import woodlens
from tests.scenes import BACKGROUNDS, LENGTH_MM, PIXEL_MM, background, bark, lay, turned, wood
from woodlens.boards.demo_board import Flaw, draw_wood, on_belt
from woodlens.boards.sources import frames_in
from woodlens.io.files import files_under
from woodlens.io.images import IMAGE_SUFFIXES, read_picture

PARTS = [woodlens.Part("clear", 100, 2), woodlens.Part("rough", 100, 1, quality="B")]


def with_paint(picture):
    """A brush stroke. A sharp, round spot could as well be a hole with the floor showing through."""
    return cv2.line(picture, (110, 640), (190, 760), (40, 90, 200), 50)


def with_wane(picture):
    rows, columns = np.indices(picture.shape[:2])
    covered = columns < 44 * (1 - ((rows - 700) / 400) ** 2)
    picture[covered] = bark(*picture.shape[1::-1])[covered]
    return picture


def with_wane_all_along(picture):
    picture[:, :44] = bark(44, len(picture))
    return picture


def with_hole(picture, diameter_mm=12):
    return cv2.circle(picture, (150, 700), round(diameter_mm / PIXEL_MM / 2), (14, 12, 10), -1, cv2.LINE_AA)


def inspect(picture, **options):
    return woodlens.inspect(on_belt(picture, 30), scale=PIXEL_MM, cut_bill=PARTS, **options)


@pytest.mark.parametrize("min_score", [None, 0.9])
@pytest.mark.parametrize(
    ("spoil", "kind"), [(with_paint, "unknown"), (with_wane, "wane"), (with_wane_all_along, "wane")]
)
def test_an_area_is_named_and_not_cut_from_at_any_threshold(spoil, kind, min_score):
    board = inspect(spoil(wood(flaws=()).copy()), min_score=min_score)
    assert kind in {defect.kind for defect in board.defects}
    assert board.grade.name in ("C", "reject")
    assert not any(piece.start_mm < 350 < piece.end_mm for piece in board.cuts.pieces)
    assert board.width_mm == pytest.approx(140, abs=1.5)


@pytest.mark.parametrize(("diameter_mm", "kinds"), [(2, {"insect_hole"}), (10, {"hole", "missing_knot"})])
def test_a_hole_is_named_by_its_size(diameter_mm, kinds):
    (hole,) = inspect(with_hole(wood(flaws=()).copy(), diameter_mm)).defects
    assert hole.kind in kinds
    assert hole.size_mm == pytest.approx(diameter_mm, abs=1.5)


def test_a_board_with_a_wide_hole_is_a_reject_with_no_part_there():
    board = inspect(with_hole(wood(flaws=()).copy(), 70))
    assert board.grade.name == "reject"
    assert not any(piece.start_mm < 385 and piece.end_mm > 315 for piece in board.cuts.pieces)


@pytest.mark.parametrize("slant_px", [0, 120])
def test_a_split_from_end_to_end_is_one_crack_and_a_reject(slant_px):
    picture = wood(flaws=()).copy()
    board = inspect(cv2.line(picture, (80, 0), (80 + slant_px, len(picture)), (20, 16, 12), 4, cv2.LINE_AA))
    assert [defect.kind for defect in board.defects] == ["crack"]
    assert board.defects[0].size_mm > 0.9 * LENGTH_MM
    assert board.grade.name == "reject"


@pytest.mark.parametrize("kind", ["dead_knot", "live_knot"])
def test_a_knot_of_100_mm_is_one_defect_and_a_reject(kind):
    board = inspect(draw_wood(500, 200, [Flaw(kind, 250, 100, 105, 100)], pixel_mm=PIXEL_MM))
    (knot,) = board.defects
    assert knot.kind.endswith("knot")
    assert knot.size_mm == pytest.approx(100, rel=0.3)
    assert board.grade.name == "reject"


def test_finds_under_the_threshold_are_doubtful():
    usual, strict = (inspect(wood().copy(), min_score=score) for score in (None, 0.99))
    assert len(usual.defects) == 3
    assert all(0.8 < defect.probability <= 1 for defect in usual.defects)
    assert (strict.defects, strict.grade.name) == ((), "A")
    assert set(usual.defects) <= set(strict.doubtful)


@pytest.mark.parametrize("ground", BACKGROUNDS)
def test_the_background_is_not_foreign(ground):
    board, size = wood(flaws=()), (900, 1700)
    result = woodlens.inspect(lay(board, background(ground, *size), turned(board, size, 12)), scale=PIXEL_MM)
    assert (result.defects, result.grade.name) == ((), "A")


@pytest.mark.parametrize("seed", range(6))
def test_a_dark_knot_is_one_defect(seed):
    board = draw_wood(200, 100, [Flaw("dead_knot", 90, 40, 20, 22)], pixel_mm=PIXEL_MM, seed=seed)
    assert [defect.kind for defect in woodlens.inspect(on_belt(board, 24), scale=PIXEL_MM).defects] == ["dead_knot"]


def test_photos_of_bark_that_were_not_trained_on(shared):
    frame = read_picture(frames_in(shared / "data/boards/vsb-frames/val/images")[0]).copy()
    found = []
    for photo in files_under(shared / "data/species/bark101", IMAGE_SUFFIXES)[::100]:
        frame[60:140, 250:370] = cv2.resize(read_picture(photo), (120, 80))
        found.append(woodlens.inspect(frame, scale=(0.275, 0.686)).grade.name != "A")
    assert sum(found) >= 0.9 * len(found) > 0


def test_other_peoples_wood(shared, monkeypatch):
    """The floors lie a little under the measured figures, to catch a broken step."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    command = [sys.executable, shared / "tools/score_strangers.py", shared / "data/boards/strangers"]
    scores = json.loads(subprocess.check_output(command).splitlines()[-1])
    floors = {"clear": 0.84, "damaged": 0.8, "marks": 0.84, "rotten": 1, "no_board": 1}
    assert all(scores[name] >= floor for name, floor in floors.items()), scores
