import pytest

from woodlens.boards.cutting.bill import Part
from woodlens.boards.grading.rule_file import load_rules
from woodlens.station.records import Entry, Labels
from woodlens.station.reports import Move, make_report, regrade
from woodlens.station.review import Review, review_board
from woodlens.station.setup import Setup
from woodlens.station.store.search import Search
from woodlens.station.store.writing import add_entries


@pytest.fixture
def shift(store, add, setup):
    sawing = Setup(scale=1, cut_bill=[Part("rail", 450, 3)])
    add(lot="x", setup=sawing)
    add(("dead_knot", 300, 20), lot="x", setup=sawing)
    add(("dead_knot", 300, 20), ("live_knot", 500, 50), lot="y", complete=False)
    add(("dead_knot", 300, 70), lot="y")
    add_entries(store, [Entry("dark.jpg", None, "too dark")], setup, labels=Labels("y"))


@pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
def test_the_tally(store, shift):
    report = make_report(store, Search(), "lot")
    assert list(report.grades) == ["A", "B", "C (provisional)", "reject", "not inspected"]
    assert (report.total.boards, report.total.not_inspected, report.total.length_m) == (5, 1, 4)
    # Three rails from the two boards that have a plan.
    assert (report.total.value, report.total.yield_share) == (9, 0.675)
    assert (report.groups["x"].grades, report.groups["y"].value) == ({"A": 1, "B": 1}, None)
    assert report.reasons == {"dead knot: too large": 2, "live knot: too large": 1}
    assert make_report(store, Search(kind="dead_knot")).total.boards == 3
    assert make_report(store, Search(lot="z")).total.boards == 0


def test_lots_are_in_natural_order(store, add):
    for lot in ("W10", "w2", "W1"):
        add(lot=lot)
    assert list(make_report(store, Search(), "lot").groups) == ["W1", "w2", "W10"]


def test_a_grade_that_a_reviewer_set_is_no_change(store, add):
    add()
    review_board(store, 1, Review(revision=0, grade="C"))
    outcome = regrade(store, Search(), load_rules("appearance"))
    assert (outcome.boards, outcome.changed, outcome.set_by_hand) == (1, 0, 1)


def test_regrading_shows_the_changes_and_makes_none(store, shift, stored):
    before = stored()
    outcome = regrade(store, Search(), load_rules("clear"))
    assert (outcome.boards, outcome.changed, outcome.ungradable) == (4, 3, 1)
    assert Move("C (provisional)", "reject (provisional)", 1) in outcome.moves
    assert regrade(store, Search(), load_rules("appearance")).changed == 0
    assert regrade(store, Search(), load_rules("clear"), most=2).cut_short
    assert stored() == before
