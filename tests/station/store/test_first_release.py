"""Every release must open the first one's history whole, and carry on with it."""

import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from benchmarks.station_rig import query
from woodlens.boards.grading.rule_file import load_rules
from woodlens.core.board import Piece
from woodlens.io.labels import read_labels
from woodlens.station.corrections import Correction, correct_boards
from woodlens.station.line.inbox import make_key
from woodlens.station.records import Labels
from woodlens.station.reports import make_report, regrade, write_dataset
from woodlens.station.review import Review, review_board
from woodlens.station.setup import Setup, rules_of, saw_of
from woodlens.station.store import Store
from woodlens.station.store.bills import Remainder, remainders
from woodlens.station.store.lines import labels_at, line_statuses, open_line, unsent_messages
from woodlens.station.store.revisions import read_details
from woodlens.station.store.search import Search, find_page, read_jpeg
from woodlens.station.store.writing import find_receipts
from woodlens.station.web import create_app
from woodlens.station.web.api import Station
from woodlens.station.web.guard import Access

FIRST_SCAN = 1_790_000_000


@pytest.fixture
def store(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript(Path(__file__).with_name("first_release.sql").read_text("utf-8"))
    with Store(tmp_path / "old.db", create=False) as opened:
        yield opened


def test_no_row_is_lost(store):
    counts = {
        "setups": 2, "boards": 5, "kinds": 3, "results": 7, "pictures": 5, "receipts": 6,
        "bill_parts": 1, "lines": 1, "former_labels": 1, "outbox": 1,
    }  # fmt: skip
    assert {table: query(store, f"SELECT count(*) FROM {table}")[0][0] for table in counts} == counts


def test_boards_are_listed_searched_and_tallied(store):
    assert [
        (each.number, each.time.timestamp() - FIRST_SCAN, each.source, each.lot, each.grade_text, each.value)
        for each in reversed(find_page(store, Search()))
    ] == [
        (1, 0, "1_top.jpg", "W12", "A (provisional)", 6),
        (2, 10, "2.jpg", "W12", "not inspected", None),
        (3, 30, "3.jpg", "Växjö 13", "B (provisional)", 4.5),
        (4, 40, "4.jpg", "Växjö 13", "C (provisional)", 6),
        (5, 60, "camera.jpg", "", "ungraded", None),
    ]
    (failed,), (waiting,) = (find_page(store, Search(status=status)) for status in ("not_inspected", "needs_review"))
    assert (failed.problem, waiting.review) == ("the file is empty", "unknown defect of 80 mm at 60 mm")
    assert [each.number for each in find_page(store, Search(kind="dead_knot", species="furu", size="100x25"))] == [4]
    report = make_report(store, Search(), "lot")
    assert (report.total.length_m, report.total.value, report.total.waste_m) == (1.5003, 16.5, 0.3203)
    assert report.reasons == {"unknown: not allowed": 1, "grade set by hand": 1}


def test_a_board_has_its_faces_reviews_plan_and_pictures(store):
    details = read_details(store, 1)
    assert [
        (each.author, each.note, each.document["defects"][0]["kind"], each.document["grade"]["name"])
        for each in details.revisions
    ] == [("", "", "dead_knot", "B"), ("Åsa", "sound", "live_knot", "A"), ("Bo", "", "live_knot", "A")]
    board = details.record.board
    (knot,), (bottom,) = board.defects, board.other_faces
    assert (knot.along_mm, knot.across_mm, knot.size_mm) == ((238, 262.1), (26.7, 51.5), 24.8)
    assert len(knot.outline_px) == len(details.record.document["defects"][0]["outline"]) == 18
    assert (board.length_mm, board.width_mm, board.colour.b, board.grain.straightness) == (500.1, 99.8, 31.3, 0.87)
    assert (bottom.source, bottom.mirrored, bottom.defects) == ("1_bottom.jpg", "across", ())
    assert board.cuts.pieces == (Piece("rail", 0, 200, 3), Piece("rail", 267.1, 467.1, 3))
    top, below = (np.array(Image.open(io.BytesIO(read_jpeg(store, 1, face))).convert("L")) for face in (0, 1))
    assert top.shape == below.shape == (40, 16)
    assert top[19:21, 5:7].mean() < 130 < below.min()


def test_what_judged_a_board_judges_it_again(store):
    provenance = read_details(store, 3).provenance
    assert (provenance["model"]["sha256"][:8], provenance["camera"]["scale"]) == ("67e1addd", [0.5, 0.5])
    assert rules_of(provenance).grade_names == ["A", "B", "C", "reject"]
    assert [(part.name, part.quantity) for part in saw_of(provenance).parts] == [("rail", 10), ("block", None)]
    cleared = review_board(store, 3, Review(revision=0, faces=[[]])).summary
    assert (cleared.grade, cleared.value, cleared.review) == ("A", 5, None)
    assert review_board(store, 4, Review(revision=1)).summary.grade == "C"
    outcome = regrade(store, Search(), load_rules("clear"))
    assert (outcome.boards, outcome.ungradable) == (3, 2)


def test_a_line_carries_on(store, add):
    (line,) = line_statuses(store)
    assert (line.name, line.labels, line.unsent) == ("planer", Labels("Växjö 13", "furu", "100x25"), 1)
    with store.reading() as connection:
        assert labels_at(connection, "planer", [FIRST_SCAN]) == [Labels("W12", "gran", "100x25")]
    ((sequence, message),) = unsent_messages(store, "planer", after=0, limit=9)
    assert (sequence, json.loads(message)["source"]) == (4, "4.jpg")
    receipts = find_receipts(store, ["top-renamed", "empty", "new"])
    assert receipts == {"top-renamed": (1, None), "empty": (2, "the file is empty")}
    assert make_key("scans/å.jpg", 1, 2) == "14cd1473d10bb6a189e29c2b8b9cf553"

    assert remainders(store) == [Remainder("order.csv", "rail", 200, 10, 5)]
    same_bill = Setup(scale=1, cut_bill=saw_of(read_details(store, 1).provenance).parts, bill_name="order.csv")
    assert (add(setup=same_bill).summary.number, remainders(store)[0].remaining) == (6, 1)


def test_a_restart_with_the_same_command_keeps_the_operators_lot(store, setup):
    assert open_line(store, "planer", {"lot": "W12"}, source="", setup=setup).lot == "Växjö 13"


def test_its_boards_give_back_just_the_parts_that_they_took(store):
    left = []
    for number in (4, 3, 1):
        correct_boards(store, Search(number=number), Correction(void=True))
        left.append(remainders(store)[0].remaining)
    assert left == [7, 8, 10]


def test_pieces_that_an_old_review_took_out_of_a_plan_go_back_to_the_bill(tmp_path):
    with closing(sqlite3.connect(tmp_path / "reviewed.db")) as old:
        old.executescript(Path(__file__).with_name("first_release.sql").read_text("utf-8"))
        emptied = "json_set(document, '$.cuts.pieces', json('[]'))"
        old.executescript(f"UPDATE results SET document = {emptied} WHERE number = 1 AND revision = 2")
    with Store(tmp_path / "reviewed.db") as store:
        assert remainders(store)[0].remaining == 7


@pytest.mark.skipif(os.name == "nt", reason="a folder cannot be made read-only by its mode")
@pytest.mark.parametrize("state", ["first release", "closed", "with a log"])
def test_history_reads_an_archive_on_a_read_only_disk(tmp_path, store, add, state):
    (archive := tmp_path / "old ? archive").mkdir()
    if state == "first release":
        with closing(sqlite3.connect(archive / "old.db")) as old:
            old.executescript(Path(__file__).with_name("first_release.sql").read_text("utf-8"))
            old.execute("PRAGMA journal_mode = WAL").close()
    else:
        add()
        if state == "closed":
            store.close()
        for file in (*tmp_path.glob("old.db"), *tmp_path.glob("old.db-wal")):
            shutil.copy(file, archive)
    before = {file: file.read_bytes() for file in archive.iterdir()}
    for path in (*before, archive):
        path.chmod(0o555)
    # The superuser would write there all the same.
    as_user = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
    command = [*as_user, sys.executable, "-m", "woodlens", "history", "--db", archive / "old.db"]

    def history(*options):
        return subprocess.run([*command, *options], capture_output=True, text=True)

    try:
        assert len(history("--json").stdout.splitlines()) == (5 if state == "first release" else 6)
        if state == "first release":
            for options in (["--report", "lot"], ["--regrade", "clear"], ["--dataset", tmp_path / "set"]):
                assert history(*options).returncode == 0
            assert "it is read-only" in history("--number", "1", "--void").stderr
    finally:
        archive.chmod(0o755)
    assert {file: file.read_bytes() for file in archive.iterdir()} == before


def test_its_pages_show_and_its_confirmed_board_exports(store, setup, tmp_path):
    pages = ["/live", "/history", "/report", "/review", *(f"/boards/{number}" for number in range(1, 6))]
    with TestClient(create_app(Station(store, setup, tmp_path), Access()), "http://127.0.0.1") as client:
        assert [client.get(page).status_code for page in pages] == [200] * len(pages)
    write_dataset(store, Search(), tmp_path / "set")
    pictures = read_labels(tmp_path / "set").pictures
    assert [[region.kind for region in picture.regions] for picture in pictures] == [["live_knot"], []]
