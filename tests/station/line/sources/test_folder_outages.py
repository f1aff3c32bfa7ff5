"""A watched folder that goes away, and a `--move-to` disk that fills."""

import errno
import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from urllib.request import urlopen

import pytest

from benchmarks.station_rig import PIXEL_MM, drawn_jpeg, wait_for, woodlens
from woodlens.boards.inspection import Inspector
from woodlens.station.line.inbox import Arrival, Spool, stamp_of
from woodlens.station.records import Labels
from woodlens.station.store.lines import line_statuses, relabel_line

NAMES = [f"{number}.jpg" for number in range(1, 7)]


def write(folder, *names):
    for name in names:
        (folder / name).write_bytes(drawn_jpeg())


def state(store):
    return "".join(line.state for line in line_statuses(store))


def leave(scans, how):
    """Returns what brings the files back."""
    away = scans.with_name("away")
    if how == "emptied":
        away.mkdir()
        [file.rename(away / file.name) for file in list(scans.iterdir())]
        return lambda: [file.rename(scans / file.name) for file in sorted(away.iterdir())]
    scans.rename(away)
    if how == "unmounted":
        scans.mkdir()
    return lambda: (shutil.rmtree(scans, ignore_errors=True), away.rename(scans))


@pytest.fixture
def before_scanning(monkeypatch):
    """Calls a function once, just before the first file is read for inspection."""
    actions, scan = [], Inspector.scan_all

    def scan_after_action(self, path):
        if Path(path).name == NAMES[0] and actions:
            actions.pop()()
        return scan(self, path)

    monkeypatch.setattr(Inspector, "scan_all", scan_after_action)
    return actions.append


@pytest.mark.parametrize(
    ("how", "moves"), [("gone", True), ("unmounted", False), ("emptied", False), ("emptied", True)]
)
def test_waiting_boards_wait_for_the_folder_and_the_line_says_so(
    scans, running, stored, store, before_scanning, how, moves
):
    write(scans, *NAMES)
    returns = []
    before_scanning(lambda: returns.append(leave(scans, how)))
    with running(scans, move_to=scans.with_name("done") if moves else None):
        wait_for(lambda: "the folder" in state(store))
        time.sleep(0.6)
        assert [record for record in stored() if record.summary.problem] == []
        returns[0]()
        stored(6)
        wait_for(lambda: state(store) == "running")
        write(scans, "7.jpg")
        stored(7)
    assert [(each.summary.source, each.summary.problem) for each in stored()] == [(n, None) for n in (*NAMES, "7.jpg")]


def test_a_file_that_comes_back_keeps_its_lot_and_its_time(scans, running, stored, store, before_scanning):
    write(scans, NAMES[0])
    before_scanning(lambda: (scans / NAMES[0]).rename(scans / ".aside"))
    with running(scans, labels={"lot": "W12"}):
        (failed,) = stored(1)
        relabel_line(store, "test", Labels("W20"))
        time.sleep(1)
        (scans / ".aside").rename(scans / NAMES[0])
        (record,) = wait_for(lambda: [record for record in stored() if record.document])
    assert (record.summary.number, record.summary.lot, record.summary.time) == (1, "W12", failed.summary.time)


def test_time_without_the_folder_does_not_count_against_a_missing_face(scans, running, stored, store):
    write(scans, "1_top.jpg")
    with running(scans, faces=["top", "bottom"], patience_s=3):
        wait_for(lambda: [line for line in line_statuses(store) if line.backlog])
        away = scans.rename(scans.with_name("away"))
        time.sleep(3.5)
        away.rename(scans)
        write(scans, "1_bottom.jpg")
        assert stored(1)[0].summary.problem is None


def test_a_folder_that_the_line_itself_empties_is_no_alarm(scans, running, stored, caplog):
    write(scans, *NAMES)
    with running(scans, move_to=scans.with_name("done")):
        wait_for(lambda: not list(scans.iterdir()))
        write(scans, "7.jpg")
        stored(7)
    assert "the folder" not in caplog.text


def test_a_single_run_gives_up_on_a_folder_that_stays_away(cli, scans, before_scanning):
    write(scans, NAMES[0])
    before_scanning(lambda: leave(scans, "gone"))
    run = cli("watch", scans, "--scale", PIXEL_MM, "--once", "--patience", 0.2)
    assert (run.status, "run the line again" in run.err, cli("history", "--json").records) == (1, True, [])


