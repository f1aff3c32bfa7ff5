"""How well boards are found on grounds that training never saw: python benchmarks/locating.py [--split val]

Real VSB boards are laid on the surfaces that the locator's training holds out, and on a bench of other VSB wood.
"""

import argparse
import csv
import json
import math
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.training.locator.materials import HELD_OUT, board_columns, read_vsb_frame, stack_frames
from woodlens.io import read_picture, write_picture

BOARDS = Path(__file__).resolve().parents[2] / "shared" / "data" / "boards"
FRAME_PIXEL_MM, PIXEL_MM = 0.686, 0.5
WIDTH_TOLERANCE_MM, LENGTH_TOLERANCE = 3, 0.013
VSB_BENCH = "wood/a bench of VSB wood"


class Case(NamedTuple):
    ground: str
    # Both are None for a picture of the ground alone.
    length_mm: float | None
    width_mm: float | None


def real_wood(split, rng):
    """Boards of three to eight frames, without end."""
    with (BOARDS / "vsb-frames/frames.csv").open() as file:
        names = [row["file"] for row in csv.DictReader(file) if row["split"] == split]
    runs = list(batched(names, 8, strict=False))
    while True:
        frames = [read_vsb_frame(BOARDS / "vsb-frames" / name) for name in runs[rng.integers(len(runs))]]
        faces = [frame[:, edges[0] + 2 : edges[1] - 2] for frame in frames if (edges := board_columns(frame))]
        if len(faces) >= 3:
            board = stack_frames(faces[: rng.integers(3, 9)])
            yield cv2.resize(board, None, fx=FRAME_PIXEL_MM / PIXEL_MM, fy=FRAME_PIXEL_MM / PIXEL_MM)


def ground_picture(name, size, woods, rng):
    if name == VSB_BENCH:
        texture, zoom = cv2.convertScaleAbs(next(woods), alpha=rng.uniform(0.5, 0.85)), rng.uniform(1, 3)
    else:
        texture = read_picture(BOARDS / "surfaces" / name)
        zoom = rng.uniform(400, 1000) / PIXEL_MM / texture.shape[1]
    matrix = cv2.getRotationMatrix2D((0, 0), rng.choice([0, 90]).item(), zoom)
    matrix[:, 2] = rng.uniform(-500, 0, 2)
    return cv2.warpAffine(texture, matrix, size, borderMode=cv2.BORDER_REFLECT)


def scene(board, name, woods, rng):
    """Half the boards lie square to the picture, and half cast a shadow."""
    turn = rng.choice([0, 90]) + (rng.uniform(-35, 35) if rng.random() < 0.5 else 0)
    matrix = cv2.getRotationMatrix2D((board.shape[1] / 2, len(board) / 2), float(turn), 1)
    extent = np.abs(matrix[:, :2]) @ board.shape[1::-1]
    margins = rng.uniform(30, 250, (2, 2)) / PIXEL_MM
    size = tuple((extent + margins.sum(axis=0)).astype(int).tolist())
    matrix[:, 2] += margins[0] + (extent - board.shape[1::-1]) / 2
    cover = cv2.warpAffine(np.ones(board.shape[:2], np.float32), matrix, size)
    ground = ground_picture(name, size, woods, rng)
    if rng.random() < 0.5:
        shadow = cv2.blur(np.roll(cover, rng.integers(-16, 17, 2), (0, 1)), (21, 21))
        ground = cv2.multiply(ground, cv2.merge([1 - 0.45 * shadow] * 3), dtype=cv2.CV_8U)
    laid = cv2.warpAffine(board, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    picture = cv2.blendLinear(laid, ground, cover, 1 - cover)
    light = cv2.resize(rng.uniform(0.75, 1.1, (2, 2)).astype(np.float32), size)
    return cv2.multiply(picture, cv2.merge([light] * 3), dtype=cv2.CV_8U)


def write_cases(folder, split, count, seed):
    rng = np.random.default_rng(seed)
    woods, grounds, cases = real_wood(split, rng), [*HELD_OUT[split], VSB_BENCH], {}
    for number in range(count):
        board, ground = next(woods), grounds[number % len(grounds)]
        write_picture(folder / f"{number}.jpg", scene(board, ground, woods, rng))
        cases[f"{number}.jpg"] = Case(ground, len(board) * PIXEL_MM, board.shape[1] * PIXEL_MM)
    for number, ground in enumerate([name for name in grounds if name.startswith("other")] * 4):
        size = tuple(rng.integers(500, 1500, 2).tolist())
        write_picture(folder / f"empty-{number}.jpg", ground_picture(ground, size, woods, rng))
        cases[f"empty-{number}.jpg"] = Case(ground, None, None)
    return cases


def inspect(folder, source):
    command = [sys.executable, "-m", "woodlens", "inspect", folder, "--scale", str(PIXEL_MM), "--json"]
    environment = os.environ | ({"PYTHONPATH": source} if source else {})
    found = defaultdict(list)
    for line in subprocess.run(command, capture_output=True, env=environment, check=False).stdout.splitlines():
        board = json.loads(line)
        found[Path(board["source"]).name].append(board)
    return found


def verdict(case, boards):
    if not boards:
        return "refused"
    wrong = [
        board
        for board in boards
        if not math.isclose(board["width_mm"], case.width_mm or 0, abs_tol=WIDTH_TOLERANCE_MM)
        or not math.isclose(board["length_mm"], case.length_mm or 0, rel_tol=LENGTH_TOLERANCE)
    ]
    if wrong:
        is_sure = any(not (board["grade"]["provisional"] or board["grade"]["review"]) for board in wrong)
        return "wrong and sure" if is_sure else "wrong, not sure"
    has_void = any(defect["kind"] == "void" for defect in boards[0]["defects"])
    return (
        "right, with a false void"
        if has_void
        else "right, provisional"
        if boards[0]["grade"]["provisional"]
        else "right"
    )


def report(cases, found):
    verdicts = defaultdict(lambda: defaultdict(list))
    for name, case in cases.items():
        group = "no board" if case.length_mm is None else "on wood" if case.ground.startswith("wood") else "on others"
        verdicts[group][verdict(case, found[name])].append(name)
    for group, by_verdict in verdicts.items():
        total = sum(map(len, by_verdict.values()))
        for name, files in sorted(by_verdict.items()):
            examples = " ".join(files[:8]) if len(files) < total / 2 else ""
            print(f"  {group}: {name}: {len(files)} of {total}  {examples}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=list(HELD_OUT), default="test")
    parser.add_argument("--count", type=int, default=220)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--against", metavar="SRC", help="another checkout's src folder, to measure as well")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to leave the pictures")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        cases = write_cases(folder, arguments.split, arguments.count, arguments.seed)
        (folder / "cases.json").write_text(json.dumps(cases))
        for source in dict.fromkeys([None, arguments.against]):
            print(source or "this checkout")
            report(cases, inspect(folder, source))


if __name__ == "__main__":
    main()
