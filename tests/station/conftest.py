import itertools
import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest

from benchmarks.station_rig import MOSQUITTO, PIXEL_MM, Broker, free_port, wait_for
from woodlens.boards.judge import judge
from woodlens.core.board import Board, Defect
from woodlens.station.labels import Labels
from woodlens.station.line.loop import Line
from woodlens.station.line.options import LineOptions
from woodlens.station.records import Entry
from woodlens.station.setup import Setup
from woodlens.station.store.adding import add_entries
from woodlens.station.store.database import Store
from woodlens.station.store.search import Search, find_records


@pytest.fixture(autouse=True)
def station_home(tmp_path, monkeypatch):
    for name in ("WOODLENS_DB", "WOODLENS_MQTT", "WOODLENS_PASSWORD"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("WOODLENS_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._data, self._port = programs, folder / "data", free_port()
        self._names = (f"history{number}" for number in itertools.count())
        # PostgreSQL refuses to run as root.
        self._user = {"user": "postgres"} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}
        if self._user:
            shutil.chown(folder, "postgres")
        self._run("initdb", "-D", self._data, "-U", "mill", "-A", "trust", "-E", "UTF8", "--no-sync", "--no-locale")

    def _run(self, program, *arguments):
        command = [self._programs / program, *map(str, arguments)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=self._data.parent, **self._user)

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -c unix_socket_directories= -c shared_buffers=16MB -c fsync=off"
        self._run("pg_ctl", "start", "-D", self._data, "-l", self._data / "log", "-o", options, "-t", 180)

    def stop(self):
        self._run("pg_ctl", "stop", "-D", self._data, "-m", "fast", "-t", 180)

    def new_database(self):
        self._run("createdb", "-h", "127.0.0.1", "-p", self._port, "-U", "mill", name := next(self._names))
        return f"postgresql://mill@127.0.0.1:{self._port}/{name}"


@pytest.fixture(scope="session")
def postgres():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        pytest.skip("needs PostgreSQL's server: apt-get install postgresql")
    # Not pytest's own folder, which only its user may enter.
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(found).resolve().parent, Path(folder))
        server.start()
        yield server
        server.stop()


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
        entry = Entry.of(board, keys=keys, **({"scanned_at": scanned_at} if scanned_at else {}))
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