def test_serve_starts_without_its_folder(tmp_path):
    options = {"stderr": subprocess.PIPE, "text": True}
    with woodlens("serve", "--port", 0, "--watch", tmp_path / "late", "--scale", PIXEL_MM, **options) as server:
        try:
            address = server.stderr.readline().split()[-1]

            def get(path):
                with urlopen(address + path) as response:
                    return json.load(response)

            wait_for(lambda: get("/health")["status"] == "degraded")
            (tmp_path / "late").mkdir()
            write(tmp_path / "late", "1.jpg")
            wait_for(lambda: get("/api/boards")["boards"] and get("/health")["status"] == "ok")
        finally:
            server.terminate()


@pytest.fixture
def other_disk(tmp_path, monkeypatch):
    """The folder `done` acts as another disk, which has room for as many whole files as this list is long."""
    room, rename, copy = [], os.rename, Path.copy

    def rename_within_a_disk(source, target):
        if "done" in Path(target).parts and "done" not in Path(source).parts:
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
        rename(source, target)

    def copy_while_there_is_room(source, target, **options):
        if "done" in Path(target).parts and not (room and room.pop()):
            Path(target).write_bytes(Path(source).read_bytes()[:999])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return copy(source, target, **options)

    monkeypatch.setattr(os, "rename", rename_within_a_disk)
    monkeypatch.setattr(Path, "copy", copy_while_there_is_room)
    return room


def moved(scans):
    return [file.read_bytes() for file in scans.parent.glob("done/*/*")]


def test_a_full_disk_leaves_no_file_cut_short_and_fails_the_run(cli, scans, other_disk):
    write(scans, *NAMES)
    os.utime(scans / NAMES[-1], (1e9, 1e9))
    command = ["watch", scans, "--scale", PIXEL_MM, "--once", "--move-to", scans.with_name("done")]
    other_disk += [True] * 2
    run = cli(*command)
    assert moved(scans) == [drawn_jpeg()] * 2
    assert (run.status, len(list(scans.iterdir()))) == (1, 4)
    assert "no space left" in run.err
    assert "files that could not be moved: 4" in run.err
    other_disk += [True] * 4
    assert (cli(*command).status, moved(scans), list(scans.iterdir())) == (0, [drawn_jpeg()] * 6, [])
    assert next(scans.parent.glob("done/*/6-*")).stat().st_mtime == 1e9


def test_a_file_that_cannot_be_deleted_is_not_copied_again_and_again(cli, scans, other_disk, monkeypatch):
    def read_only(source, target):
        raise OSError(errno.EXDEV if "done" in Path(target).parts else errno.EROFS, "read-only")

    write(scans, NAMES[0])
    other_disk += [True] * 9
    monkeypatch.setattr(os, "rename", read_only)
    run = cli("watch", scans, "--scale", PIXEL_MM, "--once", "--move-to", scans.with_name("done"))
    assert (run.status, moved(scans), (scans / NAMES[0]).read_bytes()) == (1, [], drawn_jpeg())


def test_files_are_moved_once_there_is_room_again(scans, running, store, other_disk):
    write(scans, *NAMES)
    with running(scans, move_to=scans.with_name("done")):
        wait_for(lambda: "cannot be moved" in state(store))
        other_disk += [True] * 6
        wait_for(lambda: state(store) == "running" and not list(scans.iterdir()))
    assert moved(scans) == [drawn_jpeg()] * 6


@pytest.mark.skipif(os.name == "nt", reason="Windows syncs no folders")
def test_a_copy_in_the_spool_is_on_disk_before_it_counts(scans, tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda file: synced.append(os.fstat(file if type(file) is int else file.fileno()).st_ino)
    )
    write(scans, "1.jpg")
    arrival = Arrival("1.jpg", "key", 0, scans / "1.jpg", stamp_of(scans / "1.jpg"))
    Spool(tmp_path).keep(arrival)
    picture, note = (path.stat().st_ino for path in (arrival.copy, tmp_path / "key/arrival.json"))
    assert synced.index(picture) < synced.index(note)
    assert {(tmp_path / "key").stat().st_ino, tmp_path.stat().st_ino} <= set(synced)
