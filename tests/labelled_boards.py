"""Drawn boards with labels, and a clock that makes training take a fixed number of steps."""

import itertools
import json
from functools import cache
from types import SimpleNamespace

import cv2
import numpy as np

from woodlens.boards.demo_board import Flaw, draw_wood, on_belt
from woodlens.io.images import write_picture

PIXEL_MM, MARGIN_PX = 0.5, 12
STEP_SECONDS = 0.1


@cache
def marked_board(seed):
    """A board with one knot and three dabs of blue paint, and the box of each by kind."""
    rng = np.random.default_rng(seed)
    knot = Flaw("dead_knot", rng.uniform(25, 45), rng.uniform(25, 95), 18, 20)
    picture = on_belt(draw_wood(140, 120, [knot], pixel_mm=PIXEL_MM, seed=seed), MARGIN_PX)
    x, y = knot.across_mm / PIXEL_MM + MARGIN_PX, knot.along_mm / PIXEL_MM + MARGIN_PX
    boxes = [("dead_knot", (x - 20, y - 18, x + 20, y + 18))]
    for column in (55, 130, 205):
        x, y, radius = column + int(rng.integers(-8, 8)), int(rng.integers(170, 250)), int(rng.integers(14, 19))
        cv2.circle(picture, (x, y), radius, (50, 90, 210), -1)
        boxes.append(("paint", (x - radius, y - radius, x + radius + 1, y + radius + 1)))
    return picture, boxes


def write_boards(folder, seeds, kinds=("paint", "dead_knot")):
    """As COCO, two pictures a board. Only `kinds` are labelled."""
    images, annotations = [], []
    for seed in seeds:
        picture, boxes = marked_board(seed)
        name = f"images/board-{seed // 2}/{seed}.png"
        write_picture(folder / name, picture)
        images.append({"id": seed, "file_name": name, "width": picture.shape[1], "height": len(picture)})
        annotations += [
            {"image_id": seed, "category_id": kinds.index(kind), "bbox": [x0, y0, x1 - x0, y1 - y0]}
            for kind, (x0, y0, x1, y1) in boxes
            if kind in kinds
        ]
    categories = [{"id": number, "name": kind} for number, kind in enumerate(kinds)]
    document = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "labels.json").write_text(json.dumps(document))
    return folder


def count_steps(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr("woodlens.ml.training.loop.time", SimpleNamespace(monotonic=lambda: next(ticks) * STEP_SECONDS))


def small_batches(monkeypatch, count):
    monkeypatch.setattr("woodlens.boards.training.default_detector.BATCH_SHAPES", [(count, 192, 256)])
    monkeypatch.setattr("woodlens.boards.training.refiner._BATCH", 4 * count)


def minutes_for(steps):
    return (steps - 0.5) * STEP_SECONDS / 60
