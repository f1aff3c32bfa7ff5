import csv
import json
import subprocess
import sys
from urllib.request import urlopen

import pytest
from PIL import Image

from benchmarks.station_rig import PIXEL_MM, drawn_board, drawn_jpeg, wait_for, woodlens


@pytest.fixture
def two_scans(scans):
    for number in (1, 2):
        (scans / f"{number}.jpg").write_bytes(drawn_jpeg())
    return scans


def test_inspect_and_history_use_one_store(cli, two_scans, tmp_path):
    db = f"sqlite:///{tmp_path / 'mill.db'}"
    inspected = cli("inspect", two_scans, "--scale", PIXEL_MM, "--db", db, "--lot", "=cmd()", "--json").records
    newest, oldest = cli("history", "--db", db, "--json", "--lot", "=cmd()").records
    assert (newest["number"], oldest["number"]) == (2, 1)
    for defect in oldest["defects"]:
        del defect["outline"]
    assert oldest.items() >= inspected[0].items()

    assert "=cmd()" in cli("history", "--db", db, "--csv", tmp_path / "out.csv").out + cli("history", "--db", db).out
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row["lot"] for row in csv.DictReader(file)] == ["'=cmd()"] * 2
    assert len(cli("history", "--db", db, "--limit", 10**20, "--json").records) == 2
    assert cli("history", "--db", db, "--until", "2001-01-01", "--json").records == []
    assert cli("history", "--db", db, "--report", "lot", "--json").records[0]["groups"]["=cmd()"]["boards"] == 2
    assert "=cmd()" in cli("history", "--db", db, "--report", "lot").out
    assert "0 of 2 boards would change" in cli("history", "--db", db, "--regrade", "appearance").out
    for command in (["history"], ["inspect", two_scans]):
        assert "would be overwritten" in cli(*command, "--db", db, "--csv", tmp_path / "mill.db").err


def test_inspect_alone_stores_nothing_and_loads_no_database_code(two_scans, station_home):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from woodlens.cli import main; main()"
    loaded = subprocess.check_output([sys.executable, "-c", script, "inspect", two_scans], text=True).split()
    assert "woodlens.boards.inspection" in loaded
    assert not {"sqlalchemy", "distributed", "fastapi"} & set(loaded)
    assert not station_home.exists()


def test_watch_names_its_failures_and_needs_no_set_up(cli, two_scans):
    (two_scans / "3.jpg").write_text("this will never be a picture")
    run = cli("watch", two_scans, "--scale", PIXEL_MM, "--once", "--json", "--species", "fir", "--patience", 0.2)
    assert (run.status, [record["inspected"] for record in run.records]) == (1, [True, True, False])
    assert "3.jpg: not a JPEG" in run.err
    assert cli("history", "--json", "--species", "fir").records == run.records[::-1]
    assert "not inspected" in cli("history", "--status", "not_inspected").out


def test_watch_takes_lzw_tiffs_and_a_jpeg_with_a_trailer_without_waiting(cli, scans):
    for name in ("1.tif", "2.tif"):
        Image.fromarray(drawn_board()).save(scans / name, compression="tiff_lzw")
    (scans / "3.jpg").write_bytes(drawn_jpeg() + b"the camera's own notes" * 500)
    run = cli("watch", scans, "--scale", PIXEL_MM, "--once", "--json", "--patience", 600)
    assert (run.status, [round(record["length_mm"], -1) for record in run.records]) == (0, [300] * 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["history"], "there is no history there"),
        (["watch", "nowhere"], "no such folder or video"),
        (["watch", "notes.txt"], "not a video"),
        (["watch", "notes.txt", "--faces", "top,bottom"], "are for a folder"),
        (["watch", "scans", "--move-to", "."], "holds the watched folder"),
        (["watch", "scans", "--patience", "0"], "above 0"),
        (["watch", "scans", "--once"], "a line needs a scale"),
        (["serve", "--watch", "belt.mp4", "--scale", "1"], "no such folder or video"),
        (["watch", "scans", "--keep-pictures", "0"], "give days, above 0"),
        (["history", "--lot", "", "--since", "2027-01-01", "--void"], "an empty filter"),
        (["history", "--void", "--report", "lot"], "each go alone"),
        (["history", "--lot", "7", "--keep-pictures", "9"], "for the whole history"),
        (["inspect", "scans", "--lot", "7"], "needs --db"),
        (["serve", "--host", "0.0.0.0"], "needs a login"),
        (["serve", "--allow-host", "mill.example"], "needs a login"),
        (["serve", "--faces", "top,bottom"], "add --watch"),
        (["serve", "--port", "0", "--certificate", "notes.txt"], "one PEM file"),
    ],
)
def test_wrong_usage_gets_one_line(cli, scans, monkeypatch, arguments, cause):
    monkeypatch.chdir(scans.parent)
    (scans.parent / "notes.txt").write_text("hello")
    run = cli(*arguments)
    assert (run.status, run.err.count("\n")) == (2, 1)
    assert cause in run.err


@pytest.mark.parametrize("command", [["history"], ["serve"], ["watch", "."], ["inspect", ".", "--db", "history.db"]])
def test_a_missing_extra_names_the_install_command(two_scans, command):
    # In a process of its own, because this one has imported the station already.
    script = "import sys; sys.modules['sqlalchemy'] = None; from woodlens.cli import main; main()"
    run = subprocess.run([sys.executable, "-c", script, *command], cwd=two_scans, capture_output=True, text=True)
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert 'pip install ".[station]"' in run.stderr


def test_serve_runs_a_line_and_stops_cleanly(cli, two_scans):
    options = {"stderr": subprocess.PIPE, "text": True}
    with woodlens("serve", "--port", 0, "--watch", two_scans, "--scale", PIXEL_MM, **options) as server:
        try:
            address = server.stderr.readline().split()[-1]

            def get(path):
                with urlopen(address + path) as response:
                    return json.load(response)

            assert address.startswith("http://127.0.0.1:")
            wait_for(lambda: len(get("/api/boards")["boards"]) == 2)
            assert get("/health")["status"] == "ok"
            assert "already in use" in cli("serve", "--port", address.rpartition(":")[2]).err
        finally:
            server.terminate()
    assert server.returncode == 0 or sys.platform == "win32"
