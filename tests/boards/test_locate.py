import cv2
import numpy as np
import pytest

import woodlens
from tests import scenes
from tests.scenes import KNOTS, LENGTH_MM, PIXEL_MM, WIDTH_MM, background, belt_picture, lay, turned, wood

SIZE = (1600, 1600)


def assert_is_the_board(board, *, tolerance_mm=3):
    assert board.length_mm == pytest.approx(LENGTH_MM, abs=tolerance_mm)
    assert board.width_mm == pytest.approx(WIDTH_MM, abs=2)
    expected = np.array([(knot.along_mm, knot.across_mm, knot.width_mm) for knot in KNOTS])
    found = scenes.big_knots(board)
    assert found[:, :2] == pytest.approx(expected[:, :2], abs=tolerance_mm)
    assert found[:, 2] == pytest.approx(expected[:, 2], abs=5)


@pytest.mark.parametrize("ground", scenes.BACKGROUNDS)
@pytest.mark.parametrize("degrees", [0, 25, 90])
def test_a_board_on_any_background_at_any_angle(ground, degrees):
    board = woodlens.inspect(lay(wood(), background(ground, *SIZE), turned(wood(), SIZE, degrees)), scale=PIXEL_MM)
    assert board.complete
    assert board.along == ("x" if degrees == 90 else "y")
    assert_is_the_board(board)


@pytest.mark.parametrize("rotation", [(30, 0, 0), (0, 30, 0), (25, 15, 30)])
def test_a_phone_photo_in_perspective(rotation):
    to_photo = scenes.photographed(wood(), SIZE, rotation, 1600)
    board = woodlens.inspect(lay(wood(), background("concrete", *SIZE), to_photo), width_mm=WIDTH_MM)
    assert_is_the_board(board, tolerance_mm=14)
    knot = max(board.defects, key=lambda defect: defect.size_mm)
    middle = cv2.perspectiveTransform(np.array([[(KNOTS[1].across_mm, KNOTS[1].along_mm)]]) / PIXEL_MM, to_photo)
    assert np.reshape(knot.box_px, (2, 2)).mean(axis=0) == pytest.approx(middle[0, 0], abs=4)
    assert any("square" in note for note in board.notes)


@pytest.mark.parametrize("turns", [0, 1])
def test_a_board_that_fills_the_picture_is_incomplete(turns):
    board = woodlens.inspect(np.rot90(wood(), turns), scale=PIXEL_MM)
    assert (board.complete, board.ends_seen, board.edges_seen) == (False, (False, False), (False, False))
    assert board.grade.provisional
    assert_is_the_board(board)


def test_the_grain_gives_the_direction_of_a_wide_piece():
    assert woodlens.inspect(wood()[:200], scale=PIXEL_MM).along == "y"
    assert woodlens.inspect(np.rot90(wood()[:200]), scale=PIXEL_MM).along == "x"


def test_pixels_that_are_not_square():
    assert_is_the_board(woodlens.inspect(cv2.resize(belt_picture(), None, fx=2, fy=0.8), scale=(0.25, 0.625)))


def test_one_end_out_of_the_picture():
    board = woodlens.inspect(belt_picture()[:900], scale=PIXEL_MM)
    assert (board.complete, board.ends_seen, board.edges_seen) == (False, (True, False), (True, True))


def test_a_bowed_board_is_measured_from_its_own_edge():
    straight = np.pad(belt_picture(), ((0, 0), (30, 30), (0, 0)), "edge")
    bow = 24 * np.sin(np.linspace(0, np.pi, len(straight)))
    bowed = np.array([np.roll(row, round(shift), axis=0) for row, shift in zip(straight, bow, strict=True)])
    assert_is_the_board(woodlens.inspect(bowed, scale=PIXEL_MM))


def test_without_a_scale_there_are_no_millimetres():
    board = woodlens.inspect(belt_picture())
    assert (board.length_mm, board.width_mm, board.grade) == (None, None, None)
    assert len(board.defects) >= len(KNOTS)
    assert all(defect.along_mm is defect.size_mm is None and defect.box_px for defect in board.defects)
    assert "--scale" in board.notes[0]


