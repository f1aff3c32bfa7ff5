"""Inspecting: phone photos, long scans, frames and batches."""

import math
import shutil
from functools import cache, partial
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

import woodlens
from woodlens.boards.sources import frames_in
from woodlens.io.images import read_picture, write_picture
from workloads import DATA, Workload, command

CAMERA_FRAMES, SMALL_FRAMES = DATA / "boards/vsb-whole/images/board-a", DATA / "boards/vsb-frames/train/images"
CAMERA_SCALE = (0.06, 0.15)


def scan(metres: float) -> np.ndarray:
    rows = round(1000 * metres / CAMERA_SCALE[1])
    frames = zip(cycle(frames_in(CAMERA_FRAMES)), range(0, rows, 1024))
    return np.vstack([cv2.resize(read_picture(frame), (2800, 1024)) for frame, _ in frames])[:rows]


def phone_photo(megapixels: float) -> np.ndarray:
    """Part of a real board in perspective, on a rough grey floor."""
    width = round(math.sqrt(megapixels * 1e6 * 4 / 3))
    size = (width, width * 3 // 4)
    floor = np.random.default_rng(0).normal(105, 9, (750, 1000, 1)).repeat(3, axis=2).astype(np.uint8)
    board = cv2.resize(scan(0.75)[:, 350:2450], (width // 5, width), interpolation=cv2.INTER_AREA)
    corners = np.float32([(0, 0), (board.shape[1], 0), board.shape[1::-1], (0, len(board))])
    placed = np.float32([(0.08, 0.66), (0.06, 0.43), (0.92, 0.31), (0.94, 0.51)]) * np.float32(size)
    to_photo = cv2.getPerspectiveTransform(corners, placed)
    return cv2.warpPerspective(board, to_photo, size, cv2.resize(floor, size), borderMode=cv2.BORDER_TRANSPARENT)


def workloads(scratch: Path):
    @cache
    def saved(make, size):
        write_picture(path := scratch / f"{make.__name__}-{size}.jpg", make(size))
        return path

    @cache
    def copies(source, count):
        (folder := scratch / f"{source.name}-{count}").mkdir()
        for frame, number in zip(cycle(frames_in(source)), range(count)):
            shutil.copy(frame, folder / f"{number}.jpg")
        return folder

    def batch(count):
        results = woodlens.inspect_many(frames_in(copies(SMALL_FRAMES, count)), scale=(0.275, 0.686))
        return lambda: [result.grade for result in results]

    camera, small, out = ("--scale", "0.06,0.15"), ("--scale", "0.275,0.686"), ("--out", scratch / "out")
    tables = ("--json", "--csv", scratch / "boards.csv", "--coco", scratch / "boards.json")
    yield Workload(
        "inspect a phone photo, with its annotated picture", "command", 1.2, "MP",
        lambda size: command("inspect", saved(phone_photo, size), "--width-mm", 126, *out),
    )  # fmt: skip
    yield Workload(
        "inspect a phone photo", "Python", 12, "MP",
        lambda size: partial(woodlens.inspect, saved(phone_photo, size), width_mm=126),
    )  # fmt: skip
    yield Workload(
        "inspect a scan, with its annotated picture", "command", 0.6, "m",
        lambda size: command("inspect", saved(scan, size), *camera, *out),
    )  # fmt: skip
    yield Workload(
        "inspect a scan in memory", "Python", 0.6, "m",
        lambda size: partial(woodlens.inspect, scan(size), scale=CAMERA_SCALE),
    )  # fmt: skip
    yield Workload(
        "inspect one board's frames", "command", 32, "frames",
        lambda count: command("inspect", copies(CAMERA_FRAMES, count), "--frames", *camera),
    )  # fmt: skip
    yield Workload(
        "inspect a folder to JSON, CSV and COCO", "command", 1000, "files",
        lambda count: command("inspect", copies(SMALL_FRAMES, count), *small, *tables),
    )  # fmt: skip
    yield Workload(
        "inspect a folder, with annotated pictures", "command", 30, "files",
        lambda count: command("inspect", copies(SMALL_FRAMES, count), *small, *out),
    )  # fmt: skip
    yield Workload("inspect a folder", "Python", 100, "files", batch)
