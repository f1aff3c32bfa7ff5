"""What the detector was never taught must not pass as the best grade, and an ordinary scene must."""

import cv2
import numpy as np
import pytest

import woodlens
from tests.scenes import BACKGROUNDS, PIXEL_MM, background, lay, turned, wood
from woodlens.boards.demo_board import Flaw, draw_wood, on_belt
from woodlens.boards.sources import frames_in
from woodlens.io.files import files_under
from woodlens.io.images import IMAGE_SUFFIXES, read_picture


def with_paint(picture):
    return cv2.circle(picture, (150, 700), 40, (40, 90, 200), -1)


def with_bark(picture, colour=(95, 75, 60)):
    flakes = cv2.resize(np.random.default_rng(0).normal(1, 0.3, (150, 70)), picture.shape[1::-1])[..., None]
    rows, columns = np.indices(picture.shape[:2])
    bark = columns < 36 * (1 - ((rows - 700) / 400) ** 2)
    picture[bark] = (flakes * colour).clip(0, 255)[bark]
    return picture


def with_grey_bark_all_along(picture):
    picture[:, :30] = with_bark(picture.copy(), (100, 100, 105))[600:800, :30].repeat(7, axis=0)
    return picture


@pytest.mark.parametrize("min_score", [None, 0.9])
@pytest.mark.parametrize("spoil", [with_paint, with_bark, with_grey_bark_all_along])
def test_a_foreign_patch_is_no_grade_a_and_is_not_cut_from(spoil, min_score):
    picture, bill = on_belt(spoil(wood(flaws=()).copy()), 30), [woodlens.Part("part", 100, 1)]
    board = woodlens.inspect(picture, scale=PIXEL_MM, cut_bill=bill, min_score=min_score)
    assert "unknown" in {defect.kind for defect in board.defects}
    assert (board.grade.name, bool(board.grade.review)) == ("B", True)
    assert not any(piece.start_mm < 350 < piece.end_mm for piece in board.cuts.pieces)
    assert board.width_mm == pytest.approx(140, abs=1.5)


@pytest.mark.parametrize("ground", BACKGROUNDS)
def test_the_background_is_not_foreign(ground):
    board, size = wood(flaws=()), (900, 1700)
    result = woodlens.inspect(lay(board, background(ground, *size), turned(board, size, 12)), scale=PIXEL_MM)
    assert (result.defects, result.grade.name) == ((), "A")


@pytest.mark.parametrize("seed", range(6))
def test_a_dark_knot_is_one_defect(seed):
    board = draw_wood(200, 100, [Flaw("dead_knot", 90, 40, 20, 22)], pixel_mm=PIXEL_MM, seed=seed)
    assert [defect.kind for defect in woodlens.inspect(on_belt(board, 24), scale=PIXEL_MM).defects] == ["dead_knot"]


def test_photos_of_real_bark_on_a_real_board(shared):
    frame = read_picture(frames_in(shared / "data/boards/vsb-frames/val/images")[0]).copy()
    found = []
    for photo in files_under(shared / "data/species/barkvn20", IMAGE_SUFFIXES)[::28]:
        frame[60:140, 250:370] = cv2.resize(read_picture(photo), (120, 80))
        found.append(bool(woodlens.inspect(frame, scale=(0.275, 0.686)).grade.review))
    assert sum(found) >= 0.9 * len(found) > 0
