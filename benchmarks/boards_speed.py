"""Speed and memory of board inspection, beside YOLO26n on OpenVINO: python benchmarks/boards_speed.py

Run it on an idle machine. It needs `pip install ultralytics openvino`, which woodlens itself never uses.
"""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
from boards import BOARDS, CAMERA_SCALE

import woodlens
from woodlens import Board, Defect, Part
from woodlens.boards.sources import frames_in
from woodlens.io.images import read_picture

FRAME_METRES = 1024 * CAMERA_SCALE[1] / 1000
WOODLENS = [sys.executable, "-m", "woodlens"]
# A child starts with its parent's peak, so a small process in between does the measuring.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def seconds(jobs: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Median times. The jobs take turns, so that the machine's drift falls on all alike."""
    times = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            # Lets the last job's idle threads stop spinning.
            time.sleep(0.05)
            started = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - started)
    return {name: float(np.median(own[1:])) for name, own in times.items()}


def yolo(scratch: Path) -> Callable[[object], object]:
    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_VERBOSE": "false", "YOLO_AUTOINSTALL": "false"}
    os.environ["YOLO_CONFIG_DIR"] = str(scratch)
    import cv2

    threads = cv2.getNumThreads()
    from ultralytics import YOLO

    # Importing Ultralytics switches OpenCV's threads off for everyone.
    cv2.setNumThreads(threads)
    with redirect_stdout(sys.stderr):
        YOLO("yolo26n.yaml").save(scratch / "yolo26n.pt")
        model = YOLO(YOLO(scratch / "yolo26n.pt").export(format="openvino", imgsz=(256, 640)), task="detect")
    return lambda frame: model.predict(frame, imgsz=(256, 640), verbose=False)


def beside_yolo(scratch: Path) -> None:
    predict, files = yolo(scratch), frames_in(BOARDS / "vsb-camera-jpegs")
    print("| camera frames | YOLO26n, frames/s | woodlens, frames/s | ratio | m/min |\n| --- | --- | --- | --- | --- |")
    for kind, six in (("arrays", [read_picture(file) for file in files]), ("JPEG files", files)):
        frames = six * 10
        jobs = {
            "yolo": lambda frames=frames: [predict(frame) for frame in frames],
            "`inspect_many`": lambda frames=frames: list(woodlens.inspect_many(frames, scale=CAMERA_SCALE)),
            "one `inspect` call each": lambda frames=frames: [
                woodlens.inspect(each, scale=CAMERA_SCALE) for each in frames
            ],
        }
        rates = {name: len(frames) / spent for name, spent in seconds(jobs, 5).items()}
        peer = rates.pop("yolo")
        for name, rate in rates.items():
            print(
                f"| {kind}, {name} | {peer:.0f} | {rate:.0f} | {rate / peer:.1f}x | {rate * FRAME_METRES * 60:,.0f} |"
            )


def run(*command: object) -> tuple[float, float]:
    """Seconds and peak megabytes of a command."""
    spent, peak = subprocess.check_output([sys.executable, "-c", MEASURE, *map(str, command)]).split()
    return float(spent), float(peak)


def long_boards(scratch: Path) -> None:
    frames, costs = frames_in(BOARDS / "vsb-whole/images/board-a"), []
    for count in (32, 320):
        folder = scratch / f"{count}-frames"
        folder.mkdir()
        for number in range(count):
            shutil.copy(frames[number % len(frames)], folder / f"{number}.jpg")
        spent, peak = run(*WOODLENS, "inspect", folder, "--frames", "--scale", "0.06,0.15")
        work = seconds({"": lambda folder=folder: woodlens.inspect(folder, frames=True, scale=CAMERA_SCALE)}, 3)[""]
        costs.append(work)
        print(f"| {count} frames as one board | {spent:.2f} s and {peak:.0f} MB as a command, {work:.2f} s in Python |")
    print(f"| ten times the length, in Python | {costs[1] / costs[0]:.1f}x the time |")


def start_up() -> None:
    # As pip leaves an installed package.
    compileall.compile_dir(Path(woodlens.__file__).parent, quiet=1)
    picture = frames_in(BOARDS / "vsb-frames/val/images")[0]
    commands = {"imports": [sys.executable, "-c", "import numpy, cv2, onnxruntime"]}
    commands["inspect"] = [*WOODLENS, "inspect", picture, "--scale", "0.275,0.686"]
    jobs = {
        name: lambda own=own: subprocess.run(own, capture_output=True, check=True) for name, own in commands.items()
    }
    imports, inspect = seconds(jobs, 9).values()
    print(f"| one small picture, start to finish | {inspect:.2f} s, {inspect / imports:.1f}x the bare imports |")


def grading_and_cutting() -> None:
    rng = np.random.default_rng(0)
    kinds = rng.choice(["live_knot", "dead_knot", "crack", "resin", "pith"], 60, p=[0.45, 0.25, 0.1, 0.1, 0.1])
    defects = []
    for kind in kinds.tolist():
        along, across, size = rng.uniform(0, 4800), rng.uniform(0, 110), rng.uniform(3, 35)
        length, width = (size, size) if kind.endswith("knot") else (4 * size, 4)
        defects.append(Defect(kind, (along, along + length), (across, across + width)))
    board = Board("random", 5000, 148, tuple(defects))
    lengths = rng.integers(150, 1500, 50).tolist()
    qualities = ["clear", "A", "B", "C"]
    bill = [
        Part(
            str(n),
            length,
            length**1.2 / (300 + 100 * (n % 4)),
            None,
            qualities[n % 4],
            None,
            2 * length if n < 4 else None,
        )
        for n, length in enumerate(lengths)
    ]
    inspector = woodlens.Inspector(scale=CAMERA_SCALE, frames=True, cut_bill=bill)
    jobs = {
        "scan": lambda: inspector.scan(BOARDS / "vsb-whole/images/board-c"),
        "judge": lambda: inspector.judge(board),
    }
    scan, judge = seconds(jobs, 7).values()
    print(f"| grade and cut 5 m, 60 defects, 50 parts | {1000 * judge:.1f} ms, {judge / scan:.0%} of inspecting it |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print("| job | cost |\n| --- | --- |")
        start_up()
        long_boards(Path(folder))
        grading_and_cutting()
        print()
        beside_yolo(Path(folder))
