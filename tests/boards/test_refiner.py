import numpy as np
from hypothesis import given, strategies as st

from woodlens.boards.detector import refiner as refiner
from woodlens.boards.detector.proposals import LONGEST_SEEN_ROWS, Proposal, merge

KINDS, GREY = ["live_knot", "dead_knot", "crack"], (128, 128, 128)
PICTURE = np.random.default_rng(0).integers(0, 256, (400, 200, 3), np.uint8)


def answering(real, shifts, kind):
    return lambda views: np.tile([real, *shifts, *(8 * np.eye(3)[kind])], (len(views), 1))


def test_it_corrects_kind_score_and_box():
    find = Proposal("live_knot", 0.25, (50, 100, 100, 130), np.array([1.0, 0, 0]))
    refiner.refine(answering(9, (-1, 0, 0, 1), 1), KINDS, PICTURE, [(find, GREY)], 0.4)
    assert (find.kind, round(find.score, 2), find.box) == ("dead_knot", 0.68, (45, 100, 100, 133))


def test_a_streak_longer_than_it_was_taught_is_left_alone():
    find = Proposal("crack", 0.6, (50, 0, 60, LONGEST_SEEN_ROWS + 1), np.zeros(3))
    refiner.refine(answering(-9, (0, 0, 0, 0), 0), KINDS, PICTURE, [(find, GREY)], 0.4)
    assert (find.kind, find.score) == ("crack", 0.6)


@given(st.integers(-20, 190), st.integers(-20, 390), st.integers(1, 150), st.integers(1, 200))
def test_a_flipped_box_gives_the_mirrored_close_up(x, y, width, height):
    box = np.array([x, y, x + width, y + height], float)
    plain, flipped = (refiner.close_up(PICTURE, own, GREY) for own in (box, box[[2, 1, 0, 3]]))
    assert np.abs(plain[:, ::-1].astype(int) - flipped).mean() < 1


def test_only_pieces_of_a_long_streak_are_joined():
    def joined(length):
        pieces = [Proposal("crack", 0.6, (50, top, 58, top + length)) for top in (0, length - 5)]
        return [each.box[3] for each in merge(pieces, min_score=0.4)]

    assert (joined(60), joined(200)) == ([60, 115], [395])
