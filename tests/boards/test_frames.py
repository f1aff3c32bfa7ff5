import numpy as np
import pytest

import woodlens
from tests.scenes import PIXEL_MM, belt_picture, big_knots
from woodlens.boards.demo_board import BELT, Flaw
from woodlens.boards.frames import frame_gaps
from woodlens.io.images import write_picture

FRAME_ROWS = 300
# The second knot lies on a seam between frames, and the third on one between the detector's strips.
FLAWS = (
    Flaw("dead_knot", 90, 40, 18, 20), Flaw("dead_knot", 285, 90, 24, 26), Flaw("dead_knot", 612, 50, 20, 22),
    Flaw("pith", 950, 70, 420, 7),
)  # fmt: skip


@pytest.fixture(scope="module")
def whole():
    return belt_picture(1320, FLAWS)


@pytest.fixture(scope="module")
def frames(whole):
    """Each shifted sideways, as a camera's own cropping leaves them."""
    shifts = np.random.default_rng(0).integers(-8, 9, 9)
    return [np.roll(whole[n * FRAME_ROWS : (n + 1) * FRAME_ROWS], shift, axis=1) for n, shift in enumerate(shifts)]


def saved(folder, frames, skip=()):
    for number, frame in enumerate(frames, 7):
        if number not in skip:
            write_picture(folder / f"line2_f{number}.png", frame)
    return folder


def assert_has_the_knots(board):
    expected = np.array([(flaw.along_mm, flaw.across_mm, flaw.width_mm) for flaw in FLAWS[:3]])
    assert big_knots(board)[:, :2] == pytest.approx(expected[:, :2], abs=2)
    assert big_knots(board)[:, 2] == pytest.approx(expected[:, 2], abs=5)


def test_frames_are_one_board(tmp_path, frames):
    board = woodlens.inspect(saved(tmp_path, frames), frames=True, scale=PIXEL_MM)
    assert (board.complete, board.size_px) == (True, (340, 2700))
    assert (board.length_mm, board.width_mm) == pytest.approx((1320, 140), abs=2)
    assert_has_the_knots(board)
    knot = max((defect for defect in board.defects if defect.kind.endswith("knot")), key=lambda defect: defect.size_mm)
    assert knot.box_px[1] < 2 * FRAME_ROWS < knot.box_px[3]


def test_a_defect_longer_than_a_frame_is_one_defect(whole):
    board = woodlens.inspect(whole, scale=PIXEL_MM)
    assert_has_the_knots(board)
    (streak,) = (defect for defect in board.defects if defect.along_mm[1] > 750 and defect.size_mm > 30)
    assert streak.along_mm == pytest.approx((740, 1160), abs=25)


def test_frames_across_the_picture(frames):
    assert_has_the_knots(woodlens.inspect([np.rot90(frame) for frame in frames], frames=True, scale=PIXEL_MM))


def test_a_belt_that_runs_the_other_way(frames):
    assert_has_the_knots(woodlens.inspect([np.rot90(frame, 2) for frame in frames], frames=True, scale=PIXEL_MM))


def test_the_width_gives_all_frames_their_scale(frames):
    assert woodlens.inspect(frames, frames=True, width_mm=140).length_mm == pytest.approx(1320, rel=0.01)


def test_a_missing_frame_leaves_positions_true_and_gives_no_plan(tmp_path, frames):
    bill = [woodlens.Part("slat", 100, 1)]
    board = woodlens.inspect(saved(tmp_path, frames, skip=[13]), frames=True, scale=PIXEL_MM, cut_bill=bill)
    assert (board.complete, board.missing_frames, board.cuts, board.grade.provisional) == (False, 1, None, True)
    assert board.length_mm == pytest.approx(1320, abs=3)


@pytest.mark.parametrize("gain", [np.uint8(1), np.uint16(16), np.uint16(257)])
def test_empty_belt_before_and_after_is_passed_over(frames, gain):
    empty = np.full_like(frames[0], BELT)
    stored = [frame * gain for frame in (empty, *frames, empty)]
    assert_has_the_knots(woodlens.inspect(stored, frames=True, scale=PIXEL_MM))


@pytest.mark.parametrize("failed", [[4], [7, 8]])
@pytest.mark.parametrize("divisor", [12, 255])
def test_a_failed_lamp_names_the_frame(tmp_path, frames, failed, divisor):
    spoilt = [frame // divisor if index in failed else frame for index, frame in enumerate(frames)]
    with pytest.raises(woodlens.InputError, match=rf"f{failed[0] + 7}\.png.*too dark"):
        woodlens.inspect(saved(tmp_path, spoilt), frames=True, scale=PIXEL_MM)


def test_two_boards_in_one_folder_are_refused(frames):
    with pytest.raises(woodlens.InputError, match="its own folder"):
        woodlens.inspect(frames + frames, frames=True, scale=PIXEL_MM)


@pytest.mark.parametrize(
    ("names", "gaps"),
    [
        ("only", []),
        ("a b c", [0, 0]),
        ("f f_1 f_2 f_5", [0, 0, 2]),
        ("2 4 6", [1, 1]),
        ("10 20 40 50", [0, 1, 0]),
        ("f1_s10 f2_s11 f4_s12", [0, 1]),
        ("10-15-58 10-15-59 10-16-00", [0, 0]),
        ("101558_1 101559_2 101600_3", [0, 0]),
    ],
)
def test_gaps_in_frame_names(names, gaps):
    assert frame_gaps([f"{name}.jpg" for name in names.split()]) == gaps
