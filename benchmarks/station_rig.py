"""What the station's tests and benchmarks share: drawn boards, servers on loopback, and a line that gets killed."""

import itertools
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from sqlalchemy import text

from woodlens.boards.demo_board import Flaw, draw_wood, on_belt
from woodlens.io.images import encode_picture
from woodlens.station.store import Store

PIXEL_MM = 0.5
INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
MOSQUITTO = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")


def wait_for(condition, timeout_s=180):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.03)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@cache
def drawn_board(length_mm=300, seed=0):
    """100 mm wide, on a belt, with a dead knot of 22 mm at 90 mm along."""
    wood = draw_wood(length_mm, 100, [Flaw("dead_knot", 90, 40, 20, 22)], pixel_mm=PIXEL_MM, seed=seed)
    return on_belt(wood, 24)


@cache
def drawn_jpeg(length_mm=300, seed=0):
    return encode_picture(drawn_board(length_mm, seed), ".jpg")


def woodlens(*arguments, **options):
    return subprocess.Popen([sys.executable, "-m", "woodlens", *map(str, arguments)], **options)


def query(store, sql):
    with store.reading() as connection:
        return connection.execute(text(sql)).all()


def count_boards(store):
    return query(store, "SELECT coalesce(max(number), 0) FROM boards")[0][0]


class Broker:
    """Mosquitto with a subscriber whose session outlives a restart, as a saw's should."""

    def __init__(self, folder, *more_settings):
        self.port, self.messages = free_port(), []
        self.url = f"127.0.0.1:{self.port}"
        self._config = folder / "mosquitto.conf"
        settings = [f"listener {self.port} 127.0.0.1", "allow_anonymous true", "max_queued_messages 0", "user root"]
        self._config.write_text(
            "\n".join([*settings, "persistence true", f"persistence_location {folder}/", *more_settings, ""])
        )
        self._subscriber = Client(CallbackAPIVersion.VERSION2, "saw", clean_session=False)
        self._subscriber.reconnect_delay_set(1, 1)
        self._subscriber.on_message = lambda _client, _data, message: self.messages.append(message)

    def __enter__(self):
        self.start()
        subscribed = threading.Event()
        self._subscriber.on_subscribe = lambda *_: subscribed.set()
        self._subscriber.connect("127.0.0.1", self.port)
        self._subscriber.subscribe("woodlens/#", qos=1)
        self._subscriber.loop_start()
        wait_for(subscribed.is_set)
        return self

    def __exit__(self, *_):
        self._subscriber.disconnect()
        self._subscriber.loop_stop()
        self.stop()

    def start(self):
        self._process = subprocess.Popen([MOSQUITTO, "-c", self._config], stderr=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port))

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def reload(self):
        self._process.send_signal(signal.SIGHUP)

    def results(self):
        """In the order that they first came."""
        return list({(result := json.loads(each.payload))["sequence"]: result for each in self.messages[:]}.values())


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
        options = f"-p {self._port} -h 127.0.0.1 -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", "start", "-D", self._data, "-l", self._data / "log", "-o", options, "-t", 180)

    def stop(self):
        self._run("pg_ctl", "stop", "-D", self._data, "-m", "fast", "-t", 180)

    def new_database(self):
        self._run("createdb", "-h", "127.0.0.1", "-p", self._port, "-U", "mill", name := next(self._names))
        return f"postgresql://mill@127.0.0.1:{self._port}/{name}"


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(INITDB).resolve().parent, Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()


def kill_trial(folder, broker, *, boards, kills, seed=0):
    """Kill `woodlens watch` at seeded moments while a scanner writes, and count what ended up in the history."""
    rng, scans, bill = random.Random(seed), folder / "scans", folder / "bill.csv"
    scans.mkdir()
    bill.write_text(f"part,length_mm,value,quantity\nblock,150,1,{boards // 2}\n")
    names = [f"{number:04}.jpg" for number in range(boards)]
    command = [
        "watch",
        scans,
        "--db",
        folder / "history.db",
        "--scale",
        PIXEL_MM,
        "--cut-bill",
        bill,
        "--patience",
        600,
    ]
    quiet = {
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
        "env": os.environ | {"WOODLENS_HOME": str(folder)},
    }

    def scan(own, pause_s):
        for name in own:
            with (scans / name).open("wb", buffering=0) as file:
                file.write(drawn_jpeg()[:9000])
                time.sleep(pause_s)
                file.write(drawn_jpeg()[9000:])

    with Store(folder / "history.db") as store:
        unstored_at_kills = []
        for turn in range(kills):
            own, before = names[turn * boards // kills : (turn + 1) * boards // kills], count_boards(store)
            scan(own[:2], 0)
            with woodlens(*command, "--mqtt", broker.url, **quiet) as line:
                try:
                    # Timed from its first board, or a slow machine would only ever kill a line that is starting.
                    wait_for(lambda before=before: count_boards(store) > before)
                    scanner = threading.Thread(target=scan, args=(own[2:], rng.uniform(0, 0.04)))
                    scanner.start()
                    time.sleep(rng.uniform(0, 0.04 * len(own)))
                finally:
                    line.kill()
            unstored_at_kills.append(len(os.listdir(scans)) - count_boards(store))  # noqa: PTH208
            scanner.join()
        with woodlens(*command, "--mqtt", broker.url, "--once", **quiet) as line:
            assert line.wait() == 0
        wait_for(lambda: len(broker.results()) >= count_boards(store))

        rows = query(store, "SELECT number, source, problem, value FROM boards ORDER BY number")
        with_picture = {number for (number,) in query(store, "SELECT number FROM pictures WHERE length(jpeg) > 1000")}
        (remaining,) = query(store, "SELECT remaining FROM bill_parts")[0]
    times_stored = Counter(row.source for row in rows)
    return {
        "kills with boards under way": sum(count > 0 for count in unstored_at_kills),
        "boards stored exactly once": sum(times_stored[name] == 1 for name in names),
        "records": len(rows),
        "records not inspected": sum(row.problem is not None for row in rows),
        "records without a picture": sum(row.number not in with_picture for row in rows),
        "pieces planned, of the bill's quantity": (round(sum(row.value or 0 for row in rows)), boards // 2),
        "pieces left on the bill": remaining,
        "published in order": [(each["sequence"], each["number"], each["source"]) for each in broker.results()]
        == [(row.number, row.number, row.source) for row in rows],
        "messages repeated": len(broker.messages) - len(broker.results()),
    }
