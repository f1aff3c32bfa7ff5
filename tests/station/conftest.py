import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.station_rig import INITDB, MOSQUITTO, PIXEL_MM, Broker, running_postgres, wait_for
from woodlens.boards.grade_and_cut import judge
from woodlens.core.board import Board, Defect
from woodlens.station.line.loop import Line
from woodlens.station.records import Entry, Labels
from woodlens.station.setup import LineOptions, Setup
from woodlens.station.store import Store
from woodlens.station.store.search import Search, find_records
from woodlens.station.store.writing import add_entries


@pytest.fixture(autouse=True)
def station_home(tmp_path, monkeypatch):
    for name in ("WOODLENS_DB", "WOODLENS_MQTT", "WOODLENS_MQTT_PASSWORD", "WOODLENS_PASSWORD"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("WOODLENS_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def postgres():
    if not INITDB:
        pytest.skip("needs PostgreSQL's server: apt-get install postgresql")
    with running_postgres() as server:
        yield server


@pytest.fixture
def broker(tmp_path):
    if not MOSQUITTO:
        pytest.skip("needs an MQTT broker: apt-get install mosquitto")
    with Broker(tmp_path) as running:
        yield running


@pytest.fixture
def store(request, tmp_path):
    """In SQLite, unless a test asks for "postgres"."""
    on_postgres = getattr(request, "param", None) == "postgres"
    with Store(
        request.getfixturevalue("postgres").new_database() if on_postgres else tmp_path / "history.db"
    ) as opened:
        yield opened


@pytest.fixture(scope="session")
def setup():
    return Setup(scale=PIXEL_MM)


@pytest.fixture
def add(store, setup):
    """Stores a 1,000 x 100 mm board with defects given as (kind, along, size), and gives its record."""

    def add_board(*defects, setup=setup, complete=True, scanned_at=None, keys=(), **labels):
        marked = tuple(Defect(kind, (along, along + size), (20, 20 + size)) for kind, along, size in defects)
        picture = np.full((200, 40, 3), (220, 190, 140), np.uint8)
        board = judge(Board("made.jpg", 1000, 100, marked, complete, picture=picture), setup.inspector.rules, None)
        entry = replace(Entry.of(board), keys=keys, scanned_at=scanned_at or time.time())
        return add_entries(store, [entry], setup, labels=Labels(**labels))[0].record

    return add_board


@pytest.fixture
def stored(store):
    """Gives the records, oldest first, once there are at least so many."""

    def records(count=0):
        wait_for(lambda: len(list(find_records(store, Search()))) >= count)
        return sorted(find_records(store, Search()), key=lambda record: record.summary.number)

    return records


@pytest.fixture
def scans(tmp_path):
    (tmp_path / "scans").mkdir()
    return tmp_path / "scans"


@pytest.fixture
def running(store, setup):
    """`with running(folder, ...) as line` runs a line in a thread."""

    @contextmanager
    def run(source, *, setup=setup, store=store, **options):
        line = Line(str(source), store, setup, LineOptions(**{"name": "test", "patience_s": 600} | options))
        with ExitStack() as stack:
            outcome = stack.enter_context(ThreadPoolExecutor(1)).submit(line.run)
            stack.callback(line.stop.set)
            yield line
        outcome.result()

    return run


@pytest.fixture
def once(store, setup, scans, stored):
    """Runs a line over what is in the folder, and gives all the records."""

    def run(setup=setup, **options):
        assert Line(str(scans), store, setup, LineOptions(name="test", once=True, **options)).run()
        return stored()

    return run
