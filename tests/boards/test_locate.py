import cv2
import numpy as np
import pytest

import woodlens
from tests import scenes
from tests.scenes import KNOTS, LENGTH_MM, PIXEL_MM, WIDTH_MM, background, belt_picture, lay, turned, wood
from woodlens.boards.demo_board import BELT, on_belt
from woodlens.io import write_picture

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
    assert not board.doubts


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


def bowed(picture, depth_px):
    straight = np.pad(picture, ((0, 0), (30, 60), (0, 0)), "edge")
    bow = depth_px * np.sin(np.linspace(0, np.pi, len(straight)))
    return np.array([np.roll(row, round(shift), axis=0) for row, shift in zip(straight, bow, strict=True)])


def voids(board):
    return [defect for defect in board.defects if defect.kind == "void"]


def test_a_gentle_crook_is_reported_and_costs_no_wood():
    board = woodlens.inspect(bowed(belt_picture(2400, ()), 18), scale=PIXEL_MM)
    assert (board.width_mm, voids(board)) == (pytest.approx(WIDTH_MM, abs=1.5), [])
    assert board.shape.crook_mm == pytest.approx(9, abs=2)


def test_a_deep_crook_leaves_voids_in_the_bounding_box():
    board = woodlens.inspect(bowed(belt_picture(), 40), scale=PIXEL_MM)
    assert board.shape.crook_mm == pytest.approx(18, abs=3)
    assert (board.width_mm, board.shape.narrowest_mm) == pytest.approx((WIDTH_MM + 17, WIDTH_MM), abs=3)
    at_middle = [void.across_mm for void in voids(board) if void.along_mm[0] < LENGTH_MM / 2 < void.along_mm[1]]
    assert at_middle == [pytest.approx((0, 17), abs=3)]


def test_a_line_scan_follows_a_board_that_wanders():
    board = woodlens.inspect(cv2.resize(bowed(belt_picture(), 24), None, fx=2, fy=0.8), scale=(0.25, 0.625))
    assert_is_the_board(board)
    assert not voids(board)


@pytest.mark.parametrize("ground", ["belt", "green mat"])
@pytest.mark.parametrize(
    ("edge_mm", "is_broken"),
    [
        ([(0, 0), (700, 40)], False),
        ([(0, 0), (380, 0), (430, 40), (700, 40)], True),
        ([(0, 0), (380, 0), (380, 40), (700, 40)], True),
    ],
)
def test_taper_and_a_broken_edge_are_measured_and_not_cut_through(ground, edge_mm, is_broken):
    picture = scenes.with_edge(wood(flaws=()), background(ground, 600, 1600), edge_mm)
    bill = [woodlens.Part("full", 50, 9, quality="reject"), woodlens.Part("slat", 50, 1, quality="reject", width_mm=90)]
    board = woodlens.inspect(picture, scale=PIXEL_MM, cut_bill=bill)
    assert (board.length_mm, board.width_mm) == pytest.approx((LENGTH_MM, WIDTH_MM), abs=2.5)
    assert (board.shape.narrowest_mm, board.shape.taper_mm) == pytest.approx((100, 40), abs=3)
    assert (board.shape.waviness_mm[0] > 5, board.shape.waviness_mm[1] > 5) == (is_broken, False)
    assert {defect.kind for defect in board.defects} == {"void"}
    assert not board.hidden_mm
    assert not board.picture[-20:, :90].any()
    last_full = max(piece.end_mm for piece in board.cuts.pieces if piece.part == "full")
    assert last_full < (390 if is_broken else 90)
    assert board.cuts.pieces[-1].end_mm > 640


def test_a_millimetre_of_waviness_is_no_void():
    edge_mm = [(along, 1 + np.sin(along / 30)) for along in range(0, 701, 10)]
    board = woodlens.inspect(scenes.with_edge(wood(), background("concrete", 600, 1600), edge_mm), scale=PIXEL_MM)
    assert_is_the_board(board)
    assert not voids(board)


