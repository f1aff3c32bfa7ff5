"""The line under 30 kills, its memory over 2,000 boards, and the size of its history. Needs mosquitto.

python benchmarks/station_reliability.py [kills|memory|size]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
from station_rig import PIXEL_MM, Broker, count_boards, drawn_jpeg, kill_trial, query, wait_for, woodlens

from woodlens.station.store import Store

BOARDS, STEP = 2000, 250


def kills(folder, broker):
    print("| 30 kills, 300 boards | |\n| --- | --- |")
    for name, figure in kill_trial(folder, broker, boards=300, kills=30).items():
        print(f"| {name} | {figure} |")


def memory(folder, broker):
    (scans := folder / "scans").mkdir()
    (folder / "bill.csv").write_text("part,length_mm,value,quantity\nblock,150,1,100000\n")
    options = ["--scale", PIXEL_MM, "--cut-bill", folder / "bill.csv", "--mqtt", broker.url]
    megabytes = {}
    with (
        Store(folder / "history.db") as store,
        woodlens("watch", scans, "--db", store.name, *options, stdout=subprocess.DEVNULL) as line,
    ):
        try:
            for count in range(STEP, BOARDS + 1, STEP):
                for number in range(count - STEP, count):
                    (scans / f"{number}.jpg").write_bytes(drawn_jpeg(250 + 50 * (number % 3)))
                wait_for(lambda count=count: len(broker.messages) >= count)
                megabytes[count] = psutil.Process(line.pid).memory_info().rss / 1e6
        finally:
            line.terminate()
        assert count_boards(store) == BOARDS
    print("| boards |", " | ".join(f"{count:,}" for count in megabytes), "|\n" + "| --- " * (len(megabytes) + 1) + "|")
    print("| resident MB |", " | ".join(f"{size:.1f}" for size in megabytes.values()), "|")


def size(folder, _):
    real = Path(__file__).resolve().parents[2] / "shared/data/boards/vsb-whole/images"
    options = ["--frames", "--scale", "0.06,0.15", "--db", folder / "history.db"]
    sizes = []
    for _ in range(2):
        assert woodlens("inspect", *sorted(real.iterdir()) * 10, *options, stdout=subprocess.DEVNULL).wait() == 0
        with Store(folder / "history.db") as store:
            ((faces, pictures),) = query(store, "SELECT count(*), sum(length(jpeg)) FROM pictures")
        sizes.append((faces, pictures, (folder / "history.db").stat().st_size))
    faces, pictures, in_all = (later - earlier for earlier, later in zip(*sizes, strict=True))
    print(f"kB a face: {in_all / faces / 1000:.0f}, of which the picture {pictures / faces / 1000:.0f}")


if __name__ == "__main__":
    for trial in (kills, memory, size):
        if trial.__name__ in (sys.argv[1:] or [trial.__name__]):
            with tempfile.TemporaryDirectory() as scratch, Broker(Path(scratch)) as mosquitto:
                os.environ["WOODLENS_HOME"] = scratch
                trial(Path(scratch), mosquitto)
            print()
