import csv
from collections import Counter

import pytest
from hypothesis import HealthCheck, example, given, settings, strategies as st

from benchmarks.station_rig import drawn_jpeg, wait_for
from woodlens.boards.cutting.bill import Part
from woodlens.core.errors import UsageError
from woodlens.station.corrections import Correction, correct_boards
from woodlens.station.reports import make_report, write_dataset
from woodlens.station.review import Review, review_board
from woodlens.station.setup import Setup
from woodlens.station.store.bills import remainders, restart_bill
from woodlens.station.store.review_queue import waiting
from woodlens.station.store.revisions import read_details
from woodlens.station.store.search import Search, find_page, find_records

on_both = pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
KNOT = {"kind": "dead_knot", "along_mm": (200, 230), "across_mm": (20, 50)}


def correct(store, number, **changes):
    return correct_boards(store, Search(number=number), Correction(**changes))


def numbers(store, **terms):
    return [summary.number for summary in find_page(store, Search(**terms))]


def with_bill(quantity):
    return Setup(scale=1, cut_bill=[Part("rail", 450, 3, quantity)], bill_name="order.csv")


@on_both
def test_a_void_board_leaves_reports_exports_and_the_queue_until_it_is_restored(store, add, tmp_path):
    add(lot="a")
    add(("unknown", 300, 40), lot="a")
    review_board(store, 1, Review(revision=0, confirmed=True))
    before = find_page(store, Search())
    assert correct_boards(store, Search(lot="a"), Correction(void=True, note="a test run"), author="ana") == 2
    assert (numbers(store), numbers(store, kind="unknown"), waiting(store, Search(number=2), 9)) == ([], [], [])
    assert (numbers(store, status="void"), numbers(store, number=2)) == ([2, 1], [2])
    assert make_report(store, Search(number=2)).total.boards == 0
    with pytest.raises(UsageError, match="no board of this selection is confirmed"):
        write_dataset(store, Search(), tmp_path / "set")
    with pytest.raises(UsageError, match="restore it first"):
        review_board(store, 2, Review(revision=1))
    original, voided = read_details(store, 2).revisions
    assert (voided.author, voided.note, voided.changes) == ("ana", "a test run", {"void": (False, True)})
    assert voided.document == original.document

    assert correct_boards(store, Search(status="void"), Correction(void=False)) == 2
    assert [vars(each) | {"revision": 0} for each in find_page(store, Search())] == [
        vars(each) | {"revision": 0} for each in before
    ]
    assert (numbers(store, status="needs_review"), numbers(store, status="confirmed")) == ([2], [1])


@on_both
def test_new_labels_are_searchable_and_the_old_ones_stay_on_record(store, add):
    originals = [add(("resin", 100, 30), lot="W12", species="fir") for _ in range(4)]
    selection = Search(lot="W12", from_number=2, to_number=3)
    assert correct_boards(store, selection, Correction(lot=" W20 ", species="pine")) == 2
    assert (numbers(store, lot="W20"), numbers(store, kind="resin", species="pine")) == ([3, 2], [3, 2])
    assert (numbers(store, lot="W12"), correct(store, 2, lot="W20")) == ([4, 1], 0)
    assert [record.document for record in find_records(store, Search(lot="W20"))] == [originals[1].document] * 2
    # A grader who opened the board before that may still save.
    review_board(store, 2, Review(revision=0, faces=[[]]))
    details = read_details(store, 2)
    assert (details.record.summary.lot, details.record_at(0)) == ("W20", originals[1])


def test_a_corrected_size_settles_or_raises_the_doubt_about_the_scale(store, add):
    wrong = add(size="200x50", setup=with_bill(9))
    right = add(size="100x25", setup=with_bill(9))
    assert wrong.summary.grade_text == "A (provisional)"
    correct(store, 1, size="100 X 25")
    correct(store, 2, size="200x50")
    assert [read_details(store, number).record.document for number in (1, 2)] == [right.document, wrong.document]


