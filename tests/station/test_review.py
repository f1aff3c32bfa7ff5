import numpy as np
import pytest

from woodlens.boards.cutting.bill import Part
from woodlens.core.errors import UsageError
from woodlens.io.images import read_picture
from woodlens.io.labels import read_labels
from woodlens.station.reports import DATASET_SCALE, make_report, write_dataset
from woodlens.station.review import ConflictError, Review, review_board
from woodlens.station.setup import Setup
from woodlens.station.store.review_queue import waiting
from woodlens.station.store.revisions import read_details
from woodlens.station.store.search import Search, find_page


def mark(kind, along, size):
    return {"kind": kind, "along_mm": (along, along + size), "across_mm": (20, 20 + size)}


@pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
def test_a_correction_is_regraded_and_searchable_and_the_original_stays(store, add):
    original = add(("dead_knot", 300, 20))
    review = Review(revision=0, faces=[[mark("live_knot", 300, 20)]], note="sound")
    assert (original.summary.grade, review_board(store, 1, review, author="ana").summary.grade) == ("B", "A")
    assert find_page(store, Search(kind="live_knot", grade="A"))
    assert not find_page(store, Search(kind="dead_knot"))
    first, second = read_details(store, 1).revisions
    assert first.document == original.document
    assert (second.author, second.note) == ("ana", "sound")
    with pytest.raises(ConflictError, match="someone else"):
        review_board(store, 1, Review(revision=0, faces=[[]]))


def test_a_board_is_regraded_by_its_own_rules(store, add):
    add(setup=Setup(scale=1, rules="clear"))
    assert review_board(store, 1, Review(revision=0, faces=[[mark("live_knot", 5, 9)]])).summary.grade == "reject"


def test_a_grade_can_be_overridden_and_given_back_to_the_rules(store, add):
    add()
    overridden = review_board(store, 1, Review(revision=0, grade="C")).summary
    assert (overridden.grade, overridden.downgrade) == ("C", "grade set by hand")
    assert review_board(store, 1, Review(revision=1, confirmed=True)).summary.grade == "C"
    assert review_board(store, 1, Review(revision=2, grade=None)).summary.grade == "A"


def test_a_board_stays_confirmed_until_its_defects_change_or_a_review_says_otherwise(store, add):
    add()
    steps = [{"confirmed": True}, {"note": "fine", "faces": [[]]}, {"confirmed": False}, {"confirmed": True}]
    steps += [{"faces": [[mark("resin", 100, 30)]]}]
    outcomes = [review_board(store, 1, Review(revision=n, **step)).summary.confirmed for n, step in enumerate(steps)]
    assert outcomes == [True, True, False, True, False]


def test_reviews_after_an_override_keep_the_cut_plan(store, add):
    plan = add(setup=Setup(scale=1, cut_bill=[Part("rail", 450, 3)])).board.cuts
    assert plan.value == 6
    for revision, grade in enumerate(["B", "B", None]):
        assert review_board(store, 1, Review(revision=revision, faces=[[]], grade=grade)).board.cuts == plan


def test_an_overridden_grade_stays_provisional(store, add):
    unseen = add(complete=False).board.grade.not_assessed
    record = review_board(store, 1, Review(revision=0, grade="B"))
    assert (record.summary.grade_text, record.board.grade.not_assessed) == ("B (provisional)", unseen)


def test_the_new_plan_avoids_a_new_defect_and_takes_no_more_from_the_bill(store, add):
    add(("dead_knot", 440, 20), setup=Setup(scale=1, cut_bill=[Part("rail", 450, 3, quantity=5)]))
    (piece,) = review_board(store, 1, Review(revision=0, faces=[[mark("dead_knot", 520, 30)]])).board.cuts.pieces
    assert piece.end_mm < 520
    assert len(review_board(store, 1, Review(revision=1, faces=[[]])).board.cuts.pieces) == 1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"faces": []}, "a list of defects for each"),
        ({"faces": [[mark("knott", 5, 9)]]}, "not a kind of defect"),
        ({"faces": [[mark("crack", 1200, 9)]]}, "not on a side of 1000 mm"),
        ({"grade": "AA"}, "choose from A, B, C, reject"),
    ],
)
def test_a_wrong_review_changes_nothing(store, add, changes, cause):
    record = add()
    with pytest.raises(UsageError, match=cause):
        review_board(store, 1, Review(revision=0, **changes))
    assert read_details(store, 1).record == record


@pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
def test_a_board_with_an_unknown_defect_needs_review_until_it_is_deleted_or_confirmed(store, add):
    add()
    for _ in range(3):
        add(("unknown", 300, 40))
    review_board(store, 2, Review(revision=0, faces=[[]]))
    review_board(store, 3, Review(revision=0, faces=[[mark("rot", 300, 40)]], confirmed=True))
    review_board(store, 4, Review(revision=0, note="ask the foreman"))
    (waiting,) = find_page(store, Search(status="needs_review"))
    assert (waiting.number, waiting.review) == (4, "unknown defect of 40 mm at 320 mm")
    assert [each.review for each in find_page(store, Search())[1:]] == [None] * 3
    assert make_report(store, Search()).total.needs_review == 1


def test_a_board_whose_unknown_defect_has_no_name_teaches_nothing(store, add, tmp_path):
    for _ in range(2):
        add(("unknown", 300, 40), ("resin", 600, 30))
    review_board(store, 1, Review(revision=0, confirmed=True))
    with pytest.raises(UsageError, match="still to be named or deleted in review, on board 1"):
        write_dataset(store, Search(), tmp_path / "set")
    review_board(store, 2, Review(revision=0, faces=[[mark("wane", 300, 40), mark("void", 500, 9)]], confirmed=True))
    assert "Left out: 1, since an unknown defect" in write_dataset(store, Search(), tmp_path / "set")
    (labelled,) = read_labels(tmp_path / "set").pictures
    assert (labelled.path.parent.name, [region.kind for region in labelled.regions]) == ("board-2", ["wane"])


def test_only_confirmed_boards_become_a_data_set_that_training_reads(store, add, tmp_path):
    add(("dead_knot", 300, 20))
    add(("resin", 100, 30))
    with pytest.raises(UsageError, match="no board of this selection is confirmed"):
        write_dataset(store, Search(), tmp_path / "set")
    marks = [mark("dead_knot", 300, 20), mark("wane", 700, 40)]
    review_board(store, 1, Review(revision=0, faces=[marks], confirmed=True))
    assert waiting(store, Search(), 9) == [2]

    assert write_dataset(store, Search(), tmp_path / "set") == "Confirmed boards in the data set: 1."
    (labelled,) = read_labels(tmp_path / "set").pictures
    boxes = {region.kind: np.array(region.box) * DATASET_SCALE for region in labelled.regions}
    assert boxes == {
        "dead_knot": pytest.approx([20, 300, 40, 320], abs=0.4),
        "wane": pytest.approx([20, 700, 60, 740], abs=0.4),
    }
    assert np.array(read_picture(labelled.path).shape[:2]) * DATASET_SCALE == pytest.approx([1000, 100], abs=0.4)
    with pytest.raises(UsageError, match="not empty"):
        write_dataset(store, Search(), tmp_path / "set")
