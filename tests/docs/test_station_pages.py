import csv
import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from benchmarks.station_rig import drawn_jpeg
from tests.labelled_boards import count_steps, minutes_for
from tests.manual import ROOT, examples, run_examples
from woodlens.station.reports import TRAIN_OPTIONS
from woodlens.station.review import Review, review_board
from woodlens.station.setup import Setup
from woodlens.station.store import Store
from woodlens.station.store.review_queue import waiting
from woodlens.station.store.search import Search, find_page
from woodlens.station.web import create_app
from woodlens.station.web.api import Station
from woodlens.station.web.guard import Access


@pytest.fixture(autouse=True)
def mill(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WOODLENS_HOME", str(tmp_path / "home"))
    for name in ("WOODLENS_DB", "WOODLENS_MQTT"):
        monkeypatch.delenv(name, raising=False)


def write_scans(folder, names):
    Path(folder).mkdir(exist_ok=True)
    for seed, name in enumerate(names):
        Path(folder, f"{name}.jpg").write_bytes(drawn_jpeg(200, seed))


def test_the_how_to_runs_from_pictures_to_a_report(cli, monkeypatch):
    def adapt(arguments):
        if arguments[0] == "serve":
            if "--model" in arguments:
                write_scans("scans", ["late"])
            return ["watch", "--once", *arguments[2:]]
        if "--dataset" in arguments:
            with Store() as store:
                for number in waiting(store, Search(), 99):
                    review_board(store, number, Review(revision=0, confirmed=True))
        if arguments[0] == "train":
            assert TRAIN_OPTIONS in " ".join(arguments)
            return [*arguments, "--minutes", minutes_for(2)]
        return arguments

    count_steps(monkeypatch)
    write_scans("scans", range(4))
    run_examples(
        "docs/howto/mill.md", cli, adapt=adapt, toml=Path("mill.toml").write_text, csv=Path("order.csv").write_text
    )
    with Path("W12.csv").open(encoding="utf-8-sig") as file:
        late, *first = csv.DictReader(file)
    assert (late["source"], late["confirmed"]) == ("late.jpg", "False")
    assert [(row["grade"], row["value"], row["confirmed"]) for row in first] == [("framing", "1.0", "True")] * 4


def test_the_references_examples_run(cli):
    def adapt(arguments):
        if arguments[0] in ("inspect", "history") and "--cluster" not in arguments:
            return arguments
        if arguments[:2] == ["watch", "scans"] and not {"--mqtt", "--db"} & set(arguments):
            return [*arguments, "--once"]
        # These never end, or need a camera or a server. tests/station runs them, and this checks their options.
        return [*arguments, "--help"]

    write_scans("scans", ["1_top", "1_bottom"])
    write_scans("archive", ["1"])
    shutil.copy(ROOT / "examples/bill.csv", "order-118.csv")
    shutil.copy(ROOT / "src/woodlens/boards/grading/rules/clear.toml", "stricter.toml")
    runs = [run for page in ("station", "line", "history") for run in run_examples(f"docs/{page}.md", cli, adapt=adapt)]
    assert any("1 of 1 boards would change grade" in run.out for run in runs)
    with Store() as store:
        assert [(each.source, each.lot, each.problem) for each in find_page(store, Search())] == [
            ("1_top.jpg", "W12", None)
        ]


def test_the_references_requests_run(tmp_path):
    post, get = (line.split() for line in examples("docs/station.md")[-1][1].splitlines())
    fields = dict(word.split("=") for word in post[2:-1:2])
    files = {"files": (fields.pop("files").removeprefix("@"), drawn_jpeg())}
    with Store() as store, TestClient(create_app(Station(store, Setup(), tmp_path), Access())) as client:
        (board,) = client.post(post[-1], files=files, data=fields).json()["boards"]
        assert [each["number"] for each in client.get(get[-1].strip('"')).json()["boards"]] == [board["number"]]