def test_the_outline_is_in_the_pixels_of_the_source():
    board = woodlens.inspect(belt_picture(), scale=PIXEL_MM)
    points = np.array(board.outline_px)
    assert [*points.min(axis=0), *points.max(axis=0)] == pytest.approx([30, 30, 310, 1430], abs=3)


@pytest.mark.parametrize("ground", ["belt", "green mat"])
def test_bark_along_a_whole_edge_is_part_of_the_board(ground):
    face = wood(flaws=()).copy()
    face[:, :70] = scenes.bark(70, len(face))
    board = woodlens.inspect(lay(face, background(ground, 600, 1600), turned(face, (600, 1600), 0)), scale=PIXEL_MM)
    assert (board.width_mm, voids(board)) == (pytest.approx(WIDTH_MM, abs=3), [])
    assert board.grade.name != "A"


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("bark_px", [16, 50])
def test_bark_that_is_nearly_as_dark_as_the_belt_is_part_of_the_board(bark_px, turns):
    frame = belt_picture(flaws=())[400:700].copy()
    frame[:, :30] = frame[:, 310:] = 12
    frame[:, 30 : 30 + bark_px] = scenes.bark(70, len(frame))[:, :bark_px] * 0.4
    board = woodlens.inspect(np.rot90(frame, turns), scale=PIXEL_MM)
    assert board.width_mm == pytest.approx(WIDTH_MM, abs=1.5)
    assert any("outline" in doubt for doubt in board.doubts)


@pytest.mark.parametrize("turns", [0, 1])
def test_a_thin_edge_on_a_wide_belt(turns):
    edge = wood(1500, ())[:, :50]
    picture = lay(edge, background("belt", 1080, 3400), turned(edge, (1080, 3400), 0))
    board = woodlens.inspect(np.rot90(picture, turns), scale=PIXEL_MM)
    assert (board.length_mm, board.width_mm) == pytest.approx((1500, 25), abs=1.5)


def test_a_belt_that_ends_within_the_frame_is_not_bark():
    frame = belt_picture(flaws=())[400:700].copy()
    frame[:, :30] = frame[:, 310:] = 28
    frame[:, :10] = frame[:, 330:] = 10
    board = woodlens.inspect(frame, scale=PIXEL_MM)
    assert (board.width_mm, board.doubts) == (pytest.approx(WIDTH_MM, abs=1), ())


@pytest.mark.parametrize("seed", range(6))
def test_a_mirrored_or_turned_frame_gives_the_same_board(seed):
    rng = np.random.default_rng(seed)
    lean = np.array([[1, rng.uniform(-0.03, 0.03) * (seed % 2), rng.uniform(-5, 5)], [0, 1, -rng.integers(900)]])
    frame = cv2.warpAffine(belt_picture()[100:], lean, (340, 320), borderMode=cv2.BORDER_REPLICATE)
    board = woodlens.inspect(frame, scale=PIXEL_MM)
    for change, undo in ((np.fliplr, np.fliplr), (np.flipud, np.flipud), (np.rot90, np.asarray)):
        other = woodlens.inspect(change(frame), scale=PIXEL_MM)
        assert other.picture.shape == board.picture.shape
        assert np.abs(undo(other.picture) - board.picture.astype(float)).mean() < 0.3


@pytest.mark.parametrize("ground", ["brown bench", "cardboard", "concrete"])
@pytest.mark.parametrize("gap_px", [10, 24, 40])
def test_a_joint_in_the_floor_is_not_the_edge_beside_it(ground, gap_px):
    floor = background(ground, 600, 1600)
    floor[:, 440 + gap_px : 448 + gap_px] //= 3
    assert_is_the_board(woodlens.inspect(lay(wood(), floor, turned(wood(), (600, 1600), 0)), scale=PIXEL_MM))


@pytest.mark.parametrize("ground", ["white bench", "cardboard", "concrete"])
def test_a_shadow_is_not_part_of_the_board(ground):
    shadow = np.ones((1600, 600), np.float32)
    shadow[120:1520, 190:470] = 0.5
    floor = background(ground, 600, 1600) * cv2.blur(shadow, (15, 15))[..., None]
    board = woodlens.inspect(lay(wood(), floor, turned(wood(), (600, 1600), 0)), scale=PIXEL_MM)
    assert_is_the_board(board)
    assert not board.doubts