@pytest.mark.parametrize("ground", ["belt", "concrete"])
@pytest.mark.parametrize("gap_px", [6, 120])
def test_two_boards_are_refused(ground, gap_px):
    picture = background(ground, *SIZE)
    for side in (-1, 1):
        picture = lay(wood(), picture, turned(wood(), SIZE, 0, (side * (wood().shape[1] + gap_px) / 2, 0)))
    with pytest.raises(woodlens.InputError, match="several boards"):
        woodlens.inspect(picture, scale=PIXEL_MM)


@pytest.mark.parametrize("ground", scenes.BACKGROUNDS)
def test_a_background_alone_is_no_board(ground):
    with pytest.raises(woodlens.InputError, match="no board found"):
        woodlens.inspect(background(ground, 600, 500), scale=PIXEL_MM)


def dimmed(picture, part):
    picture = picture.copy()
    picture[part] //= 12
    return picture


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda picture: picture // 12, "too dark"),
        (lambda picture: dimmed(picture, np.s_[:, 170:]), "too dark"),
        (lambda picture: dimmed(picture, np.s_[1000:]), "too dark"),
        (lambda picture: dimmed(picture, np.s_[500:900]), "too dark"),
        (lambda picture: cv2.multiply(picture, (4.0,) * 3), "too bright"),
        (lambda picture: cv2.GaussianBlur(picture, (0, 0), 8), "too blurred"),
        (lambda picture: cv2.blur(picture, (1, 120)), "too blurred"),
    ],
)
def test_what_cannot_be_judged_is_never_a_clear_board(spoil, cause):
    with pytest.raises(woodlens.InputError, match=cause):
        woodlens.inspect(spoil(belt_picture()), scale=PIXEL_MM)


@pytest.mark.parametrize("scale", [0.001, 50])
def test_an_impossible_scale(scale):
    with pytest.raises(woodlens.InputError, match="check the scale"):
        woodlens.inspect(belt_picture(), scale=scale)


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 3), (12, 12)])
def test_tiny_pictures_are_refused(shape):
    with pytest.raises(woodlens.InputError):
        woodlens.inspect(cv2.resize(wood(), shape), scale=PIXEL_MM)


def with_noise(picture):
    return (picture + np.random.default_rng(0).normal(0, 5, picture.shape)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    "blur", [lambda picture: cv2.blur(picture, (1, 120)), lambda picture: cv2.blur(picture, (40, 40))]
)
def test_sensor_noise_does_not_pass_for_sharpness(blur):
    assert_is_the_board(woodlens.inspect(with_noise(belt_picture()), scale=PIXEL_MM))
    with pytest.raises(woodlens.InputError, match="too blurred"):
        woodlens.inspect(with_noise(blur(belt_picture())), scale=PIXEL_MM)


def test_one_of_two_lamps_is_out():
    picture = belt_picture()
    picture[:, 170:] //= 100
    with pytest.raises(woodlens.InputError, match="too dark"):
        woodlens.inspect(picture, scale=PIXEL_MM)


def test_glare_is_not_clear_wood():
    picture = belt_picture(flaws=())
    picture[660:800, 120:260] = 255
    board = woodlens.inspect(
        picture, scale=PIXEL_MM, cut_bill=[woodlens.Part("long", 500, 9), woodlens.Part("short", 250, 1)]
    )
    assert board.grade.provisional
    assert [piece.part for piece in board.cuts.pieces] == ["short", "short"]


def test_a_brownish_black_belt_beside_one_edge_is_not_board():
    picture = belt_picture(flaws=())[300:700, :290].copy()
    picture[:, :30] = (16, 12, 9)
    board = woodlens.inspect(picture, scale=PIXEL_MM)
    assert (board.width_mm, board.edges_seen) == (pytest.approx(130, abs=1), (True, False))