def test_a_correction_needs_a_selection_and_a_change(store, add):
    add()
    for search, correction, cause in (
        (Search(), Correction(void=True), "every board"),
        (Search(lot=" "), Correction(void=True), "every board"),
        (Search(number=1), Correction(note="why"), "nothing to change"),
    ):
        with pytest.raises(UsageError, match=cause):
            correct_boards(store, search, correction)
    assert read_details(store, 1).record.summary.revision == 0


@on_both
def test_the_bills_count_follows_reviews_and_voids_but_not_those_of_an_earlier_order(store, add):
    def left():
        return remainders(store)[0].remaining

    add(setup=with_bill(4))
    add(setup=with_bill(4))
    assert "already filled for rail" in add(setup=with_bill(4)).board.notes[-1]
    review_board(store, 1, Review(revision=0, faces=[[KNOT]]))
    assert left() == 1
    correct(store, 2, void=True)
    assert left() == 3
    correct(store, 2, void=False)
    assert left() == 1
    restart_bill(store, "order.csv")
    add(setup=with_bill(4))
    correct(store, 2, void=True)
    assert left() == 2


def test_the_count_is_always_the_quantity_less_the_pieces_in_the_plans(store, add):
    setup, orders = with_bill(5), iter(range(10**6))

    @settings(max_examples=15, suppress_health_check=[HealthCheck.too_slow])
    @given(
        st.lists(st.tuples(st.sampled_from(["add", "void", "restore", "knot", "clear"]), st.integers(0, 9)), max_size=9)
    )
    @example([("add", 0), ("void", 1), ("add", 0), ("add", 0), ("restore", 0), ("void", 0)])
    def check(steps):
        restart_bill(store, "order.csv")
        lot = str(next(orders))
        add(setup=setup, lot=lot)
        for action, choice in steps:
            live = find_page(store, Search(lot=lot))
            if action == "add" or not live:
                add(setup=setup, lot=lot)
            elif action == "restore":
                correct_boards(store, Search(lot=lot, status="void"), Correction(void=False))
            elif action == "void":
                correct(store, live[choice % len(live)].number, void=True)
            else:
                board = live[choice % len(live)]
                review_board(store, board.number, Review(revision=board.revision, faces=[[KNOT] * (action == "knot")]))
        cut = Counter(
            piece.part for record in find_records(store, Search(lot=lot)) for piece in record.board.cuts.pieces
        )
        assert remainders(store)[0].remaining == max(5 - cut["rail"], 0)

    check()


@pytest.mark.parametrize(("changes", "expected"), [({"lot": "W20"}, (1, "W20")), ({"void": True}, (2, ""))])
def test_a_file_that_is_finished_late_undoes_no_correction(scans, running, stored, store, changes, expected):
    with running(scans, patience_s=0.2), (scans / "1.jpg").open("wb", buffering=0) as file:
        file.write(drawn_jpeg()[:9000])
        stored(1)
        correct(store, 1, **changes)
        file.write(drawn_jpeg()[9000:])
        (record,) = wait_for(lambda: [record for record in stored() if record.document])
    assert (record.summary.number, record.summary.lot) == expected
    assert correct(store, 1, species="fir") == 1


def test_the_command_line_corrects_a_selection(cli, store, add, tmp_path):
    for _ in range(3):
        add(lot="W12")
    history = ["history", "--db", store.name]
    assert cli(*history, "--from-number", 2, "--set-lot", "W20").err == "boards corrected: 2\n"
    assert cli(*history, "--number", 3, "--void", "--note", "scanned twice").status == 0
    cli(*history, "--csv", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [(row["number"], row["lot"]) for row in csv.DictReader(file)] == [("2", "W20"), ("1", "W12")]
    assert cli(*history, "--number", 3, "--json").records[0]["void"]
    assert cli(*history, "--number", 3, "--restore").err == "boards corrected: 1\n"
