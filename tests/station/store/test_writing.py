from concurrent.futures import ThreadPoolExecutor

import pytest

from woodlens.boards.cutting.bill import Part
from woodlens.station.records import Entry, Labels
from woodlens.station.setup import Setup, rules_of
from woodlens.station.store.bills import remainders, restart_bill
from woodlens.station.store.revisions import read_details
from woodlens.station.store.search import read_jpeg
from woodlens.station.store.writing import add_entries

pytestmark = pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)


def with_bill(quantity):
    return Setup(scale=1, cut_bill=[Part("rail", 450, 3, quantity)], bill_name="order.csv")


def test_a_board_comes_back_whole_with_what_judged_it(store, add):
    setup = Setup(scale=1, rules="example", cut_bill=[Part("rail", 450, 3)])
    record = add(("dead_knot", 300, 20), setup=setup, lot="=1\0\udc80'; --", species="gran", size="100 X 25")
    details = read_details(store, 1)
    assert details.record == record
    assert (record.summary.lot, record.summary.size) == ("=1??'; --", "100x25")
    assert record.board.defects[0].along_mm == (300, 320)
    assert record.board.cuts.value == record.summary.value == 3
    assert rules_of(details.provenance) == setup.inspector.rules
    assert len(details.provenance["model"]["sha256"]) == 64
    assert read_jpeg(store, 1, 0).startswith(b"\xff\xd8")


def test_the_same_file_is_stored_once_and_cut_once(store, add, stored):
    setup = with_bill(10)
    assert add(keys=("a",), setup=setup)
    assert add(keys=("a",), setup=setup) is None
    assert len(stored()) == 1
    assert remainders(store)[0].remaining == 8


def test_a_failure_has_no_defects_to_mistake_for_none(store, setup):
    (outcome,) = add_entries(store, [Entry("dark.jpg", None, "too dark")], setup, labels=Labels())
    shown = outcome.record.to_dict()
    assert (shown["inspected"], shown["problem"], shown["defects"], shown["grade"]) == (False, "too dark", None, None)


def test_lines_share_a_bill_and_never_exceed_it(store, add, stored):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: add(setup=with_bill(7)), range(8)))
    assert [record.summary.number for record in stored()] == list(range(1, 9))
    assert [len(record.board.cuts.pieces) for record in stored()] == [2, 2, 2, 1, 0, 0, 0, 0]

    assert restart_bill(store, "order.csv")
    add(setup=with_bill(7))
    assert remainders(store)[0].remaining == 5


def test_another_bill_of_the_same_name_does_not_restart_a_finished_one(store, add):
    cut = [len(add(setup=with_bill(quantity)).board.cuts.pieces) for quantity in (2, 50, 2, 50)]
    assert cut == [2, 2, 0, 2]
    assert [(each.quantity, each.remaining, each.in_use) for each in remainders(store)] == [
        (50, 46, True),
        (2, 0, False),
    ]
