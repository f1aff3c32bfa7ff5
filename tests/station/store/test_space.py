import shutil
import time
from types import SimpleNamespace

import pytest

from benchmarks.station_rig import drawn_jpeg, query
from woodlens.core.errors import UsageError
from woodlens.station.corrections import Correction, correct_boards
from woodlens.station.review import Review, review_board
from woodlens.station.store.review_queue import waiting
from woodlens.station.store.search import Search
from woodlens.station.store.space import delete_old_pictures, measure_space

DAY = 86_400


def pictured(store):
    return [number for (number,) in query(store, "SELECT number FROM pictures ORDER BY number")]


@pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
def test_only_old_pictures_that_nobody_reviewed_or_needs_to_are_deleted(store, add, stored):
    old = time.time() - 31 * DAY
    for defects in ([], [], [("unknown", 300, 40)], *[[]] * 60):
        add(*defects, scanned_at=old)
    add(scanned_at=time.time() - 29 * DAY)
    review_board(store, 2, Review(revision=0, note="seen"))
    correct_boards(store, Search(number=1), Correction(size="200x50"))
    before = stored()
    assert delete_old_pictures(store, 1e300) == 0
    assert delete_old_pictures(store, 30) == 61
    assert (pictured(store), stored()) == ([2, 3, 64], before)
    assert sorted(waiting(store, Search(), 99)) == [2, 3, 64]
    with pytest.raises(UsageError, match="its picture was deleted"):
        review_board(store, 4, Review(revision=0, confirmed=True))


@pytest.mark.parametrize("command", [["history"], ["watch", "scans", "--once", "--scale", 0.5]])
def test_nothing_is_deleted_unless_the_command_asks(cli, store, add, scans, monkeypatch, command):
    monkeypatch.chdir(scans.parent)
    add(scanned_at=time.time() - 400 * DAY)
    (scans / "1.jpg").write_bytes(drawn_jpeg())
    cli(*command, "--db", store.name)
    assert 1 in pictured(store)
    cli(*command, "--db", store.name, "--keep-pictures", 30)
    assert 1 not in pictured(store)


@pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
def test_the_days_left_follow_from_the_last_weeks_boards(store, add, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**7))
    assert measure_space(store).days_left is None
    for days_ago in (30, *(4 - number / 10 for number in range(40))):
        add(scanned_at=time.time() - days_ago * DAY)
    ((picture, result),) = query(
        store, "SELECT max(length(jpeg)), max(length(CAST(document AS text))) FROM pictures, results"
    )
    space = measure_space(store)
    assert space.bytes_a_day == pytest.approx(10 * (picture + result + 2000), rel=0.01)
    if store.is_sqlite:
        assert space.days_left == pytest.approx(10**7 / space.bytes_a_day, rel=0.02)
        assert measure_space(store, 2).days_left == pytest.approx(10**7 / (10 * (result + 2000)), rel=0.02)
    else:
        assert space.free_bytes is space.days_left is None