def test_a_board_that_is_split_from_end_to_end_is_one_board():
    picture = belt_picture(flaws=())
    rows = np.arange(0, len(picture) + 20, 20)
    split = np.column_stack([140 + rows / 30 + 3 * np.sin(rows / 70), rows]).astype(np.int32)
    board = woodlens.inspect(cv2.polylines(picture, [split], False, BELT, 3), scale=PIXEL_MM)
    assert (board.length_mm, board.width_mm) == pytest.approx((LENGTH_MM, WIDTH_MM), abs=2)


@pytest.mark.parametrize("rows", [np.s_[:], np.s_[400:700]])
@pytest.mark.parametrize("is_corrugated", [False, True])
def test_cardboard_on_a_belt_is_no_board(rows, is_corrugated):
    flutes = 1 + 0.04 * is_corrugated * np.sin(np.arange(280) / 2.5)[:, None]
    sheet = (background("cardboard", 280, 1400) * flutes).astype(np.uint8)
    with pytest.raises(woodlens.InputError, match="no board found"):
        woodlens.inspect(on_belt(sheet, 30)[rows], scale=PIXEL_MM)


def test_a_camera_frame_needs_no_network(monkeypatch):
    monkeypatch.delattr("woodlens.boards.locate.network._network")
    assert woodlens.inspect(belt_picture()[400:700], scale=PIXEL_MM).width_mm == pytest.approx(WIDTH_MM, abs=0.5)


def test_a_tight_crop_has_one_size_from_its_file_and_as_an_array(tmp_path):
    crop = cv2.resize(np.rot90(wood())[30:150], None, fx=2, fy=2)
    write_picture(tmp_path / "crop.jpg", crop)
    for source in (crop, tmp_path / "crop.jpg"):
        board = woodlens.inspect(source, width_mm=60)
        assert (board.length_mm, board.width_mm) == pytest.approx((LENGTH_MM, 60), abs=1)


def test_centimetres_for_millimetres_give_no_sure_grade():
    board = woodlens.inspect(belt_picture(), width_mm=WIDTH_MM / 10)
    assert board.grade.provisional
    assert any("centimetres" in doubt for doubt in board.grade.not_assessed)
    assert not woodlens.inspect(belt_picture(), width_mm=WIDTH_MM).doubts


def test_without_a_scale_there_are_no_millimetres():
    board = woodlens.inspect(belt_picture())
    assert (board.length_mm, board.width_mm, board.grade) == (None, None, None)
    assert len(board.defects) >= len(KNOTS)
    assert all(defect.along_mm is defect.size_mm is None and defect.box_px for defect in board.defects)
    assert "--scale" in board.notes[0]


@pytest.mark.parametrize("ground", ["belt", "concrete"])
@pytest.mark.parametrize("gap_px", [20, 120])
def test_each_of_two_boards_is_inspected(ground, gap_px):
    picture = scenes.two_boards(ground, gap_px)
    first, second = woodlens.inspect_many([picture], scale=PIXEL_MM)
    assert_is_the_board(first)
    assert (second.length_mm, second.width_mm) == pytest.approx((600, WIDTH_MM), abs=3)
    assert not len(scenes.big_knots(second))
    assert [board.name for board in (first, second)] == ["array (board 1 of 2)", "array (board 2 of 2)"]
    with pytest.raises(woodlens.InputError, match=r"several boards.*inspect_many"):
        woodlens.inspect(picture, scale=PIXEL_MM)


def test_a_board_that_cannot_be_judged_does_not_stop_its_neighbour():
    picture = scenes.two_boards("belt", 120)
    picture[500:900, 460:] = np.where(picture[500:900, 460:] > 50, 255, picture[500:900, 460:])
    board, error = woodlens.inspect_many([picture], scale=PIXEL_MM)
    assert_is_the_board(board)
    assert error.cause.startswith("board 2 of 2: too bright")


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
