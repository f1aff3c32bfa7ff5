"""Each board gets the lot that held when it was scanned."""

import subprocess
import time

import pytest

from benchmarks.station_rig import PIXEL_MM, drawn_jpeg, wait_for, woodlens
from woodlens.station.records import Labels
from woodlens.station.store.lines import line_statuses, relabel_line


def write(folder, *names):
    for name in names:
        (folder / name).write_bytes(drawn_jpeg())


def test_the_lot_can_change_while_the_line_runs_and_outlasts_a_restart(scans, running, stored, store, once):
    with running(scans, labels={"lot": "old"}):
        write(scans, "1.jpg")
        stored(1)
        relabel_line(store, "test", Labels("new"))
    write(scans, "2.jpg")
    assert [record.summary.lot for record in once()] == ["old", "new"]


@pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
def test_boards_that_wait_keep_the_lot_that_they_were_scanned_under(scans, store, once):
    assert once(labels={"lot": "first"}) == []
    for name, next_lot in (("1.jpg", "second"), ("2.jpg", "third"), ("3.jpg", "fourth")):
        write(scans, name)
        time.sleep(0.03)
        relabel_line(store, "test", Labels(next_lot))
        time.sleep(0.03)
    summaries = [record.summary for record in once(labels={"species": "fir"})]
    assert [(each.lot, each.species) for each in summaries] == [("first", "fir"), ("second", "fir"), ("third", "fir")]


@pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
def test_only_a_changed_command_replaces_the_operators_lot(scans, store, once):
    once(labels={"lot": "W12", "size": "100 X 25"})
    relabel_line(store, "test", Labels("W20", "", "100x32"))
    time.sleep(0.03)
    write(scans, "1.jpg")
    once(labels={"lot": "W12", "size": "100 X 25"})
    write(scans, "2.jpg")
    records = once(labels={"lot": "W21", "size": "100x25"})
    assert [(each.summary.lot, each.summary.size) for each in records] == [("W20", "100x32"), ("W21", "100x32")]


@pytest.mark.parametrize(("lot", "then"), [("W12", "W20"), ("W21", "W21")])
def test_boards_that_wait_at_a_kill_keep_their_lot(scans, store, stored, running, lot, then):
    # It holds back the scans that come after it.
    (scans / "0.jpg").touch()
    options = ["--db", store.name, "--scale", PIXEL_MM, "--line", "test", "--patience", 600, "--lot", "W12"]
    with woodlens("serve", "--port", 0, "--watch", scans, *options, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: relabel_line(store, "test", Labels("W20")))
            wait_for(lambda: line_statuses(store)[0].state == "running")
            time.sleep(0.03)
            write(scans, "1.jpg", "2.jpg")
        finally:
            server.kill()
    (scans / "0.jpg").unlink()
    time.sleep(0.6)
    write(scans, "3.jpg")
    with running(scans, labels={"lot": lot}):
        assert [record.summary.lot for record in stored(3)] == ["W20", "W20", then]


def test_a_new_lot_applies_to_an_older_folder_that_takes_a_finished_ones_place(scans, once):
    (second := scans.with_name("second")).mkdir()
    write(scans, "1.jpg")
    write(second, "2.jpg")
    once(labels={"lot": "first"})
    scans.rename(scans.with_name("first"))
    second.rename(scans)
    assert [record.summary.lot for record in once(labels={"lot": "second"})] == ["first", "second"]
