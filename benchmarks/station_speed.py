"""`watch` against plain `inspect`, and search and report at two sizes of history. Needs mosquitto and ../shared.

python benchmarks/station_speed.py [line] [history] [postgres]

With no argument it runs the first two.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from fastapi.testclient import TestClient
from station_history import A_DAY, FIRST_DAY, repeat_the_day, store_a_day
from station_rig import Broker, query, running_postgres, wait_for, woodlens

from woodlens.station.setup import Setup
from woodlens.station.store import Store
from woodlens.station.web import create_app
from woodlens.station.web.api import Station
from woodlens.station.web.guard import Access

FRAMES = Path(__file__).resolve().parents[2] / "shared/data/boards/vsb-camera-jpegs"
BOARDS, ROUNDS = int(os.environ.get("BOARDS", 700)), int(os.environ.get("ROUNDS", 2))
# On a busy machine, CLOCK=cpu counts processor time instead.
BY_CPU = os.environ.get("CLOCK") == "cpu"
DAYS = 100


def boards_a_second(arguments, broker=None, arrive=lambda: None):
    """From about the 100th result to the last, which leaves out the start."""
    with woodlens(
        *arguments, "--scale", "0.06,0.15", "--json", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as run:
        process = psutil.Process(run.pid)
        clock = (lambda: sum(process.cpu_times()[:2])) if BY_CPU else time.perf_counter
        try:
            arrive()
            times = [clock() for _, line in zip(range(BOARDS), run.stdout, strict=False) if b'"grade": {' in line]
            if broker:
                wait_for(lambda: len(broker.messages) >= BOARDS)
                times[-1] = clock()
        finally:
            run.terminate()
    assert len(times) == BOARDS
    # The line prints in batches, so count from the end of one.
    first = max(range(70, 130), key=lambda index: times[index + 1] - times[index])
    return (BOARDS - 1 - first) / (times[-1] - times[first])


def time_line(folder, broker):
    frames = [shutil.copy(frame, folder) for frame in sorted(FRAMES.glob("*.jpg"))]

    def scan(into):
        for number in range(BOARDS):
            os.link(frames[number % len(frames)], into / f"{number}.jpg")

    def watch(name, *, arriving):
        (scans := folder / name).mkdir()
        broker.messages.clear()
        with Store(folder / f"{name}.db") as store:

            def arrive():
                wait_for(lambda: query(store, "SELECT 1 FROM lines WHERE state = 'running'"))
                time.sleep(0.3)
                scan(scans)

            if not arriving:
                scan(scans)
            arguments = ["watch", scans, "--db", store.name, "--mqtt", broker.url]
            return boards_a_second(arguments, broker, arrive if arriving else lambda: None)

    (folder / "plain").mkdir()
    scan(folder / "plain")
    rates = {"inspect": [], "watch, storing and publishing": [], "the same, the files arriving as it runs": []}
    for turn in range(ROUNDS):
        plain, waiting, arriving = rates.values()
        plain.append(boards_a_second(["inspect", folder / "plain"]))
        waiting.append(watch(f"waiting{turn}", arriving=False))
        arriving.append(watch(f"arriving{turn}", arriving=True))
    print(f"| {BOARDS} camera frames, each a board | boards a second | of plain `inspect` |\n| --- | --- | --- |")
    for name, own in rates.items():
        print(f"| {name} | {statistics.mean(own):.0f} | {sum(own) / sum(rates['inspect']):.0%} |")


def time_history(folder, *urls):
    setup, day = Setup(), f"since={FIRST_DAY}&until={FIRST_DAY}"
    with Store(urls[0]) as small, Store(urls[1]) as large:
        store_a_day(small, setup)
        store_a_day(large, setup)
        repeat_the_day(large, DAYS)
        assert query(large, "SELECT count(*) FROM boards") == [(A_DAY * DAYS,)]
        pages = {
            "the newest boards": "/history",
            "a page among the oldest": "/history?after=900",
            "by number": "/history?number=77",
            "by lot and grade": "/history?lot=0-3&grade=A",
            "by species, size and grade": "/history?species=larch&size=100x50&grade=C",
            "by day and kind": f"/history?{day}&kind=crack",
            "a rare kind in a common species": "/history?kind=blue_stain&species=spruce",
            "common things that never meet": "/history?grade=A&kind=crack&species=pine",
            "by a range of numbers": "/history?from_number=120&to_number=143",
            "the Live page": "/live",
            "a day's report": f"/report?{day}&by=lot",
            "a lot's report": "/report?lot=0-3&by=day",
        }
        apps = [create_app(Station(store, setup, folder), Access()) for store in (small, large)]
        clock = time.process_time if BY_CPU else time.perf_counter
        database = "SQLite" if small.is_sqlite else "PostgreSQL"
        print(f"| whole page, {database} | ms at {A_DAY:,} | ms at {A_DAY * DAYS:,} | ratio |\n" + "| --- " * 4 + "|")
        with TestClient(apps[0], "http://localhost") as few, TestClient(apps[1], "http://localhost") as many:
            for name, page in pages.items():
                times = {few: [], many: []}
                for client in [few, many] * 11:
                    started = clock()
                    client.get(page).raise_for_status()
                    times[client].append(1000 * (clock() - started))
                less, more = map(statistics.median, times.values())
                print(f"| {name} | {less:.1f} | {more:.1f} | {more / less:.1f} |")


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["line", "history"]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["WOODLENS_HOME"] = scratch
        if "line" in wanted:
            with Broker(Path(scratch)) as mosquitto:
                time_line(Path(scratch), mosquitto)
            print()
        if "history" in wanted:
            time_history(Path(scratch), Path(scratch, "small.db"), Path(scratch, "large.db"))
        if "postgres" in wanted:
            with running_postgres() as server:
                time_history(Path(scratch), server.new_database(), server.new_database())
